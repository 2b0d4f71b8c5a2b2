"""Takes a written date apart. Which number is the day is left to `date_order`, which sees the whole file."""

import re
import unicodedata
from datetime import UTC, time, timedelta, timezone
from typing import NamedTuple

_LONGEST_CHARS = 80
_MONTH_NAMES = (
    "january januar janvier enero janeiro gennaio",
    "february februar fevrier febrero fevereiro febbraio",
    "march marz mrz mars marzo marco",
    "april avril abril aprile",
    "may mai mayo maio maggio",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august aout agosto",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dezembro dicembre",
)
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\u0300-\u036f]")
_FILLER = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?|(?:星期|周|週|礼拜)[一二三四五六日天]"
    r"|\b(?:at|of|the|de|um|uhr)\b|(?<=\d)(?:st|nd|rd|th|er)\b|\(.*\)|,"
)
_MORNING, _AFTERNOON = r"a\.? ?m\b\.?|vorm\.|上午|早上|清晨|凌晨|午前", r"p\.? ?m\b\.?|nachm\.|下午|傍晚|晚上|午後"
_HALF = rf"{_MORNING}|{_AFTERNOON}|中午"
_CLOCK = re.compile(
    rf"(?:(?P<before>{_HALF}) ?|(?<=\d)t|@ ?)?(?<![\d.:/+-])(?P<hour>\d{{1,2}})"
    r"(?:(?:[:时点]|h ?|\.(?=\d\d(?:\.\d\d)?(?: ?[ap]|$)))(?P<minute>\d{1,2})"
    r"(?:(?:[:.分]|m ?)(?P<second>\d{1,2})(?:[.,](?P<fraction>\d{1,9})|s(?: ?(?P<milli>\d{1,3})ms)?|秒)?|分)?"
    r"|(?= ?[ap]\.?m\b))"
    rf" ?(?P<after>{_HALF})? ?(?P<utc>z\b|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d{{1,2}}):?(?P<minutes>\d\d)?$)?"
)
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
    text = " ".join(_FILLER.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)).lower()).split())
    if day := _day(text):
        return day
    for found in _CLOCK.finditer(text):
        day = _day(" ".join(f"{text[: found.start()]} {text[found.end() :]}".split()).strip(" -"))
        if day and (clock := _clock(found)) is not None:
            return day._replace(clock=clock)
    return None


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text.strip().lower()))


def full_year(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def _day(text: str) -> Spelling | None:
    if found := _NUMBERS.fullmatch(text):
        if len(found[1]) == 4 or "年" in text:
            return Spelling((full_year(int(found[1])), int(found[2]), int(found[3])), True, None)
        if len(found[1]) <= 2 and len(found[3]) in (2, 4):
            return Spelling((int(found[1]), int(found[2]), int(found[3])), False, None)
    elif (found := _WITH_NAME.fullmatch(text)) and bool(found[1]) != bool(found[3]):
        months = [n for n, names in enumerate(_MONTH_NAMES, start=1) if f" {found[2]}" in f" {names}"]
        day, year = found[1] or found[3], found[4]
        if len(day) == 4:
            day, year = year, day
        if len(months) == 1 and len(year) in (2, 4):
            return Spelling((full_year(int(year)), months[0], int(day)), True, None)
    return None


def _clock(found: re.Match[str]) -> time | None:
    hour, half = int(found["hour"]), found["before"] or found["after"]
    if half == "中午":
        hour += 12 * (hour < 6)
    elif half and hour <= 12:
        is_midnight = half == "晚上" and hour == 12
        hour = hour % 12 + 12 * (bool(re.fullmatch(_AFTERNOON, half)) and not is_midnight)
    microsecond = int((found["fraction"] or "").ljust(6, "0")[:6]) + 1000 * int(found["milli"] or 0)
    try:
        zone = UTC if found["utc"] else None
        if found["sign"]:
            offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
            zone = timezone(-offset if found["sign"] == "-" else offset)
        return time(hour, int(found["minute"] or 0), int(found["second"] or 0), microsecond, zone)
    except ValueError:
        return None
