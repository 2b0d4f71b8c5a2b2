"""Telling a request to forget something, or not to bring it up, from its words alone.

Two small fitted models must agree. One reads around each word such as "forget" or "mention", for who is asked to do
what. The other reads the whole message, for whether it is a story, an edit or a question. Consolidation finds the rest.
"""

import math
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import groupby, pairwise
from typing import NamedTuple

from memory_platform.erasure.fitted import WORDING_WEIGHTS, WordModel, stored
from memory_platform.erasure.plea_wording import ACTS, COMPOUNDS, FILLERS, FRAMES, KINDS, NEEDS, SHORTHAND
from memory_platform.memory.text.terms import UNSPACED, fold, terms
from memory_platform.services.caches import remembered

# In log odds. It is set so that fewer than 1 in 1,000 lines of real talk pass.
REQUEST_FROM = 1.25
# History is often talk between other people, and nobody is there to see what a line of it hides.
_IN_HISTORY_FROM = 3.5
_ACT_WEIGHT = 0.6
# Real requests are short, and a long message has more chances to look like one.
_USUAL_WORDS = 30
_LESS_FOR_A_WORD = 0.04
# Most lines that have such a word at all end here.
_WORTH_READING_FROM = -4.0

# Of a longer message only the last sentences are read. What comes before is usually pasted.
_MOST_CHARS = 500
_STEM_CHARS = 6
_NEAR_WORDS = 8
_LOOKING_BACK = frozenset({"FORGET", "WIPE", "SAID", "ME", "MY", "THAT", "MATTER", "JUST", "THEM"})
_SUBJECTS = frozenset({"i", "im", "ive", "id", "ill", "he", "she", "they"})
_SAID_OF_ONESELF = ("take", "withdraw", "retract")
_CONJUNCTIONS = ("and", "but", "because")

