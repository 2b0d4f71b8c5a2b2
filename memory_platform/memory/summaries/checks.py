"""The checks on what a model writes at any layer. They ask where it comes from, and never what it means."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from typing import NamedTuple

from memory_platform.memory.facts.relatedness import bears_on
from memory_platform.memory.summaries import lexicon
from memory_platform.memory.summaries.dates import check_dates
from memory_platform.memory.summaries.dictionary import is_chinese_name, is_ordinary
from memory_platform.memory.summaries.statements import size
from memory_platform.memory.text.numbers import numbers_claimed, numbers_given
from memory_platform.memory.text.provenance import Provenance, names_in
from memory_platform.memory.text.terms import fold
from memory_platform.models.embedder import built_in_embedder
from memory_platform.schemas.values import one_line

MAX_SENTENCE_BYTES = 400
MAX_TITLE_BYTES = 100

_MOST_FOREIGN_WORDS = 40
_SAME_NAME_COSINE = 0.85
_CALENDAR_OR_CLOCK = re.compile(
    r"(?<!\d)(?:19|20)\d\d(?!\d)|\d+(?::\d\d)? ?[ap]m\b|\d+:\d\d|\bthe \d+(?:st|nd|rd|th)(?! \w)"
    r"|[\d一二三四五六七八九十]+[月日号点]|(?:周|星期)[一二三四五六]",
    re.I,
)
_FIRST_WORD = re.compile(r"(?:^|[.!?:;] )[\"“]?([A-Z][a-z]+)\b")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")


class Shown(NamedTuple):
    """A line of the layer below, as the model saw it."""

    text: str
    day: date
    speaker: str = ""


def as_title(text: str) -> str:
    text = one_line(text).strip('"“”').rstrip(".。")
    return text[:1].upper() + text[1:]


def cited_among(shown: Sequence[Shown], numbers: Iterable[int]) -> list[int]:
    """The places of those that exist. Lines count from 1."""
    return sorted({number - 1 for number in numbers if 1 <= number <= len(shown)})


def sentence_fault(text: str, cited: Sequence[Shown], beside: Sequence[Shown], around: Sequence[Shown]) -> str | None:
    """Why it is refused, if it is.

    Its numbers and dates must come from the lines that it cites or those `beside` them. A name may also come from
    `around`, since talk names someone once and then says "she".
    """
    if not cited:
        return "it cites no line that was shown"
    if size(text) > MAX_SENTENCE_BYTES:
        return "it is too long"
    if missing := unsourced(text, [*cited, *beside], around):
        return f"its lines don't have: {', '.join(missing)}"
    speakers = {each.speaker for each in around} - {""}
    if speaker := _wrongly_credited(text, cited, speakers):
        return f"it cites no line by or about {speaker}"
    if not bears_on([each.text for each in cited], text, speakers):
        return "its lines don't bear on it"
    return None


def discreet_fault(text: str, cited: Sequence[Shown], around: Sequence[Shown]) -> str | None:
    """For a sentence that every prompt will hold."""
    return _intimacy(text) or sentence_fault(text, cited, (), around)


def title_fault(text: str, under: Sequence[Shown], around: Sequence[Shown]) -> str | None:
    if not under:
        return "it cites no line that was shown"
    if size(text) > MAX_TITLE_BYTES:
        return "it is too long"
    if missing := unsourced(text, under, around):
        return f"its lines don't have: {', '.join(missing)}"
    return _intimacy(text)


def unsourced(text: str, lines: Sequence[Shown], around: Sequence[Shown]) -> list[str]:
    """The names, numbers and dates that have no source."""
    undated, false_dates = check_dates(text, [each[:2] for each in lines])
    claim = _with_only_names_in_capitals(undated)
    speakers = {each.speaker for each in around} - {""}
    missing = Provenance([each[:2] for each in lines], speakers).missing(claim)
    names = {name for name in names_in(claim) if not lexicon.TIME.fullmatch(name)}
    missing = [each for each in missing if each not in names or _is_unknown_name(each, lines, around)]
    return list(dict.fromkeys([*false_dates, *missing, *_ungiven_numbers(claim, lines)]))


def _is_unknown_name(name: str, lines: Sequence[Shown], around: Sequence[Shown]) -> bool:
    """For one that its own lines lack. In so much more text, only the very word counts."""
    wider = fold(" ".join(each.text for each in around))
    if name.isascii():
        return fold(name) not in re.findall(r"\w+", wider)
    return fold(name) not in wider and is_chinese_name(name) and not _is_translated(name, lines)


def _is_translated(name: str, lines: Sequence[Shown]) -> bool:
    """Talk in Chinese often has an English name in it."""
    foreign = [word for each in lines for word in re.findall("[A-Z][a-z]{2,}", each.text)][:_MOST_FOREIGN_WORDS]
    if not foreign:
        return False
    vectors = built_in_embedder().embed([name, *foreign])
    return bool((vectors[1:] @ vectors[0]).max() >= _SAME_NAME_COSINE)


def _ungiven_numbers(claim: str, lines: Sequence[Shown]) -> list[str]:
    """A count can't borrow from a line's date, as a month or an hour can."""
    given = numbers_given(" ".join(each.text for each in lines))
    counts = numbers_claimed(_CALENDAR_OR_CLOCK.sub(" ", claim))
    return [written for written, readings in counts if given.isdisjoint(readings)]


def _intimacy(text: str) -> str | None:
    intimate = lexicon.INTIMATE.search(text)
    return f"it is intimate: {intimate[0]}" if intimate else None


def _with_only_names_in_capitals(text: str) -> str:
    """A capital shows no name where it opens a sentence, or where every word of a title has one."""
    long_words = re.findall(r"[A-Za-z]{5,}", text)
    is_title_case = len(long_words) > 1 and not any(word.islower() for word in long_words)
    pattern = _CAPITALISED if is_title_case and not text.endswith(".") else _FIRST_WORD
    return pattern.sub(lambda found: found[0].lower() if is_ordinary(found[found.lastindex or 0]) else found[0], text)


def _wrongly_credited(text: str, cited: Sequence[Shown], speakers: Collection[str]) -> str | None:
    """The speaker whom it opens with, if all that it cites is someone else talking of themselves."""
    opening = max((name for name in speakers if len(name) > 1 and text.startswith(name)), key=len, default=None)
    if opening is None or any(each.speaker in text for each in cited):
        return None
    is_addressed = (lexicon.SECOND_PERSON.search(each.text) or fold(opening)[:3] in fold(each.text) for each in cited)
    return None if any(is_addressed) else opening
