"""Checks on the text and times that callers give."""

import json
import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from memory_platform.errors import InvalidInputError
from memory_platform.schemas.limits import (
    FIRST_YEAR,
    LAST_YEAR,
    MAX_LABEL_CHARS,
    MAX_METADATA_BYTES,
    MAX_METADATA_DEPTH,
    MAX_TEXT_BYTES,
)

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Two hosts' clocks may differ by this much.
CLOCK_SKEW = timedelta(minutes=1)


def one_line(text: str) -> str:
    """For what a model wrote: storable, and with its white space made single spaces."""
    return " ".join(storable(text).split())


def storable(text: str) -> str:
    """Postgres cannot hold NUL or half a surrogate pair; each becomes U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def checked_text(value: object, what: str, max_bytes: int = MAX_TEXT_BYTES) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"The {what} must be a string, not {type(value).__name__}.")
    text = storable(value[: max_bytes + 1])
    if len(text.encode()) > max_bytes:
        raise InvalidInputError(f"The {what} is over the limit of {max_bytes:,} bytes. Shorten it, or split it up.")
    if not text.strip():
        raise InvalidInputError(f"The {what} is empty. Give it some words.")
    return text


def checked_label(value: object, what: str, max_chars: int = MAX_LABEL_CHARS) -> str | None:
    """A speaker, conversation or id. Whole numbers count as their digits, and a blank as not given."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InvalidInputError(f"The {what} must be a string or a whole number, not {type(value).__name__}.")
    label = storable(str(value).strip())
    if len(label) > max_chars:
        raise InvalidInputError(f"The {what} is over the limit of {max_chars:,} characters. Shorten it.")
    return label or None


def checked_metadata(value: object) -> dict[str, Any] | None:
    """A small JSON object, or the text of one. An empty one counts as not given."""
    if value is None or value == "":
        return None
    remedy = 'Give a JSON object, such as {"channel": "web"}.'
    too_large = f"The metadata is over the limit of {MAX_METADATA_BYTES:,} bytes. Keep the rest elsewhere, by an id."
    if isinstance(value, str) and len(value) > 10 * MAX_METADATA_BYTES:
        raise InvalidInputError(too_large)
    try:
        given = json.loads(value) if isinstance(value, str) else value
        text = json.dumps(given, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"The metadata is not JSON: {error}. {remedy}") from None
    if not isinstance(given, dict):
        raise InvalidInputError(f"The metadata must be an object, not {type(given).__name__}. {remedy}")
    if text != storable(text) or "\\u0000" in text.replace("\\\\", ""):
        raise InvalidInputError("The metadata holds NUL or half a surrogate pair, which can't be stored. Remove it.")
    if len(text.encode()) > MAX_METADATA_BYTES:
        raise InvalidInputError(too_large)
    if _depth(given) > MAX_METADATA_DEPTH:
        raise InvalidInputError(f"The metadata is nested over {MAX_METADATA_DEPTH} deep. Flatten it.")
    checked: dict[str, Any] = json.loads(text)
    return checked or None


def _depth(value: object) -> int:
    level, depth = [value], 0
    while nested := [each for each in level if isinstance(each, dict | list | tuple)]:
        level = [inner for each in nested for inner in (each.values() if isinstance(each, dict) else each)]
        depth += 1
    return depth


def parse_time(value: object) -> datetime:
    """The result is naive if the value gave no offset."""
    if isinstance(value, date):
        value = value.isoformat()
    try:
        moment = datetime.fromisoformat(value.strip().upper() if isinstance(value, str) else "")
    except ValueError:
        raise InvalidInputError(
            f"Cannot read the time {str(value)[:40]!r}. Write it in ISO 8601, such as 2026-03-01T09:30:00+01:00."
        ) from None
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise InvalidInputError(f"The year {moment.year} is out of range. Give one from {FIRST_YEAR} to {LAST_YEAR}.")
    return moment


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Place a naive time in `zone`, and show a UTC time there: programs write UTC wherever their users are.

    Any other offset is the speaker's own, and stays. The result's is fixed and in whole minutes, as ISO 8601 requires.
    """
    if moment.utcoffset() is None:
        moment = moment.replace(tzinfo=zone)
    elif not moment.utcoffset():
        moment = moment.astimezone(zone)
    minutes = int((moment.utcoffset() or timedelta()).total_seconds() / 60)
    return moment.astimezone(timezone(timedelta(minutes=minutes)) if minutes else UTC)


def shown_in(moment: datetime, zone: tzinfo) -> datetime:
    """For a time that comes from a table, whose offset is only the connection's."""
    return in_zone(moment.astimezone(UTC), zone)


class Recording(NamedTuple):
    """When an event was written, and the persona's zone then. Its times are read against these, never a clock."""

    at: datetime
    zone: str | None

    def local(self, moment: datetime) -> datetime:
        """A UTC time, on the persona's own clock."""
        if self.zone is None or moment.utcoffset():
            return moment
        return in_zone(moment, ZoneInfo(self.zone))

    def past(self, moment: datetime) -> datetime:
        """The same, for something that had happened. It can't have done so after it was written down."""
        if moment - self.at > CLOCK_SKEW:
            moment = self.at.astimezone(moment.tzinfo)
        return self.local(moment)


def zone_named(name: str) -> ZoneInfo:
    known = _zone_names().get(name.strip().lower().replace(" ", "_"))
    if known is None:
        raise InvalidInputError(f'Unknown time zone "{name[:60]}". Give an IANA name, such as Asia/Shanghai or UTC.')
    return ZoneInfo(known)


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
