"""Provenance: whether the names, words and figures of a claim can be traced to the evidence."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from itertools import permutations

from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.names import is_chinese, pattern_of
from memory_platform.faculties.identity.sentences import content_terms, sentences_in
from memory_platform.memory.text.numbers import numbers_claimed, numbers_given
from memory_platform.memory.text.terms import fold, simplified
from memory_platform.memory.text.times import named_periods
from memory_platform.schemas.identity import Anchor

_READ_CHARS = 20_000
_SENTENCE_CHARS = 300
# Months, weeks and days in a year, days in a week and a month, hours and minutes.
_UNITS = (12, 52, 365, 7, 30, 24, 60)
_MOST_COMBINED = 8
_CHINESE_TITLE = re.compile(r"^[小老](?=.$)|(?<=^.)(?:先生|女士|小姐|老师|总|经理|医生|奶奶|爷爷|阿姨|叔叔|哥|姐)$")
_RETOLD = re.compile(
    r"\b(?:i|we) (?:\w+ )?(?:said|told|suggested|recommended|mentioned)\b|我.{0,4}(?:说|建议|提|推荐)", re.I
)


class Tracing:
    """The persona's own earlier words show only that it said them."""

    def __init__(self, anchors: Sequence[Anchor], evidence: Evidence) -> None:
        self._evidence = evidence
        told = [evidence.message, *(each.text for each in evidence.told), *evidence.notes]
        self._told = [simplified(text[:_READ_CHARS]) for text in told if text]
        speakers = [evidence.speaker, *(each.speaker for each in evidence.told)]
        self._anchors = [anchor.content for anchor in anchors]
        # A character's description often says who the user is to it.
        self._of_others = [anchor.content for anchor in anchors if anchor.type in ("role", "mission", "relationships")]
        self._texts = [*self._told, *filter(None, speakers), *self._anchors]
        self._own = [*evidence.statements, *(each.text[:_READ_CHARS] for each in evidence.own_lines)]

    @cached_property
    def told(self) -> list[str]:
        """The sentences that may speak of the user."""
        return _sentences([*self._told, *self._of_others])

    @cached_property
    def notes(self) -> list[str]:
        return _sentences(self._evidence.notes)

    def knows_name(self, name: str) -> bool:
        name = _CHINESE_TITLE.sub("", name)
        return bool(pattern_of([name]).search(self._folded)) or self.has_said(name)

    def has_said(self, name: str) -> bool:
        return bool(pattern_of([name]).search(fold("\n".join(self._own))))

    def is_in_the_script_of_the_evidence(self, name: str) -> bool:
        """If not, it may be a known name in translation."""
        return all(is_chinese(text) == is_chinese(name) for text in self._told)

    def knows_most_words(self, claim: str) -> bool:
        texts = [*self._told, *self._of_others]
        words = set(content_terms(claim))
        return 2 * len(words.intersection(content_terms("\n".join(texts)))) >= len(words)

    def untraced_figures(self, claim: str) -> list[str]:
        """Those that the evidence neither holds nor gives by a step of arithmetic, or by the calendar. As written."""
        claimed = list(numbers_claimed(claim))
        if not claimed:
            return []
        texts = [*self._texts, *(self._own if _RETOLD.search(claim) else ())]
        by_text = [numbers for text in texts if (numbers := numbers_given(text))]
        given = set[float]().union(*by_text)
        known = given | self._from_the_calendar | numbers_given(self._evidence.clock)
        traced = {value for _, readings in claimed for value in readings & known}
        known = known.union(*map(_worked_out_from, [traced, given, *by_text]))
        known.update(round(value, 2) for each in given for unit in _UNITS for value in (each * unit, each / unit))
        return [written for written, readings in claimed if known.isdisjoint(readings)]

    @cached_property
    def _from_the_calendar(self) -> set[float]:
        """The parts of each date that was named or that something was said on, and how long ago that is."""
        now = self._evidence.now
        if now is None:
            return set()
        today, told = now.date(), self._evidence.told
        days: set[date] = {today, *(each.at.date() for each in told)}
        for text, said_on in [(self._evidence.message, today), *((each.text, each.at.date()) for each in told)]:
            days.update(period.first for period in named_periods(text[:_READ_CHARS], said_on))
        years = {int(figure) for text in self._texts for figure in numbers_given(text) if 1900 <= figure <= today.year}
        found: set[float] = {age for year in years for age in (today.year - year, today.year - year - 1)}
        for day in days:
            apart = abs((today - day).days)
            found.update((day.year, day.month, day.day, apart, apart + 1))
            found.update(count for unit in (7, 30.4, 365.25) for count in (apart // unit, round(apart / unit)))
        return found

    @cached_property
    def _folded(self) -> str:
        return fold("\n".join(self._texts))


def _sentences(texts: Sequence[str]) -> list[str]:
    return [each.text[:_SENTENCE_CHARS] for text in texts for each in sentences_in(text[:_READ_CHARS])]


def _worked_out_from(numbers: set[float]) -> set[float]:
    """What one step of arithmetic makes of a few, with their count and mean. Many would give any number."""
    if not 1 < len(numbers) <= _MOST_COMBINED:
        return set()
    mean = sum(numbers) / len(numbers)
    steps = ((a + b, a - b, a * b, a / b if b else 0, a * b / 100) for a, b in permutations(numbers, 2))
    return {round(value, 2) for values in steps for value in values} | {
        sum(numbers),
        len(numbers),
        round(mean, 2),
        round(mean),
    }
