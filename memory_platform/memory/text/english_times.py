"""English expressions of time, as patterns over lower-case text. The more specific come first."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import cast

from memory_platform.memory.text import period
from memory_platform.memory.text.period import Period, Unit

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASONS = {"spring": 0, "summer": 1, "autumn": 2, "fall": 2, "winter": 3}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_VAGUE_COUNTS = {"couple": 2, "few": 3, "several": 4}
_STEPS = {"last": -1, "this past": -1, "this": 0, "next": 1}
_NEAR_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SEASON = f"(?P<season>{'|'.join(_SEASONS)})"
_STEP = f"(?P<step>{'|'.join(_STEPS)})"
_UNIT = "(?P<unit>day|week|month|year)"
_COUNT = rf"(?P<count>\d{{1,3}}|an?|{'|'.join((*_NUMBERS, *_VAGUE_COUNTS))})(?: of)?"
# A bare "may", "march" or "2048" is seldom a date, so these need a word that leads up to one.
_LEAD = r"(?:in|during|of|since|from|until|by|before|after|around|between|early|mid|late)[ -]"


def _date(found: re.Match[str], today: date) -> list[Period]:
    number = int(found["month"]) if found["month"].isdigit() else _month_number(found)
    if found["year"]:
        return [period.day(date(int(found["year"]), number, int(found["day"])))]
    return period.yearless_day(today, number, int(found["day"]))


def _month_or_season(found: re.Match[str], today: date) -> list[Period]:
    def in_year(year: int) -> Period:
        if found["season"]:
            return period.season(year, _SEASONS[found["season"]])
        return period.month(year, _month_number(found))

    named = found.groupdict()
    if named.get("year"):
        return [in_year(int(named["year"]))]
    if named.get("year_step"):
        return [in_year(today.year + _STEPS[named["year_step"]])]
    candidates = [in_year(year) for year in range(today.year - 2, today.year + 2)]
    step = _STEPS.get(named.get("step", "this"), 0)
    if step < 0:
        return [each for each in candidates if each.last < today][-1:]
    return [each for each in candidates if each.first > today][:1] if step else period.nearest(today, candidates)


def _ago(found: re.Match[str], today: date) -> list[Period]:
    return [period.ago(today, _unit(found), _count(found), vague=found["count"] in _VAGUE_COUNTS)]


def _weekday(found: re.Match[str], today: date) -> list[Period]:
    index = _WEEKDAYS.index(found["weekday"])
    before = today - timedelta((today.weekday() - index) % 7 or 7)
    after = today + timedelta((index - today.weekday()) % 7 or 7)
    step = _STEPS.get(found["step"], 0)
    days = [before] if step < 0 else [after] if step else [before, after]
    return [period.day(each) for each in days]


def _month_number(found: re.Match[str]) -> int:
    return _MONTHS.index(found["month"][:3]) + 1


def _unit(found: re.Match[str]) -> Unit:
    return cast(Unit, found["unit"])


def _count(found: re.Match[str]) -> int:
    word = found["count"] or "a"
    if word in _NUMBERS:
        return _NUMBERS.index(word) + 1
    return int(word) if word.isdigit() else _VAGUE_COUNTS.get(word, 1)


_RULES: list[tuple[str, Callable[[re.Match[str], date], list[Period]]]] = [
    (rf"{_YEAR}[-/](?P<month>[01]?\d)[-/]{_DAY}", _date),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?(?! (?:be|have|not)\b)", _date),
    (rf"{_MONTH}\.? (?:the )?{_DAY}(?:(?:, ?| ){_YEAR})?", _date),
    (rf"(?:{_MONTH}|{_SEASON}),? (?:of )?(?:{_YEAR}|(?P<year_step>last|this|next) year)", _month_or_season),
    (rf"(?:{_STEP} |{_LEAD}(?:the )?)(?:{_MONTH}|{_SEASON})(?! (?:be|have|not)\b)", _month_or_season),
    (rf"(?:{_LEAD}|year ){_YEAR}", lambda found, _: [period.month(int(found["year"]), 1, 12)]),
    (rf"{_COUNT} {_UNIT}s? (?:ago|back)", _ago),
    (
        rf"(?:the (?:last|past)|past) (?:{_COUNT} )?{_UNIT}s?(?! of\b)",
        lambda found, today: [period.up_to(today, _unit(found), _count(found))],
    ),
    (rf"{_STEP} weekend", lambda found, today: [period.weekend(today, _STEPS[found["step"]])]),
    (
        rf"{_STEP} (?P<unit>week|month|year)(?! of\b)",
        lambda found, today: [period.shifted(today, _unit(found), _STEPS[found["step"]])],
    ),
    (rf"(?:{_STEP}|on) (?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
    ("|".join(_NEAR_DAYS), lambda found, today: [period.shifted(today, "day", _NEAR_DAYS[found[0]])]),
]
RULES = [(re.compile(rf"\b(?:{pattern})\b", re.ASCII), read) for pattern, read in _RULES]
# Every rule needs one of these, and most text has none. Looking for them first saves trying each rule.
HINT = re.compile(
    rf"day|week|month|year|night|this (?:morn|aftern|even)|tomorrow|(?:19|20)\d\d|{'|'.join(_SEASONS)}"
    rf"|(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)
