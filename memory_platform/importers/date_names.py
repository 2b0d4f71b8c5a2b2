"""The names of months, weekdays and periods of the day, from CLDR. They are loaded when a date first needs them."""

import re
import unicodedata
from functools import cache

from babel.dates import get_day_names, get_month_names, get_period_names

_WESTERN = ("en", "de", "fr", "es", "pt", "it")
_CHINESE = ("zh", "zh_Hant")
# Direction marks, and accents once they are split from their letters.
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\u0300-\u036f]")
# A time in each of CLDR's periods lies in the twelve hours from this one. They fit German and Chinese.
_FIRST_HOURS = {
    "am": 0,
    "morning1": 0,
    "morning2": 0,
    "afternoon1": 6,
    "pm": 12,
    "afternoon2": 12,
    "evening1": 13,
    "night1": 21,
}


def folded(text: str) -> str:
    """As all names here are written: in lower case, with no accents."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)).lower()


@cache
def months() -> dict[str, int]:
    # German spreadsheets write "Mrz", which CLDR has dropped.
    numbers = {"mrz": 3}
    for language in _WESTERN:
        for number, name in get_month_names("wide", locale=language).items():
            numbers[folded(name)] = number
    return numbers


@cache
def weekdays() -> set[str]:
    """Short names are English and Chinese only, since "mar" is both a Tuesday and a month in three languages."""
    names = {"tues", "thur", "thurs", "星期天", "周天", "週天", *(f"礼拜{day}" for day in "一二三四五六日天")}
    for language in (*_WESTERN, *_CHINESE):
        names.update(get_day_names("wide", locale=language).values())
    for language in ("en", *_CHINESE):
        names.update(get_day_names("abbreviated", locale=language).values())
    return {folded(name) for name in names}


@cache
def day_periods() -> dict[str, int]:
    """Each name with the first of the twelve hours that it can stand for."""
    japanese = get_period_names("abbreviated", "format", "ja")
    first_hours = {japanese["am"]: 0, japanese["pm"]: 12, "傍晚": 12}
    for language in ("de", *_CHINESE):
        for width in ("abbreviated", "wide"):
            for period, name in get_period_names(width, "format", language).items():
                if period in _FIRST_HOURS:
                    first_hours[folded(name)] = _FIRST_HOURS[period]
    return first_hours
