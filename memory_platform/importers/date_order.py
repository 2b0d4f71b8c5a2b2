"""Reads the times of one file, and works out from all of them whether the day or the month comes first."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from memory_platform.errors import InvalidInputError
from memory_platform.importers.date_spelling import Spelling, full_year, spelling_of
from memory_platform.importers.shapes import ShapeError

ORDERS = ("dmy", "mdy", "ymd")

_NUMBER = re.compile(r"\d{1,19}(?:[.,]\d{1,20})?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(?:$|[Tt]|\s\d\d:)|\d{4}-?W")
_SPREADSHEET_DAY_ZERO = datetime.fromisoformat("1899-12-30")
# The years 1954 to 2119, counted in days.
_SPREADSHEET_DAYS = range(20_000, 80_000)
# The years 1973 to 2286. Finer units are these times a thousand, a million or a billion.
_UNIX_SECONDS = range(10**8, 10**10)


def checked_order(order: str) -> str:
    if order.strip().lower() not in ORDERS:
        raise InvalidInputError(f'Unknown date order "{order[:20]}". Give dmy, mdy or ymd.')
    return order.strip().lower()


class Times:
    def __init__(self, order: str | None) -> None:
        self.order = order
        self._is_given = order is not None
        self._settled_by = ""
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
            if _ISO.match(text) and not _NUMBER.fullmatch(text):
                return datetime.fromisoformat(text.upper())
        with suppress(ValueError):
            if _NUMBER.fullmatch(text):
                return _from_number(text)
            if spelling := spelling_of(text):
                day = date(*spelling.numbers) if spelling.is_settled else self._in_order(spelling, text, place)
                return datetime.combine(day, spelling.clock or time())
        raise ShapeError(
            f"Cannot read the time {text[:40]!r}. Write it in ISO 8601, such as 2026-03-01T09:30:00+01:00."
        )

    def doubt(self) -> tuple[str, str] | None:
        """Once all are read: a place and what is unclear there, if the file hasn't settled the order."""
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

    def _in_order(self, spelling: Spelling, text: str, place: str) -> date:
        readings = {order: day for order in ORDERS if (day := _reading(spelling.numbers, order))}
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


def _reading(numbers: tuple[int, int, int], order: str) -> date | None:
    parts = dict(zip(order, numbers, strict=True))
    try:
        return date(full_year(parts["y"]), parts["m"], parts["d"])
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
