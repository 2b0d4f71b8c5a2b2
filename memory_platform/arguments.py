"""Reading the times, positions and counts that public calls take."""

from collections.abc import Iterable
from datetime import date, datetime, time
from os import PathLike
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.log import read
from memory_platform.schemas.limits import MAX_REASON_CHARS
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import checked_label, in_zone, parse_time
from memory_platform.services.database import Connection

FilePath = str | PathLike[str]
Time = datetime | date | str
Position = int | Time

_LONGEST_DATE_CHARS = len("2026-03-01")


def moment(value: Time | None, settings: Settings, *, day_end: bool = False) -> datetime | None:
    """A time with no offset is in the persona's zone. With `day_end`, a bare date includes the whole day."""
    if value is None:
        return None
    parsed = parse_time(value)
    if day_end and len(str(value).strip()) <= _LONGEST_DATE_CHARS:
        parsed = datetime.combine(parsed.date(), time.max)
    return in_zone(parsed, settings.zone)


def position(connection: Connection, persona: UUID, value: Position | None, settings: Settings) -> int | None:
    """A seq, or the head that the log had at a time."""
    if value is None:
        return None
    if isinstance(value, int) or (isinstance(value, str) and value.strip().isdecimal()):
        return whole_number(int(value), "position", 0, read.head(connection, persona))
    when = moment(value, settings, day_end=True)
    assert when is not None
    return read.position_at(connection, persona, when)


def whole_number(value: object, what: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise InvalidInputError(f"The {what} is {value!r}. Give a whole number from {least:,} to {most:,}.")
    return value


def seqs(values: Iterable[int]) -> list[int]:
    return [whole_number(value, "seq or id", 1, read.LAST_SEQ) for value in values]


def reason_given(reason: str | None) -> str | None:
    return checked_label(reason, "reason", MAX_REASON_CHARS)
