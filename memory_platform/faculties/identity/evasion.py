"""Replies that repeat something in place of answering, or that are a form with its blanks showing."""

import re
from collections import Counter
from collections.abc import Sequence

from memory_platform.faculties.identity.sentences import content_terms, sentence_spans
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.results import Memory

_BLANK = re.compile(
    r"\{\{\s*\w[\w .]{0,30}\}\}"
    r"|[\[{【<](?:insert[ _][\w ']{1,30}|(?:(?:your|user|customer)(?:'s)?[ _])?name|user(?:name)?|topic|answer"
    r"|(?:[\u4e00-\u9fff]{2})?(?:姓名|名称|用户名|内容|插入[\u4e00-\u9fff]{0,6}))[\]}】>](?!\()",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[\W_]+")
# In UTF-8, without spaces. Anything shorter may well be the right answer twice.
_TELLING_BYTES = 36
_SENTENCE_BYTES = 15
_FORM_CHARS = 250
_COMPARED_CHARS = 4_000
_ECHOES, _ECHOED_SHARE = 1.7, 0.7
_SAME = 0.85
_SIMILAR_QUESTION = 0.5
_LATEST_TURNS = 6
_ADMISSION = re.compile(r"n't|\b(?:not|cannot|no)\b|不知道|不记得|不清楚|不能|无法|没", re.IGNORECASE)


def has_blanks(reply: str) -> bool:
    """In a long reply, a blank is more likely part of an example."""
    return len(reply) <= _FORM_CHARS and bool(_BLANK.search(reply)) and "`" not in reply


def loops(own: str) -> bool:
    said = Counter(_bare(own[start:end]) for start, end in sentence_spans(own))
    again = sum(len(each) * (count - 1) for each, count in said.items() if len(each.encode()) >= _SENTENCE_BYTES)
    return 2 * again >= sum(len(each) * count for each, count in said.items()) > 0


def echoes(reply: str, message: str) -> bool:
    """It gives the question back: word for word, or over and over with next to nothing added."""
    if len(_bare(message).encode()) < _SENTENCE_BYTES:
        return False
    asked, said = set(content_terms(message[:_COMPARED_CHARS])), content_terms(reply[:_COMPARED_CHARS])
    echoed = [term for term in said if term in asked]
    goes_round = len(echoed) >= _ECHOES * len(set(echoed)) > 0 and len(echoed) >= _ECHOED_SHARE * len(said)
    return _bare(reply) == _bare(message) or (goes_round and len(reply) > _ECHOES * len(message))


def repeats(reply: str, message: str, history: Sequence[Memory]) -> bool:
    """The same reply to another question. A short "I don't know" may be true of both."""
    said = _bare(reply[:_COMPARED_CHARS])
    admits = _ADMISSION.search(reply) and len(list(sentence_spans(reply))) <= 2
    if len(said.encode()) < _TELLING_BYTES or admits:
        return False
    asked = set(content_terms(message[:_COMPARED_CHARS]))
    turns = history[:_LATEST_TURNS]
    for place, turn in enumerate(turns):
        before = _bare(turn.text[:_COMPARED_CHARS])
        if turn.role == "assistant" and _overlap(said, before) >= _SAME:
            earlier = history[place + 1].text[:_COMPARED_CHARS] if place + 1 < len(history) else ""
            shared = len(asked.intersection(content_terms(earlier)))
            return _bare(earlier) != _bare(message[:_COMPARED_CHARS]) and shared < _SIMILAR_QUESTION * (len(asked) or 1)
    return False


def _overlap(*texts: str) -> float:
    first, second = ({text[start : start + 4] for start in range(len(text))} for text in texts)
    return len(first & second) / len(first | second)


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", fold(text))
