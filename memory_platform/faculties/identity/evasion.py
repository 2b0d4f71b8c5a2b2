"""Replies that repeat something in place of answering, or that are a form with its blanks showing."""

import re
from collections import Counter
from collections.abc import Sequence

from memory_platform.faculties.identity.clauses import content_terms, own_words, sentence_spans
from memory_platform.faculties.identity.phrases import WORDS
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.results import Memory

_BLANK = re.compile(
    r"\{\{\s*\w[\w .]{0,30}\}\}"
    r"|[\[{【<](?:(?:insert|your|user|customer)[ _'][\w ']{1,30}|name|user(?:name)?|topic|answer"
    r"|[\u4e00-\u9fff]{0,4}(?:姓名|名字|名称|用户名?|内容|插入[\u4e00-\u9fff]{0,6}))[\]}】>](?!\()",
    re.IGNORECASE,
)
# The labels of a context, and the set words around the focus in the engine's line. Small models read them out.
_RECITAL = re.compile(
    r"state, not to be mentioned|In your own words: I |Your thoughts passed:|\bmy thoughts\b[^.\"]{0,40}\baround \""
    r"|^Your (?:memories|mood):|A record of (?:your life so far|what was said)|A picture in your mind:"
    r"|No memory bears on this message|没有与这条消息相关的记忆"
    r"|状态（不必提起）|用你自己的话说：我|思绪依次经过：|思绪[^。\"]{0,20}围绕着\"|^你的(?:记忆|心情)："
    r"|你至今的年轮记录|(?:最近的谈话|这次对话早些时候的)记录：|你脑海里的画面：",
    re.MULTILINE,
)
# They also open a second draft with what they were told of the first.
_CORRECTIONS = tuple(
    line for words in WORDS.values() for line in (words.rejected, *(fault for fault, _ in words.faults.values()))
)
_PUNCTUATION = re.compile(r"[\W_]+")
# In UTF-8, without spaces. Anything shorter may well be the right answer twice.
_TELLING_BYTES = 36
_SENTENCE_BYTES = 15
_FORM_CHARS = 250
_COMPARED_CHARS = 4_000
_SAME = 0.85
_SIMILAR_QUESTION = 0.5
_LATEST_TURNS = 6
_ADMISSION = re.compile(r"n't|\b(?:not|cannot|no)\b|不知道|不记得|不清楚|不能|无法|没", re.IGNORECASE)


def has_blanks(reply: str) -> bool:
    """In a long reply, a blank is more likely part of an example."""
    return len(reply) <= _FORM_CHARS and bool(_BLANK.search(own_words(reply)))


def recites(reply: str) -> bool:
    return reply.startswith(_CORRECTIONS) or bool(_RECITAL.search(reply))


def loops(own: str) -> bool:
    said = Counter(_bare(own[start:end]) for start, end in sentence_spans(own))
    again = sum(len(each) * (count - 1) for each, count in said.items() if len(each.encode()) >= _SENTENCE_BYTES)
    return 2 * again >= sum(len(each) * count for each, count in said.items()) > 0


def echoes(reply: str, message: str) -> bool:
    return len(_bare(message).encode()) >= _SENTENCE_BYTES and _bare(reply) == _bare(message)


def repeats(reply: str, message: str, history: Sequence[Memory], *, unfinished: bool, may_not_know: bool) -> bool:
    """The same reply to another question. "I don't know" may be true of both, if it `may_not_know` the answer."""
    said = _bare(reply[:_COMPARED_CHARS])
    admits = _ADMISSION.search(reply) and len(list(sentence_spans(reply))) <= 2
    if len(said.encode()) < _TELLING_BYTES or (admits and may_not_know):
        return False
    asked = set(content_terms(message[:_COMPARED_CHARS]))
    turns = history[:_LATEST_TURNS]
    for place, turn in enumerate(turns):
        before = _bare(turn.text[:_COMPARED_CHARS])[: len(said) if unfinished else None]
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
