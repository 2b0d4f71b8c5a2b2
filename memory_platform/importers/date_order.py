"""Reads the times of one file, and works out from all of them their order, their language and their calendar."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from memory_platform.errors import InvalidInputError
from memory_platform.importers.date_spelling import ANY_LANGUAGE, Spelling, spellings_of
from memory_platform.importers.shapes import ShapeError

ORDERS = ("dmy", "mdy", "ymd")
CALENDARS = ("gregorian", "buddhist")

_NUMBER = re.compile(r"\d{1,19}(?:[.,]\d{1,20})?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(?:$|[Tt]|\s\d\d:)|\d{4}-?W")
_SPREADSHEET_DAY_ZERO = datetime.fromisoformat("1899-12-30")
# The years 1954 to 2119, counted in days.
_SPREADSHEET_DAYS = range(20_000, 80_000)
# The years 1973 to 2286. Finer units are these times a thousand, a million or a billion.
_UNIX_SECONDS = range(10**8, 10**10)
# Thai phones and spreadsheets count years from 543 BC, and write 2567, or 67, for 2024.
_BUDDHIST_LEAD = 543
_BUDDHIST_YEARS = range(2_400, 2_700)
_FIRST_SHORT_BUDDHIST_YEAR = 43
# The present years of the Persian and Islamic calendars, whose months are not ours.
_HIJRI_YEARS = range(1_350, 1_500)


def checked_order(order: str) -> str:
    if order.strip().lower() not in ORDERS:
        raise InvalidInputError(f'Unknown date order "{order[:20]}". Give dmy, mdy or ymd.')
    return order.strip().lower()


def checked_calendar(calendar: str) -> str:
    if calendar.strip().lower() not in CALENDARS:
        raise InvalidInputError(f'Unknown calendar "{calendar[:20]}". Give gregorian or buddhist.')
    return calendar.strip().lower()


def is_later(one: Spelling, other: Spelling) -> bool:
    """Whether it is so in every order that fits both."""
    pairs = [(_moment(one, order), _moment(other, order)) for order in ("dmy", "mdy")]
    verdicts = [first > second for first, second in pairs if first and second]
    return bool(verdicts) and all(verdicts)


class Times:
    """With no `calendar`, a year that may be of another one is asked about, unless the file `is_thai`."""

    def __init__(
        self, order: str | None, language: str | None = None, calendar: str | None = "gregorian", is_thai: bool = False
    ) -> None:
        self.order = order
        self.language = language
        self.has_buddhist_years = False
        self._is_given = order is not None
        self._calendar = calendar
        self._is_thai = is_thai
        self._settled_by = ""
        # The languages that fit every date so far, and the first date that they didn't all read alike.
        self._languages: frozenset[str] | None = None
        self._unclear_name: tuple[str, str] | None = None
        # The place and text of the first date that had to be read before the order was known.
        self.first_guess: tuple[str, str] | None = None
        self._first_short_year: tuple[str, str] | None = None
        # By order: the latest date, and the days stepped over from each date to the next.
        self._latest: dict[str, date] = {}
        self._days_travelled: Counter[str] = Counter()
        self._ruled_out: set[str] = set()

    def read(self, value: object, place: str) -> datetime:
        if isinstance(value, datetime):
            return value
        text = str(value).strip()
        with suppress(ValueError):
            if _ISO.match(text) and not _NUMBER.fullmatch(text) and text.startswith(("19", "20")):
                return datetime.fromisoformat(text.upper())
        with suppress(ValueError):
            if _NUMBER.fullmatch(text):
                return _from_number(text)
            if spellings := spellings_of(text, self.language):
                spelling = self._in_language(spellings, text, place)
                year, month, number = spelling.numbers
                if spelling.is_settled:
                    day = date(self._year(year, text), month, number)
                else:
                    day = self._in_order(spelling, text, place)
                return datetime.combine(day, spelling.clock or time())
        raise ShapeError(
            f"Cannot read the time {text[:40]!r}. Write it in ISO 8601, such as 2026-03-01T09:30:00+01:00."
        )

    def doubt(self) -> tuple[str, str] | None:
        """Once all are read: a place and what is unclear there, if the file hasn't settled the order."""
        if self._unclear_name and not self.learned_language():
            place, text = self._unclear_name
            options = " or ".join(f"--locale {min(languages)}" for languages in spellings_of(text).values())
            remedy = f"Settle it with {options}." if len(set(options.split(" or "))) > 1 else "Write it in full."
            return place, f"The date {text!r} can be read in more than one way. {remedy}"
        if self._is_given:
            return None
        orders = [self.order] if self.order else ["dmy", "mdy"]
        unclear = None if self.order else self.first_guess
        # 24/03/01, 24/03/02 could be a year apart, but are likelier to be two days in a row.
        travelled = self._days_travelled
        if "ymd" not in self._ruled_out and travelled["ymd"] < min(travelled[order] for order in orders):
            orders, unclear = [*orders, "ymd"], self._first_short_year
        if unclear is None:
            return None
        options = " or ".join(f"--date-order {order}" for order in orders)
        return unclear[0], f"The date {unclear[1]!r} can be read in more than one order. Settle it with {options}."

    def learned_language(self) -> str | None:
        """One to read the file again in, if later dates have shown what an earlier one's month was."""
        if self.language or not self._unclear_name or not self._languages:
            return None
        fitting = [each for each in spellings_of(self._unclear_name[1]).values() if each & self._languages]
        return min(fitting[0] & self._languages) if len(fitting) == 1 else None

    def _in_language(self, spellings: dict[Spelling, frozenset[str]], text: str, place: str) -> Spelling:
        """The month "listopad" is November in Polish, and October in Croatian."""
        known = self._languages
        fitting = {spelling: each & known for spelling, each in spellings.items() if known and each & known}
        fitting = fitting or spellings
        languages = frozenset().union(*fitting.values())
        if ANY_LANGUAGE not in languages:
            self._languages = languages
        if len(fitting) > 1:
            self._unclear_name = self._unclear_name or (place, text)
        return next(iter(fitting))

    def _year(self, written: int, text: str) -> int:
        is_short_buddhist = _FIRST_SHORT_BUDDHIST_YEAR <= written <= _this_buddhist_year() - 2_500
        if self._calendar is None and written in _HIJRI_YEARS:
            raise ShapeError(
                f"The date {text!r} seems to be of the Persian or Islamic calendar, which can't be read. Export it "
                "with the device set to the Gregorian calendar. If it really is that old, give --calendar gregorian."
            )
        if self._calendar is None and is_short_buddhist and not self._is_thai:
            raise ShapeError(
                f"The year of {text!r} is {_full_year(written)}, or {written + 2_500 - _BUDDHIST_LEAD} if it is a "
                "Buddhist one. Settle it with --calendar gregorian or --calendar buddhist."
            )
        is_guessed = self._calendar is None and (is_short_buddhist or written in _BUDDHIST_YEARS)
        if not is_guessed and self._calendar != "buddhist":
            return _full_year(written)
        self.has_buddhist_years = True
        if written < 100:
            return written + 2_500 - _BUDDHIST_LEAD
        return written - _BUDDHIST_LEAD if written in _BUDDHIST_YEARS else written

    def _in_order(self, spelling: Spelling, text: str, place: str) -> date:
        readings = {}
        for order in ORDERS:
            parts = dict(zip(order, spelling.numbers, strict=True))
            with suppress(ValueError):
                if parts["m"] <= 12 and parts["d"] <= 31:
                    readings[order] = date(self._year(parts["y"], text), parts["m"], parts["d"])
        if not readings:
            raise ValueError(text)
        self._follow(readings, text, place)
        if self.order is None:
            usual: list[str] = [order for order in ("dmy", "mdy") if order in readings] or ["ymd"]
            if len(usual) > 1:
                if readings["dmy"] != readings["mdy"]:
                    self.first_guess = self.first_guess or (place, text)
                return readings["dmy"]
            self.order, self._settled_by = usual[0], f"{text!r} at {place}"
        if self.order not in readings:
            basis = (
                f"--date-order {self.order}" if self._is_given else f"the order ({self.order}) of {self._settled_by}"
            )
            raise ShapeError(f"The date {text!r} doesn't fit {basis}. Mend the date, or give the right --date-order.")
        return readings[self.order]

    def _follow(self, readings: dict[str, date], text: str, place: str) -> None:
        self._first_short_year = self._first_short_year or (place, text)
        self._ruled_out |= set(ORDERS) - readings.keys()
        for order, day in readings.items():
            self._days_travelled[order] += abs((day - self._latest.get(order, day)).days)
        self._latest |= readings


def _full_year(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def _this_buddhist_year() -> int:
    """Where the day is furthest on."""
    return (datetime.now(UTC) + timedelta(days=1)).year + _BUDDHIST_LEAD


def _moment(spelling: Spelling, order: str) -> datetime | None:
    parts = dict(zip("ymd" if spelling.is_settled else order, spelling.numbers, strict=True))
    try:
        return datetime.combine(date(_full_year(parts["y"]), parts["m"], parts["d"]), spelling.clock or time(), None)
    except ValueError:
        return None


def _from_number(text: str) -> datetime:
    if _COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    number = float(text.replace(",", "."))
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 10**3, 10**6, 10**9):
        if int(number / per_second) in _UNIX_SECONDS:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(text)
