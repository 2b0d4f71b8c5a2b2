"""Keeps a message from being dated today, or at midnight, while a column that wasn't read holds its time."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from memory_platform.importers.date_spelling import date_shape_in, is_clock
from memory_platform.importers.shapes import ShapeError

_LONGEST_CHARS = 60
_WORDS_BESIDE_A_DATE = 3
_TIME_WORDS = re.compile(
    r"time|date|stamp|epoch|when|sent|creat|posted|(?:^|[\W_])(?:at|on|ts|dt)$|时间|日期"
    r"|datum|zeit|fecha|hora|heure|дата|время",
    re.I,
)
_ID_WORDS = re.compile(r"id$|phone|mobile|tel|number|account|qq|号", re.IGNORECASE)
_NUMBER = re.compile(r"\d{5,19}(?:[.,]\d{1,20})?")
_CLOCK_SHAPE = re.compile(r"\d[:：]\d\d")
_YEAR_2000_S = 946_684_800


def refuse_unread_time(at: object, unused: Mapping[str, object], chosen: Mapping[str, str]) -> None:
    """`at` is the row's time as it was read, and `chosen` the user's own choice of columns."""
    if at is None or at == "":
        if "at" not in chosen and {name.strip().lower() for name in unused} >= {"year", "month", "day"}:
            raise ShapeError(
                "The year, month and day have columns of their own, so the message would be dated today. Join them "
                'in one column, "date". To import without them, give: --column at='
            )
        for name, value in () if "at" in chosen else unused.items():
            if _is_time(name, value):
                raise ShapeError(
                    f'The column "{name[:40]}" holds a time, {str(value)[:40]!r}, but the message would be dated '
                    f'today. To read it, give: --column at="{name[:40]}". To import without it, give: --column at='
                )
    elif "clock" not in chosen and isinstance(at, str) and len(at) <= 20 and not _CLOCK_SHAPE.search(at):
        for name, value in unused.items() if date_shape_in(at) else ():
            if isinstance(value, str) and _is_time_of_day(name, value):
                raise ShapeError(
                    f'The column "{name[:40]}" holds a time of day, {value[:40]!r}, but the message would be dated '
                    f'at midnight. To read it, give: --column clock="{name[:40]}". To import without it, give: '
                    "--column clock="
                )


def _is_time_of_day(name: str, value: str) -> bool:
    return is_clock(value) or (name.strip().lower() in ("time", "时间") and any(map(str.isdigit, value)))


def _is_time(name: str, value: object) -> bool:
    if isinstance(value, dict):
        return any(_is_time(f"{name}.{inner}", each) for inner, each in value.items() if not isinstance(each, dict))
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return False
    text = str(value).strip()
    if len(text) > _LONGEST_CHARS:
        return False
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if _TIME_WORDS.search(name) and not _ID_WORDS.search(name):
            return number >= 10**7 or 30_000 <= number < 60_000
        is_recent = any(_YEAR_2000_S < number / per_second < time.time() for per_second in (1, 10**3, 10**6, 10**9))
        return is_recent and not _ID_WORDS.search(name)
    with suppress(ValueError):
        return bool(datetime.fromisoformat(text))
    # A version, such as 1.2.10, has the shape of a date.
    if (shape := date_shape_in(text)) and "version" not in name.lower():
        rest = shape.string[: shape.start()] + " " + shape.string[shape.end() :]
        return len(re.findall(r"[^\W\d]+", rest)) <= _WORDS_BESIDE_A_DATE and "/" not in rest
    return bool(_TIME_WORDS.search(name) and _CLOCK_SHAPE.search(text))
