"""Whether what a model wrote comes from the lines that it cites: its names, its numbers and its dates.

Nothing here judges what a sentence means. A paraphrase passes, and so does a false claim in the source's own names.
"""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from babel.dates import get_day_names, get_month_names

from memory_platform.memory.text.numbers import numbers_claimed, numbers_given
from memory_platform.memory.text.terms import UNSPACED, fold, simplified, terms
from memory_platform.memory.text.times import named_periods

_WORD = re.compile(rf"[^\W\d_{UNSPACED}]+")
_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
# The segmenter's tags for people, places and organisations.
_NAME_TAGS = ("nr", "ns", "nt", "nz")
_MONTHS = {
    fold(name): number
    for width in ("wide", "abbreviated")
    for number, name in get_month_names(width, locale="en").items()
}
_WEEKDAYS = {fold(name) for name in get_day_names("wide", locale="en").values()}
_SHORTEST_STEM = 4
_LONGEST_LIFE_YEARS = 120


def names_in(text: str) -> list[str]:
    """Words with a capital, and in Chinese, what a segmenter takes for a name. Stop words are none."""
    names = [word for word in _WORD.findall(text) if not word.islower() and word.upper() != word.lower()]
    names = [word for word in names if len(word) > 1 and terms(word)]
    if _HAS_UNSPACED.search(text):
        # Its dictionary takes 40 MB.
        import rjieba

        names += [word for word, tag in rjieba.tag(simplified(text)) if tag[:2] in _NAME_TAGS and len(word) > 1]
    return names


@dataclass(frozen=True)
class Provenance:
    """What a claim may draw on."""

    # Each line, with the day on which it was said.
    lines: Sequence[tuple[str, date]]
    # Known already: speakers, people and facts.
    known: Collection[str] = ()
    # Days that the model worked out from the lines, as from "next Tuesday".
    days: Collection[date] = ()

    def missing(self, claim: str) -> list[str]:
        """The names and numbers of the claim that have no source."""
        names = [name for name in names_in(self._without_known_names(claim)) if not self.has_name(name)]
        numbers = [written for written, readings in numbers_claimed(claim) if self._numbers.isdisjoint(readings)]
        return list(dict.fromkeys([*names, *numbers]))

    def has_name(self, name: str) -> bool:
        folded = fold(name)
        if _HAS_UNSPACED.search(folded):
            pairs = (folded[start : start + 2] for start in range(len(folded) - 1))
            return any(pair in self._text for pair in pairs) or all(each in self._text for each in folded)
        if folded in self._words or folded in _WEEKDAYS or self._terms.issuperset(terms(folded)):
            return True
        if folded in _MONTHS:
            return _MONTHS[folded] in {day.month for day in self._dates}
        # An inflection or a mended typo, as in "Italian" for "italy", or "Edinburgh" for "edinbrugh".
        if any(_share_a_stem(folded, word) for word in self._words):
            return True
        return bool(difflib.get_close_matches(folded, self._words, n=1, cutoff=0.82))

    def has_year(self, year: int) -> bool:
        return year in self._years

    def _without_known_names(self, claim: str) -> str:
        """The segmenter joins a name that it doesn't know to the next character."""
        for name in sorted(self.known, key=len, reverse=True):
            if _HAS_UNSPACED.search(name):
                claim = claim.replace(name, "，")
        return claim

    @cached_property
    def _text(self) -> str:
        return fold("\n".join([*(text for text, _ in self.lines), *self.known]))

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(self._text))

    @cached_property
    def _terms(self) -> set[str]:
        return set(terms(self._text))

    @cached_property
    def _dates(self) -> set[date]:
        dates = {day for day in self.days if self.has_year(day.year)}
        for text, said_on in self.lines:
            dates |= {said_on, said_on - timedelta(days=1)}
            dates.update(day for period in named_periods(text, said_on) for day in period)
        return dates

    @cached_property
    def _years(self) -> set[int]:
        """Those around the day, those named, and those that a count leads back to, as in "six years now"."""
        given = {int(number) for text, _ in self.lines for number in numbers_given(text)}
        counts = {0, *(number for number in given if number <= _LONGEST_LIFE_YEARS)}
        near = {said_on.year - count + step for _, said_on in self.lines for count in counts for step in (-1, 0, 1)}
        ahead = {said_on.year + count for _, said_on in self.lines for count in counts}
        return given | near | ahead | {century + count for century in (1900, 2000) for count in counts - {0}}

    @cached_property
    def _numbers(self) -> set[float]:
        given = numbers_given(self._text)
        months = {_MONTHS[word] for word in self._words if word in _MONTHS}
        return {0, *given, *_on_the_other_clock(given), *months, *self._years, *_parts_of(self._dates)}


def _share_a_stem(name: str, word: str) -> bool:
    length = max(_SHORTEST_STEM, min(len(name), len(word)) - 2)
    return len(name) >= length and name[:length] == word[:length]


def _on_the_other_clock(numbers: Iterable[float]) -> Iterator[float]:
    return (number + 12 if number < 12 else number - 12 for number in numbers if 1 <= number <= 24)


def _parts_of(dates: Iterable[date]) -> Iterator[int]:
    return (part for day in dates for part in (day.year, day.month, day.day))
