"""Takes a written date apart. Its order, language and calendar are left to `date_order`, which sees the whole file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, time, timedelta, timezone
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from memory_platform.importers import date_names
from memory_platform.importers.date_names import PUNCTUATION, Word, folded

# Stands for the language of a date that has no words.
ANY_LANGUAGE = ""

_LONGEST_CHARS = 120
_MOST_PHRASES = 6
_REMARK = re.compile(r"\([^()\d]*\)")
# "CET" is a Latvian Thursday, and must not be passed over as one.
_ZONE_NAME = re.compile(r"\d[:.]\d\d(?:\s?[APap][Mm])?\s(?!GMT)(?:[A-Z]{1,4}T|MSK)\b")
# R3/03/15 is a Japanese 2021, and not the Polish "r." before 2015.
_ERA_LETTER = re.compile(r"[a-z]\d{1,2}[-/.]")
_LETTER = rf"[^\d:{PUNCTUATION}]"
_PHRASE = re.compile(rf"({_LETTER}(?:[^\d:]*{_LETTER})?)")
_NUMBERS = re.compile(r"[ ,،.\-–@]*(\d{1,4}) ?[-/.] ?(\d{1,2}) ?[-/.] ?(\d{1,4})[ ,،.\-–@]*")
_CLOCK = re.compile(
    r"(?:(?<=\d)t)?(?<![\d:/+])(?<!\d[.-])(?P<hour>\d{1,2})"
    r"(?:(?:[:时時点點]|시 ?| ?h ?|\.(?=\d\d(?:\.\d\d)?(?![./]?\d)))(?P<minute>\d{1,2})"
    r"(?:(?:[:.分]|분 ?| ?m(?:in)? ?)(?P<second>\d{1,2})"
    r"(?:[.,](?P<fraction>\d{1,9})| ?s\b(?: ?(?P<milli>\d{1,3})ms)?)?)?"
    r"(?!\d)|(?= ?[ap]\.? ?m\b|[时時点點](?!\d)))".replace("시", folded("시")).replace("분", folded("분"))
)
_OFFSET = re.compile(r" ?(?:(?<![^\d ])(?:z|utc|gmt) ?)?(?:(?P<sign>[+-])(?P<hours>\d{1,2}):?(?P<minutes>\d\d)?)?$")
_UTC_BEFORE_YEAR = re.compile(r"(?<=:\d\d)( (?:utc|gmt|[+-]\d{4}))( \d{4})$")

_NUMERIC_SHAPE = re.compile(
    r"(?<![\d.v])(?:(?:\d\d|1\d\d|\d{4}) ?([-/.]) ?\d{1,2} ?\1 ?\d{1,4}|\d ?([-/.]) ?\d{1,2} ?\2 ?\d{2,4})(?!\.?\d)"
)
_YEAR = r"(?<!\d)(?:19|20|25)\d\d(?!\d)"
_DAY = r"(?<![\d:a-z])(?:[12]\d|3[01]|0?[1-9])(?![\d:])"
_NAME = r"[^\W\d][^\s\d]*"
_GAP = r"[ ,./-]{0,3}"
_WORDED_SHAPE = re.compile(
    rf"{_DAY}(?:st|nd|rd|th|er)?{_GAP}(?:of |de )?{_NAME}{_GAP}(?:del? )?{_YEAR}"
    rf"|{_NAME}{_GAP}{_DAY}(?:st|nd|rd|th)?,? {_YEAR}"
    rf"|{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}|\d{{1,4}} ?年 ?\d{{1,2}} ?月 ?\d{{1,2}}"
)


class Spelling(NamedTuple):
    # Year, month and day if `is_settled`; else as they were written. A year may have two digits.
    numbers: tuple[int, int, int]
    is_settled: bool
    clock: time | None


def spellings_of(text: str, language: str | None = None) -> dict[Spelling, frozenset[str]]:
    """Each way to read all of the text as a date with its year, and the languages that read it so."""
    return _spellings_in_any(text, language) if len(text) <= _LONGEST_CHARS else {}


@lru_cache(maxsize=256)
def _spellings_in_any(text: str, language: str | None) -> dict[Spelling, frozenset[str]]:
    if _ZONE_NAME.search(text):
        return {}
    plain = " ".join(_REMARK.sub(" ", folded(text)).split())
    if sum(character.isdigit() for character in plain) < 3 or _ERA_LETTER.match(plain):
        return {}
    if language:
        return _spellings(plain, (language,)) or _spellings(plain, date_names.USUAL)
    return _spellings(plain, date_names.USUAL) or _spellings(plain, date_names.all_languages())


def spelling_of(text: str) -> Spelling | None:
    """For those who only ask whether it is a date, and of what kind."""
    return next(iter(spellings_of(text)), None)


def is_clock(text: str) -> bool:
    if len(text) > _LONGEST_CHARS or not _CLOCK.search(folded(text)):
        return False
    spelling = spelling_of(f"2000-01-01 {text}")
    return spelling is not None and spelling.clock is not None


def is_weekday(text: str) -> bool:
    readings = date_names.readings_of(folded(text[:_LONGEST_CHARS]), date_names.all_languages())
    return any((Word("weekday"),) in each for each in readings.values())


def date_shape_in(text: str) -> re.Match[str] | None:
    """What looks like a date with its year, whether or not it can be read. The match is in the folded text."""
    plain = folded(text[:_LONGEST_CHARS])
    return _NUMERIC_SHAPE.search(plain) or _WORDED_SHAPE.search(plain)


def _spellings(text: str, languages: tuple[str, ...]) -> dict[Spelling, frozenset[str]]:
    found: defaultdict[Spelling, frozenset[str]] = defaultdict(frozenset)
    for rest, clock, zone in _without_clock(text):
        # Numbers and what parts them are at even places, and phrases at odd ones.
        pieces = _PHRASE.split(rest)
        if len(pieces) // 2 > _MOST_PHRASES or len(re.findall(r"\d+", rest)) not in (2, 3) or ":" in rest:
            continue
        for words, readers in _readings(tuple(pieces[1::2]), languages).items():
            if spelling := _spelling(pieces[::2], words, clock, zone):
                if not spelling.is_settled and all(each and date_names.puts_year_first(each) for each in readers):
                    spelling = spelling._replace(is_settled=spelling.numbers[2] <= 31)
                found[spelling] |= readers
        if found:
            break
    return dict(found)


def _without_clock(text: str) -> Iterator[tuple[str, re.Match[str] | None, re.Match[str] | None]]:
    """The text whole, and then without each part that may be its time of day, with that part and its offset."""
    yield text, None, None
    text = _UTC_BEFORE_YEAR.sub(r"\2\1", text)
    # The end of "21:05 14-03-21" is no offset, so the text is tried with it too.
    zone = _OFFSET.search(text)
    cuts = [(text[: zone.start()], zone)] if zone and zone[0] else []
    for cut, offset in [*cuts, (text, None)]:
        for clock in reversed(list(_CLOCK.finditer(cut))):
            yield f"{cut[: clock.start()]} {cut[clock.end() :]}", clock, offset


@lru_cache(maxsize=4096)
def _readings(
    phrases: tuple[str, ...], languages: tuple[str, ...]
) -> dict[tuple[tuple[Word, ...], ...], frozenset[str]]:
    """The words of each phrase, with the languages that read them all so."""
    if not phrases:
        return {(): frozenset([ANY_LANGUAGE])}
    each_phrase = [date_names.readings_of(phrase, languages) for phrase in phrases]
    readings: defaultdict[tuple[tuple[Word, ...], ...], frozenset[str]] = defaultdict(frozenset)
    for language in each_phrase[0]:
        for words in product(*(sorted(phrase.get(language, ())) for phrase in each_phrase)):
            readings[words] |= {language}
    # The Finnish PM is a word of no weight in another language.
    if any(word.kind == "period" for words in readings for phrase in words for word in phrase):
        readings.pop(((),) * len(phrases), None)
    return dict(readings)


def _spelling(
    between: Sequence[str], phrases: Sequence[Sequence[Word]], clock: re.Match[str] | None, zone: re.Match[str] | None
) -> Spelling | None:
    """`between` is what stands before, between and after the phrases."""
    numbers: list[str] = []
    months: list[int] = []
    month_places: list[int] = []
    periods: list[int] = []
    for text, words in zip(between, [*phrases, ()], strict=True):
        numbers += re.findall(r"\d+", text)
        for word in words:
            if word.kind == "month":
                months.append(word.value)
            elif word.kind == "month unit":
                month_places.append(len(numbers) + min(word.value, 0))
            elif word.kind == "period":
                periods.append(word.value)
            elif word.kind == "short weekday" and numbers:
                # There it could be any short word, such as the start of a title.
                return None
    if len(months) + len(month_places) > 1 or len(periods) > bool(clock):
        return None
    if month_places and len(numbers) == 3 and 0 <= month_places[0] < 3:
        month = int(numbers.pop(month_places[0]))
        day = _with_month(numbers, month, year_first=any(Word("month unit", -1) in words for words in phrases))
    elif months:
        day = _with_month(numbers, months[0], year_first=False)
    else:
        day = None if month_places else _in_numbers(" ".join("".join(between).split()))
    if not day or not clock:
        return day
    moment = _time(clock, periods[0] if periods else None, zone)
    return None if moment is None else day._replace(clock=moment)


def _with_month(numbers: Sequence[str], month: int, *, year_first: bool) -> Spelling | None:
    if len(numbers) != 2:
        return None
    day, year = numbers
    if len(day) == 4 or (year_first and len(year) < 4):
        day, year = year, day
    return Spelling((int(year), month, int(day)), True, None) if len(year) in (2, 4) and len(day) <= 2 else None


def _in_numbers(text: str) -> Spelling | None:
    if not (found := _NUMBERS.fullmatch(text)):
        return None
    is_settled = len(found[1]) == 4
    # Korean writes 24. 3. 4., with nothing padded.
    if is_settled or (len(found[1]) <= 2 and len(found[3]) in (2, 4)) or (len(found[1]) == 2 and ". " in text):
        return Spelling((int(found[1]), int(found[2]), int(found[3])), is_settled or len(found[3]) == 1, None)
    return None


def _time(clock: re.Match[str], first_hour: int | None, offset: re.Match[str] | None) -> time | None:
    hour = int(clock["hour"])
    if first_hour is not None and hour <= 12:
        hour = (first_hour + (hour - first_hour) % 12) % 24
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6]) + 1000 * int(clock["milli"] or 0)
    try:
        zone = UTC if offset else None
        if offset and offset["sign"]:
            ahead = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
            zone = timezone(-ahead if offset["sign"] == "-" else ahead)
        return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), microsecond, zone)
    except ValueError:
        return None
