"""Events as JSON Lines, the form that packs and backups share. docs/log-format.md describes it."""

import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TypeVar
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.log.chain import EventRecord, split_uids
from memory_platform.log.records import moment_of

MAX_LINE_BYTES = 32 * 1024**2

Row = TypeVar("Row")


class DamagedError(InvalidInputError):
    """A pack or backup is not as it was written."""


@contextmanager
def copying(rows: Iterator[Row]) -> Iterator[Iterator[Row]]:
    """Rows from a COPY. One that is left half read keeps its connection, and the rollback would wait for ever."""
    try:
        yield rows
    finally:
        if isinstance(rows, Generator):
            rows.close()


def as_lines(records: Iterable[EventRecord]) -> Iterator[bytes]:
    for each in records:
        fields = {
            "seq": each.seq,
            "uid": str(UUID(bytes=each.uid)),
            "type": each.type.decode(),
            "at_us": each.at_us,
            "recorded_us": each.recorded_us,
            "actor": each.actor.decode(),
            "sources": [str(UUID(bytes=uid)) for uid in split_uids(each.sources)],
            "saw": [str(UUID(bytes=uid)) for uid in split_uids(each.saw)],
            "key": each.key and each.key.hex(),
            "commitment": each.commitment.hex(),
            "hash": each.hash.hex(),
            "salt": each.salt and each.salt.hex(),
            "body": None if each.body is None else each.body.decode(),
        }
        yield json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def from_lines(file: IO[bytes]) -> Iterator[EventRecord]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), start=1):
        try:
            yield _record(json.loads(line))
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
            raise DamagedError(f"line {number} of its events cannot be read") from None


def _record(fields: dict[str, object]) -> EventRecord:
    def text(name: str) -> str:
        value = fields[name]
        if not isinstance(value, str) or "\x00" in value:
            raise TypeError
        return value

    def number(name: str) -> int:
        value = fields[name]
        if not isinstance(value, int):
            raise TypeError
        moment_of(value)
        return value

    def uids(name: str) -> bytes:
        value = fields[name]
        if not isinstance(value, list):
            raise TypeError
        return b"".join(UUID(uid).bytes for uid in value)

    is_erased = fields["body"] is None
    return EventRecord(
        seq=number("seq"),
        uid=UUID(text("uid")).bytes,
        type=text("type").encode(),
        at_us=number("at_us"),
        recorded_us=number("recorded_us"),
        actor=text("actor").encode(),
        sources=uids("sources"),
        saw=uids("saw"),
        key=None if fields["key"] is None else bytes.fromhex(text("key")),
        commitment=bytes.fromhex(text("commitment")),
        hash=bytes.fromhex(text("hash")),
        salt=None if is_erased else bytes.fromhex(text("salt")),
        body=None if is_erased else text("body").encode(),
    )
