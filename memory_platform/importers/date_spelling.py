"""Takes a written date apart. Which number is the day is left to `date_order`, which sees the whole file."""

import re
from collections.abc import Iterable
from datetime import UTC, time, timedelta, timezone
from functools import cache
from typing import NamedTuple

from memory_platform.importers import date_names

_LONGEST_CHARS = 80
_FILLER = r"\b(?:at|of|the|de|um|uhr)\b|(?<=\d)(?:st|nd|rd|th|er)\b|\(.*\)|,"
_DOTTED_PERIOD = r"[ap]\.? ?m\b\.?"
_NUMBERS = re.compile(r"(\d{1,4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,4}) ?[日号.]?")
_WITH_NAME = re.compile(r"(?:(\d{1,4})[-/. ]*)?([a-z]{3,10})[-/. ]*(?:(\d{1,2})[-/. ]+)?'?(\d{1,4})")


class Spelling(NamedTuple):
    # Year, month and day if `is_settled`; else as they were written.
    numbers: tuple[int, int, int]
    is_settled: bool
    clock: time | None


def spelling_of(text: str) -> Spelling | None:
    """None unless all of the text is a date with its year, with or without a time."""
    if len(text) > _LONGEST_CHARS:
        return None
    text = " ".join(_filler_pattern().sub(" ", date_names.folded(text)).split())
    if day := _day(text):
        return day
    for found in _clock_pattern().finditer(text):
        day = _day(" ".join(f"{text[: found.start()]} {text[found.end() :]}".split()).strip(" -"))
        if day and (clock := _clock(found)) is not None:
            return day._replace(clock=clock)
    return None


def is_clock(text: str) -> bool:
    return bool(_clock_pattern().fullmatch(text.strip().lower()))


def full_year(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


@cache
def _filler_pattern() -> re.Pattern[str]:
    western = _any_of(name for name in date_names.weekdays() if name.isascii())
    chinese = _any_of(name for name in date_names.weekdays() if not name.isascii())
    return re.compile(rf"\b(?:{western})\b\.?|{chinese}|{_FILLER}")


@cache
def _clock_pattern() -> re.Pattern[str]:
    period = f"{_DOTTED_PERIOD}|{_any_of(date_names.day_periods())}"
    return re.compile(
        rf"(?:(?P<before>{period}) ?|(?<=\d)t|@ ?)?(?<![\d.:/+-])(?P<hour>\d{{1,2}})"
        r"(?:(?:[:时点]|h ?|\.(?=\d\d(?:\.\d\d)?(?: ?[ap]|$)))(?P<minute>\d{1,2})"
        r"(?:(?:[:.分]|m ?)(?P<second>\d{1,2})(?:[.,](?P<fraction>\d{1,9})|s(?: ?(?P<milli>\d{1,3})ms)?|秒)?|分)?"
        r"|(?= ?[ap]\.?m\b))"
        rf" ?(?P<after>{period})? ?(?P<utc>z\b|utc|gmt)? ?"
        r"(?:(?P<sign>[+-])(?P<hours>\d{1,2}):?(?P<minutes>\d\d)?$)?"
    )


def _any_of(names: Iterable[str]) -> str:
    return "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))


def _day(text: str) -> Spelling | None:
    if found := _NUMBERS.fullmatch(text):
        if len(found[1]) == 4 or "年" in text:
            return Spelling((full_year(int(found[1])), int(found[2]), int(found[3])), True, None)
        if len(found[1]) <= 2 and len(found[3]) in (2, 4):
            return Spelling((int(found[1]), int(found[2]), int(found[3])), False, None)
    elif (found := _WITH_NAME.fullmatch(text)) and bool(found[1]) != bool(found[3]):
        months = {number for name, number in date_names.months().items() if name.startswith(found[2])}
        day, year = found[1] or found[3], found[4]
        if len(day) == 4:
            day, year = year, day
        if len(months) == 1 and len(year) in (2, 4):
            return Spelling((full_year(int(year)), months.pop(), int(day)), True, None)
    return None


def _clock(found: re.Match[str]) -> time | None:
    hour, period = int(found["hour"]), found["before"] or found["after"]
    if period and hour <= 12:
        if re.fullmatch(_DOTTED_PERIOD, period):
            period = f"{period[0]}m"
        first_hour = date_names.day_periods()[period]
        hour = (first_hour + (hour - first_hour) % 12) % 24
    microsecond = int((found["fraction"] or "").ljust(6, "0")[:6]) + 1000 * int(found["milli"] or 0)
    try:
        zone = UTC if found["utc"] else None
        if found["sign"]:
            offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
            zone = timezone(-offset if found["sign"] == "-" else offset)
        return time(hour, int(found["minute"] or 0), int(found["second"] or 0), microsecond, zone)
    except ValueError:
        return None
