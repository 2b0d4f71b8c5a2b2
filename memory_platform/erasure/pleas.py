"""Telling a plain request to forget something, or not to bring it up, from its wording alone.

It needs no model, and so takes only what can hardly be read another way. Consolidation finds the rest.
"""

import re
from difflib import get_close_matches
from typing import NamedTuple

from memory_platform.erasure import plea_wording as wording
from memory_platform.memory.text.terms import fold, terms
from memory_platform.services.caches import remembered

# Of a longer message only the last sentences are read. What comes before is usually pasted.
_MOST_CHARS = 500
_LONGEST_CLAUSE_CHARS = 200
# The matter may be named so many clauses before the request.
_CLAUSES_BACK = 2

# Every user's line is read, and few have any of these. Only the clauses that do are parsed.
_CUE = re.compile(
    r"\b(?:forg|eras|del[e]?t|wipe|scr[aui][btpk]|strike|remov|purg|expung|redact|dis(?:reg|card)"
    r"|un(?:he|le|kn|re|se|sa)"
    r"|drop|bin |ditch|dump|nuke|bury|clear |rid of|toss|lose |ignore|pretend|act (?:like|as)|limits|record|memor[yi]"
    r"|gone|unsaid|struck|doesn'?t|shouldn'?t|scrap|trash|chuck|flush|profile|alone|out of"
    r"|let (?:it|that|this)|(?:don'?t|dnt|not|never|stop|quit|no|didn'?t"
    r"|won'?t|avoid|(?:must|need|was|were|have)n'?t)\b)"
    r"|[忘删抹清当装消掉撤肚别不勿甭莫少没止篇住废]"
)
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|「[^」\n]*」|『[^』\n]*』|《[^》\n]*》|`[^`]*`|(?<!\w)\'[^\'\n]*\'(?!\w)')
_CLAUSE_END = re.compile(r"[,.;:!?\n。…—–~()]+| - |(?<=[\u4e00-\u9fff]) +(?=[\u4e00-\u9fff])")
_SHORTHAND = {"u": "you", "ur": "your", "pls": "please", "plz": "please", "abt": "about", "wanna": "want to"}
_SHORTHAND |= {"msg": "message", "convo": "conversation", "dnt": "dont", "tht": "that", "smth": "something"}
_OFTEN_MISTYPED = ("forget", "remember", "mention", "delete", "please", "memory")
_RIGHTLY_TYPED = re.compile(
    r"forg(?:ot|e)$|(?:forget|remember|mention|delet|pleas|memor)(?:e?[sd]|t?ing|y)?$|lease|member"
)
_WORD = re.compile(r"[a-z]+")


class Plea(NamedTuple):
    # The words of the request that say which matter is meant. Empty if it only points, as with "forget that".
    topic: str
    # It has a word such as "that", so the latest matter may be meant, whatever else it says.
    points: bool
    # Its wording shows that the matter has been told.
    looks_back: bool


def plea_in(text: str) -> Plea | None:
    if len(text) > _MOST_CHARS:
        text = _CLAUSE_END.split(text[-_MOST_CHARS:], maxsplit=1)[-1]
    plain = fold(text).replace("’", "'").replace("un-", "un")
    if not _CUE.search(plain):
        return None
    # Words in quotation marks are someone else's.
    plain = _WORD.sub(lambda word: _spelt_out(word[0]), _QUOTED.sub(" ", plain).replace("'", ""))
    clauses = [
        clause for each in _CLAUSE_END.split(plain) if (clause := " ".join(each.split())[-_LONGEST_CLAUSE_CHARS:])
    ]
    cued = ((place, clause) for place, clause in enumerate(clauses) if _CUE.search(clause))
    own = {place: clause for place, clause in cued if not wording.ELSEWHERE.is_in(clause)}
    asking = [place for place, clause in own.items() if wording.CLEAR.is_in(clause)]
    if not asking:
        asking = [place for place, clause in own.items() if wording.WEAK.is_in(clause)]
        if not asking or (len(asking) == 1 and not any(map(wording.SIGN.is_in, clauses))):
            return None
    said = " ".join(clauses[place] for place in asking)
    topic = _without_frame(said.rpartition(" but ")[2])
    for before in clauses[max(0, asking[0] - _CLAUSES_BACK) : asking[0]][::-1]:
        if not topic and wording.NAMING.is_in(before):
            topic = _without_frame(before)
    return Plea(topic, wording.POINTING.is_in(said), wording.LOOKING_BACK.is_in(said))


@remembered(20_000)
def _spelt_out(word: str) -> str:
    if word in _SHORTHAND or len(word) < 5 or word[0] not in "frmdp" or _RIGHTLY_TYPED.match(word):
        return _SHORTHAND.get(word, word)
    return next(iter(get_close_matches(word, _OFTEN_MISTYPED, 1, cutoff=0.83)), word)


def _without_frame(text: str) -> str:
    return " ".join(word for word in wording.FRAME.taken_out_of(text).split() if terms(word))
