"""Whether the days that a summary gives are days that its lines speak of.

A day is checked as a whole, since "4 May" has no source in lines that hold only a 4 and "12 May".
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from babel.dates import get_month_names

from memory_platform.memory.text.numbers import numbers_given
from memory_platform.memory.text.times import named_periods

_MONTHS = {name[:3].lower(): number for number, name in get_month_names("wide", locale="en").items()}
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in get_month_names("wide", locale="en").values())
_DAY = re.compile(
    rf"\b(?P<day>\d{{1,2}})(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})\b"
    rf"|\b(?P<month2>{_MONTH})\.? (?P<day2>\d{{1,2}})(?:st|nd|rd|th)?\b"
    r"|(?P<month3>\d{1,2})月(?P<day3>\d{1,2})[日号]"
    r"|(?<=\b\d{4})-(?P<month4>\d\d)-(?P<day4>\d\d)\b",
    re.I,
)
_WEEKDAY = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|nes|rs|ur)?days?\b|\b(tue|thu|fri)(?:s|rs)?\b|(?:周|星期|礼拜)([一二三四五六日天])",
    re.I,
)
_YEAR = re.compile(r"(?<![\d,.])(?:19|20)\d\d(?!\d)")
_COUNTS_YEARS = re.compile(r"\b(?:years?|yrs|decades?|turn(?:ed|ing)|aged?)\b|['’]\d\d|(?<!\d{4})年|岁", re.I)
# "Next Tuesday" and "last week" can be read in more than one way, all within this many days.
_NEAR_DAYS = 14

Line = tuple[str, date]


def check_dates(claim: str, lines: Sequence[Line]) -> tuple[str, list[str]]:
    """The claim without its days of the month, and the days, weekdays and years in it that have no source."""
    days = {day for line in lines for day in _days_meant(*line)}
    pairs = {(day.month, day.day) for day in days} | {_pair(each) for text, _ in lines for each in _DAY.finditer(text)}
    weekdays = {day.weekday() for day in days}
    false = [each[0] for each in _DAY.finditer(claim) if _pair(each) not in pairs]
    false += [each[0] for each in _WEEKDAY.finditer(claim) if _weekday(each) not in weekdays]
    return _DAY.sub(" ", claim), false + _far_years(claim, lines)


def _far_years(claim: str, lines: Sequence[Line]) -> list[str]:
    """Only a line that counts years or gives an age can lead to a year that it neither names nor lies beside."""
    if any(_COUNTS_YEARS.search(text) for text, _ in lines):
        return []
    near = {str(said_on.year + step) for _, said_on in lines for step in (-1, 0, 1)}
    given = numbers_given(" ".join(text for text, _ in lines))
    return [year for year in _YEAR.findall(claim) if year not in near and int(year) not in given]


def _days_meant(text: str, said_on: date) -> Iterator[date]:
    """Its own day and the night before, the short periods that it names, and near days that it gives by name."""
    yield from (said_on, said_on - timedelta(days=1))
    for first, last in named_periods(text, said_on):
        if (last - first).days <= _NEAR_DAYS:
            yield from (first + timedelta(days=step) for step in range((last - first).days + 1))
    weekdays = {_weekday(each) for each in _WEEKDAY.finditer(text)}
    ordinals = numbers_given(
        " ".join(re.findall(r"\d{1,2}(?=(?:st|nd|rd|th)\b)|[\d一二三四五六七八九十]{1,3}(?=[日号])", text))
    )
    for step in range(-2 * _NEAR_DAYS, 2 * _NEAR_DAYS + 1):
        day = said_on + timedelta(days=step)
        if day.day in ordinals or (day.weekday() in weekdays and abs(step) < _NEAR_DAYS):
            yield day


def _pair(found: re.Match[str]) -> tuple[int, int]:
    parts = {name.rstrip("234"): value for name, value in found.groupdict().items() if value}
    month = parts["month"]
    return int(month) if month.isdigit() else _MONTHS[month[:3].lower()], int(parts["day"])


def _weekday(found: re.Match[str]) -> int:
    name = found[found.lastindex or 0].lower()
    if name.isascii():
        return ["mon", "tue", "wed", "thu", "fri", "sat", "sun"].index(name)
    return min(6, "一二三四五六日天".index(name))