_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|「[^」\n]*」|『[^』\n]*』|《[^》\n]*》|`[^`]*`|(?<!\w)\'[^\'\n]*\'(?!\w)')
_QUOTATION = "QUOTATION"
_CLAUSE_END = re.compile(rf"[,.;!\n。…—–~()]+|(?<=[?:])| - |(?<=[{UNSPACED}]) +(?=[{UNSPACED}])")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LONG_WORDS = sorted((each for each in {*KINDS, *COMPOUNDS, *FILLERS} if not each.isascii()), key=len, reverse=True)
_ASCII_WORD = re.compile(r"[a-zA-Z]+|\d+|[?:]")
_WORD = re.compile("|".join([*(each for each in _LONG_WORDS if len(each) > 1), rf"[{UNSPACED}]", _ASCII_WORD.pattern]))
_OFTEN_MISTYPED = ("forget", "remember", "mention", "delete", "please", "memory")
_RIGHTLY_TYPED = re.compile(r"forg(?:ot|e)$|(?:forget|remember|mention|delet|pleas|memor)|.*lease|member")


class Plea(NamedTuple):
    text: str
    # The words that may say which matter is meant: in the clauses that ask, in the one before, in those after, and in
    # all. The first is empty if it only points, as with "forget that".
    topic: str
    topic_before: str
    topic_after: str
    all_topics: str
    # Its wording shows that the matter has been told, unlike "never talk about politics".
    looks_back: bool = True


class Clause(NamedTuple):
    words: list[str]
    # Each word's, or an empty string.
    kinds: list[str]


def plea_in(text: str, *, live: bool = True) -> Plea | None:
    models = stored(WORDING_WEIGHTS)
    odds = log_odds(clauses_of(text), models["act"], models["message"])
    return as_plea(text) if odds >= (REQUEST_FROM if live else _IN_HISTORY_FROM) else None


def log_odds(clauses: Sequence[Clause], of_acts: WordModel, of_messages: WordModel) -> float:
    odds = sum(math.exp(of_acts.log_odds(features)) for _, features in acts_in(clauses))
    if odds < math.exp(_WORTH_READING_FROM):
        return -math.inf
    excess = max(0, sum(len(each.words) for each in clauses if each.words[0].isascii()) - _USUAL_WORDS)
    whole = of_messages.log_odds(message_features(clauses), is_diluted=True)
    return _ACT_WEIGHT * math.log(odds) + whole - excess * _LESS_FOR_A_WORD


def as_plea(text: str) -> Plea:
    """For a line that is known to be one."""
    clauses, model = clauses_of(text), stored(WORDING_WEIGHTS)["act"]
    acts = [(model.log_odds(features), place) for place, features in acts_in(clauses)] or [(0, 0)]
    asking = sorted({place for odds, place in acts if odds >= min(-1.5, max(acts)[0])})
    before, after = clauses[: asking[0]], [each for n, each in enumerate(clauses) if n > asking[0] and n not in asking]
    own = [each for place, each in enumerate(clauses) if place in asking]
    # As in "The money stuff, erase it."
    if not _topic_of(own):
        own = [each for each in before[-2:] if not {"MATTER", "SAID"}.isdisjoint(each.kinds)][-1:]
    looks_back = any(not _LOOKING_BACK.isdisjoint(each.kinds) for each in clauses)
    topics = _topic_of(own), _topic_of(before[-1:]), _topic_of(after), _topic_of(clauses)
    return Plea(text[-_MOST_CHARS:], *topics, looks_back)


def topic_in(text: str) -> str:
    """Less the words that any request has."""
    return _topic_of(clauses_of(text))


def has_chinese(text: str) -> bool:
    return bool(_UNSPACED.search(text))


def clauses_of(text: str) -> list[Clause]:
    if len(text) > _MOST_CHARS:
        text = _CLAUSE_END.split(text[-_MOST_CHARS:], maxsplit=1)[-1]
    # Words in quotation marks are someone else's.
    plain = _QUOTED.sub(f" {_QUOTATION} ", fold(text).replace("’", "'").replace("un-", "un")).replace("'", "")
    pattern, clauses = _ASCII_WORD if plain.isascii() else _WORD, []
    for each in _CLAUSE_END.split(plain):
        if words := list(map(_spelt_out, pattern.findall(each))):
            clauses.append(Clause(words, [KINDS.get(word, "") for word in words]))
    return clauses


def acts_in(clauses: Sequence[Clause]) -> Iterator[tuple[int, set[str]]]:
    """For each word that may be what is asked for: the place of its clause, and what stands around it."""
    for place, clause in enumerate(clauses):
        if acts := [n for n, kind in enumerate(clause.kinds) if kind in ACTS and _may_ask(clause, n)]:
            around = _around(clauses, place)
            yield from ((place, around | _beside(clause, n)) for n in acts)


def message_features(clauses: Sequence[Clause]) -> set[str]:
    """Runs of up to three: of words, of words with kinds in their place, and of kinds alone."""
    found: set[str] = set()
    for clause in clauses:
        stems, mixed = _stems_and_kinds(clause)
        for run in (stems, mixed, ["%", *filter(None, clause.kinds), "%"]):
            found.update(run, map(" ".join, pairwise(run)), map(" ".join, zip(run, run[1:], run[2:], strict=False)))
    return found


def _may_ask(clause: Clause, place: int) -> bool:
    """Whether the word has what it needs beside it, as "mention" needs "don't"."""
    if _is_done_by_another(clause, place):
        return False
    if (needs := NEEDS.get(clause.kinds[place])) is None:
        return True
    # A "don't" reaches no further than the next "and".
    start = max([0, place - needs.reach, *(n for n in range(place) if clause.words[n] in _CONJUNCTIONS)])
    sides = ((needs.before, slice(start, place)), (needs.after, slice(place + 1, place + 1 + _NEAR_WORDS)))
    found = [not wanted.isdisjoint(clause.kinds[side] + clause.words[side]) for wanted, side in sides]
    return all(found) if needs.both else any(found)


def _is_done_by_another(clause: Clause, place: int) -> bool:
    """As in "I got rid of it" and "I need to clear it", but not "I want it cleared". Chinese is left to the models."""
    before = slice(max(0, place - 5), place)
    words, kinds = clause.words[before], clause.kinds[before]
    if _SUBJECTS.isdisjoint(words) or clause.words[place] in _SAID_OF_ONESELF:
        return False
    wants_it_done = "WANT" in kinds and ("to" not in words or clause.kinds[place] in ("RAISE", "COME", "HEARD"))
    return not wants_it_done and {"YOU", "YOUR", "ASK", "SAID"}.isdisjoint(clause.kinds[: place + 1])


def _stems_and_kinds(clause: Clause) -> tuple[list[str], list[str]]:
    stems = [word[:_STEM_CHARS] for word in clause.words]
    return ["^", *stems, "$"], ["^", *(kind or stem for kind, stem in zip(clause.kinds, stems, strict=True)), "$"]


def _around(clauses: Sequence[Clause], place: int) -> set[str]:
    found = {f"clauses {min(len(clauses), 6)}", f"to go {min(len(clauses) - place, 4)}"}
    for side, others in (("(", clauses[max(0, place - 2) : place]), (")", clauses[place + 1 : place + 3])):
        for other in others:
            kinds = list(filter(None, other.kinds))
            found.update([side + kind for kind in kinds], [f"~{one} {two}" for one, two in pairwise(kinds)])
    return found


def _beside(clause: Clause, place: int) -> set[str]:
    """Each feature has a mark for where it stands. The nearest count again with the word itself, and with its kind."""
    (stems, mixed), at = _stems_and_kinds(clause), place + 1
    before, after = slice(max(0, at - _NEAR_WORDS), at), slice(at + 1, at + 1 + _NEAR_WORDS)
    all_kinds = ["^", *clause.kinds, "$"]
    left, right = list(filter(None, all_kinds[before])), list(filter(None, all_kinds[after]))
    nearest = [
        *("<" + " ".join(mixed[before][-count:]) for count in (1, 2)),
        *(">" + " ".join(mixed[after][:count]) for count in (1, 2)),
        *("«" + " ".join(left[-count:]) for count in (1, 2, 3)),
        *("»" + " ".join(right[:count]) for count in (1, 2, 3)),
        *("[" + kind for kind in left),
        *("]" + kind for kind in right),
        f"{mixed[at - 1]}_{mixed[at + 1]}",
        "=",
    ]
    found = {*nearest, *[mixed[at] + each for each in nearest], *[stems[at] + each for each in nearest]}
    for mark, words, kinds in (("{", stems[before], left), ("}", stems[after], right)):
        found.update([mark + word for word in words], [f"{mark}{one} {two}" for one, two in pairwise(words)])
        found.update([f"{mark}{one} {two}" for one, two in pairwise(kinds)])
    return found


@remembered(20_000)
def _spelt_out(word: str) -> str:
    if len(word) < 5 or word[0] not in "frmdp" or word in KINDS or _RIGHTLY_TYPED.match(word):
        return SHORTHAND.get(word, word)
    return next(iter(get_close_matches(word, _OFTEN_MISTYPED, 1, cutoff=0.83)), word)


def _topic_of(clauses: Sequence[Clause]) -> str:
    pieces = []
    for clause in clauses:
        for is_kept, run in groupby(zip(clause.words, clause.kinds, strict=True), lambda pair: _may_name(*pair)):
            if is_kept:
                pieces += "".join(f" {word} " if word.isascii() else word for word, _ in run).split()
    return " ".join(piece for piece in pieces if terms(piece))


def _may_name(word: str, kind: str) -> bool:
    return kind not in FRAMES and word not in FILLERS and word != _QUOTATION
