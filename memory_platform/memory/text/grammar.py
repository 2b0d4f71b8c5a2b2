"""What the form of a line shows, in English and Chinese: whether it asks, and whether it leans on what came before."""

import re
from enum import IntEnum

from memory_platform.memory.text.passages import sentences
from memory_platform.memory.text.terms import simplified

_QUESTION_MARK = re.compile(r"[?？]\W*\Z")
_MARK_CHARS = 20
_UNMARKED_QUESTION = re.compile(
    r"(?:吗|来着)\Z"
    r"|\A(?:wh(?:at|ere|en|o|ich|y)|how)(?:['’]?s| is| are| was| were| do| does| did| should| can)\b[^.!,]*\Z"
    r"|\A(?:do|did|can|could|should|would) (?:i|you|we)\b[^.!,]*\Z"
    r"|\A[^，。！,]*(?:什么|哪里|哪儿|多少|怎么办|是谁)[^，。！,都也]*\Z",
    re.IGNORECASE,
)
_ENDING_CHARS = 200
# A longer question tells something on its way, as a rule.
_BARE_QUESTION_BYTES = 100
_BECAUSE = re.compile(r"\b(?:i['’]m|i am|since|because|given)\b|因为", re.IGNORECASE)

_THIRD_PERSON = r"\b(?:she|her|hers|he|him|his|they|them|their)\b|(?<!其)[她他]"
_THING = r"\b(?:it|its|that|those|there|one)\b|(?<!其)它|[那这](?:个|些|里|儿|边|种|家|事)"
_POINTS_BACK = re.compile(rf"{_THIRD_PERSON}|{_THING}|\bagain\b|来着|呢\W*\Z", re.IGNORECASE)
_OPENS_WITH_A_PERSON = re.compile(rf"\W*(?:(?:and|but|so|oh|yes|yeah|no)\W+|\S{{0,3}}?)(?:{_THIRD_PERSON})", re.I)
_OPENS_WITH_A_THING = re.compile(rf"\W*(?:(?:and|but|so|oh|yes|yeah|no)\W+|\S{{0,3}}?)(?:{_THING})", re.I)
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our)\b|我", re.IGNORECASE)
_SHORT_BYTES = 60

_COURTESY = re.compile(
    r"\b(?:h(?:i|ey|ello)(?: there| again)?|good ?(?:morning|afternoon|evening|night|bye)|morning|night|bye|see you"
    r"|thanks?(?: you)?(?: so much| a lot)?|cheers|ok(?:ay)?|sure|yes|yeah|yep|no|nope|lol|(?:ha)+|hm+|oh"
    r"|cool|great|nice|how are you(?: doing)?(?: today)?|how['’]?s it going|what['’]?s up)\b"
    r"|[你您]好|嗨|在吗|[早午晚]安|(?:早上|下午|晚上)好|再见|拜拜|谢谢你?|多谢|好的|[好嗯哦哈行对啊呀吧吗]",
    re.IGNORECASE,
)

# The gateway logs this for a message that has a picture, a sound or a file, and no words.
_ATTACHMENTS = re.compile(r"(?:\[[^\[\]\n]{1,20} [0-9a-f]{12}\] ?)+")


def asks(text: str) -> bool:
    """Whether it ends in a question."""
    ending = simplified(text.rstrip()[-_ENDING_CHARS:])
    if _QUESTION_MARK.search(ending[-_MARK_CHARS:]):
        return True
    return any(_UNMARKED_QUESTION.search(last) for last in sentences(ending)[-1:])


def only_asks(text: str) -> bool:
    if len(text.encode(errors="replace")) > _BARE_QUESTION_BYTES or _BECAUSE.search(text):
        return False
    return asks(text) and all(map(asks, sentences(text)))


def points_back(text: str) -> bool:
    return bool(_POINTS_BACK.search(text))


class Leaning(IntEnum):
    """How a line depends on those before it. The values are stored."""

    NONE = 0
    # As "Tuesday, probably" is, and "I'm vegan" is not.
    FRAGMENT = 1
    PRONOUN = 2


def leaning_of(text: str) -> Leaning:
    """A long line that opens with "that" or "it" mostly goes on to name its subject."""
    is_short = _is_short(text)
    if _OPENS_WITH_A_PERSON.match(text[:_SHORT_BYTES]) or (is_short and _OPENS_WITH_A_THING.match(text)):
        return Leaning.PRONOUN
    return Leaning.FRAGMENT if is_short and not _FIRST_PERSON.search(text) else Leaning.NONE


def speaks_of_self(text: str) -> bool:
    return bool(_FIRST_PERSON.search(text))


def is_only_courtesy(text: str) -> bool:
    """A greeting, thanks or a nod, and nothing else."""
    return _is_short(text) and not re.search(r"\w", _COURTESY.sub("", text))


def is_only_attachments(text: str) -> bool:
    return bool(_ATTACHMENTS.fullmatch(text))


def _is_short(text: str) -> bool:
    return len(text[: _SHORT_BYTES + 1].encode(errors="replace")) <= _SHORT_BYTES
