"""Runs of calendar days, the arithmetic that English and Chinese expressions of time share, and southern seasons."""

import calendar
import re
from datetime import date, timedelta
from functools import cache
from importlib import resources
from typing import Literal, NamedTuple

Unit = Literal["day", "week", "month", "year"]

_DAYS_IN = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
# Further back than this, a phrase is history or exaggeration, not a date in someone's life.
_LONGEST_REACH_DAYS = 120 * 366
_PLANS_REACH_DAYS = 120


class Period(NamedTuple):
    first: date
    last: date


def day(when: date) -> Period:
    return Period(when, when)


def month(year: int, number: int, count: int = 1) -> Period:
    """`count` whole months. A month's number may run past either end of the year."""
    first_year, first = divmod(year * 12 + number - 1, 12)
    last_year, last = divmod(year * 12 + number + count - 2, 12)
    days = calendar.monthrange(last_year, last + 1)[1]
    return Period(date(first_year, first + 1, 1), date(last_year, last + 1, days))


def season(year: int, index: int) -> Period:
    """Spring is 0. These are the northern seasons, and a winter belongs to the year that it starts in."""
    return month(year, 3 + 3 * index, 3)


def shifted(today: date, unit: Unit, steps: int) -> Period:
    """The calendar day, week, month or year that lies `steps` from today's."""
    if unit == "day":
        return day(today + timedelta(steps))
    if unit == "week":
        monday = today + timedelta(7 * steps - today.weekday())
        return Period(monday, monday + timedelta(6))
    return month(today.year, today.month + steps) if unit == "month" else month(today.year + steps, 1, 12)


def weekday(today: date, weeks: int, index: int) -> Period:
    """Monday is 0."""
    return day(shifted(today, "week", weeks).first + timedelta(index))


def weekend(today: date, weeks: int) -> Period:
    return Period(weekday(today, weeks, 5).first, weekday(today, weeks, 6).last)


def ago(today: date, unit: Unit, count: int, *, vague: bool = False) -> Period:
    """People round, so "two weeks ago" reaches half a week to either side."""
    middle = today - timedelta(_days(unit, count))
    slack = timedelta(int(_DAYS_IN[unit] * (1.5 if vague else 0.5)))
    return Period(middle - slack, middle + slack)


def up_to(today: date, unit: Unit, count: int) -> Period:
    return Period(today - timedelta(_days(unit, count)), today)


def nearest(today: date, candidates: list[Period]) -> list[Period]:
    """For a date with no year: the latest that has begun, and the next if it is near enough to be a plan."""
    begun = [each for each in candidates if each.first <= today]
    coming = [each for each in candidates if 0 < (each.first - today).days <= _PLANS_REACH_DAYS]
    return begun[-1:] + coming[:1]


def yearless_day(today: date, month_number: int, day_number: int) -> list[Period]:
    years = [year for year in years_around(today) if day_number <= calendar.monthrange(year, month_number)[1]]
    return nearest(today, [day(date(year, month_number, day_number)) for year in years])


def years_around(today: date) -> range:
    return range(today.year - 1, today.year + 2)


def _days(unit: Unit, count: int) -> int:
    days = round(_DAYS_IN[unit] * count)
    if days > _LONGEST_REACH_DAYS:
        raise OverflowError("too long ago to be a memory")
    return days


_OPPOSITES = {"spring": "autumn", "summer": "winter", "autumn": "spring", "fall": "spring", "winter": "summer"}
_OPPOSITES |= {"春": "秋", "夏": "冬", "秋": "春", "冬": "夏"}
_SEASON = re.compile("|".join(_OPPOSITES))


def may_name_a_season(text: str) -> bool:
    return bool(_SEASON.search(text.lower()))


def as_in_the_north(phrase: str) -> str:
    """A southerner's phrase, in lower case, with the northern name for the same months."""
    return _SEASON.sub(lambda found: _OPPOSITES[found[0]], phrase)


def is_southern(zone: str) -> bool:
    return zone in _southern_zones()


@cache
def _southern_zones() -> frozenset[str]:
    """Each line of the table has a country, a latitude and longitude, and a zone."""
    table = (resources.files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    return frozenset(row[2] for row in rows if row[1].startswith("-"))
