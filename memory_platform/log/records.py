"""Whole logs out of the database and into it, with their hashes as they are."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from memory_platform.log.chain import EventRecord, split_uids
from memory_platform.log.read import LAST_SEQ
from memory_platform.services.database import Connection

_PAGE_EVENTS = 8_192
_WRITE_EVENTS = 2_000
_WRITE_BYTES = 8_000_000
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A binary COPY carries no types, so uuids and text can be taken as their bytes.
_READ = """
    COPY (
        SELECT seq, uid, type, {at}, {recorded_at}, actor, {sources}, {saw}, key, commitment, hash, salt, body
        FROM audit.chain WHERE id = %s AND seq > %s AND seq <= %s ORDER BY seq
    ) TO STDOUT (FORMAT binary)
""".format(
    # Only tampering can make a time infinite; it is then read as a wrong one.
    **{
        name: f"CASE WHEN isfinite({name}) THEN (extract(epoch FROM {name}) * 1000000)::bigint ELSE 0 END"
        for name in ("at", "recorded_at")
    },
    **{name: f"decode(replace(array_to_string({name}, '', '00'), '-', ''), 'hex')" for name in ("sources", "saw")},
)
_READ_TYPES = ["int8", "bytea", "bytea", "int8", "int8", *["bytea"] * 8]
_EVENT_TYPES = ["uuid", "int8", "bytea", "timestamptz", "timestamptz", "bytea", "bytea", "uuid[]", "uuid[]"]


class Stream(NamedTuple):
    id: UUID
    name: str | None
    head: int
    hash: bytes
    epoch: int
    # A template has this in place of a name.
    template_name: str | None = None
    template: UUID | None = None
    template_user: str | None = None


def read_streams(connection: Connection, persona: UUID | None = None) -> list[Stream]:
    rows = connection.execute(
        f"SELECT {', '.join(Stream._fields)} FROM audit.streams WHERE %(id)s::uuid IS NULL OR id = %(id)s "
        "ORDER BY name, id",
        {"id": persona},
    )
    return [Stream(*row) for row in rows]


def read_secret(connection: Connection, persona: UUID) -> bytes | None:
    row = connection.execute("SELECT secret FROM log.stream WHERE persona = %s", [persona]).fetchone()
    return row[0] if row else None


def hash_at(connection: Connection, persona: UUID, seq: int) -> bytes | None:
    row = connection.execute("SELECT hash FROM log.event WHERE persona = %s AND seq = %s", [persona, seq]).fetchone()
    return row[0] if row else None


def read_records(connection: Connection, persona: UUID, after: int, through: int) -> Iterator[EventRecord]:
    """The connection is busy while this runs."""
    while after < through:
        yield from _page(connection, persona, after, min(through, after + _PAGE_EVENTS))
        after += _PAGE_EVENTS


def read_every_record(connection: Connection, persona: UUID) -> Iterator[EventRecord]:
    """Trusts no head: whatever rows there are, even at positions that shouldn't exist."""
    after, through = -LAST_SEQ, _PAGE_EVENTS
    while connection.execute("SELECT FROM audit.chain WHERE id = %s AND seq = %s", [persona, through]).rowcount:
        yield from _page(connection, persona, after, through)
        after, through = through, through + _PAGE_EVENTS
    yield from _page(connection, persona, after, LAST_SEQ)


def write_records(connection: Connection, persona: UUID, records: Iterable[EventRecord]) -> None:
    """Add events that are already chained, and move the stream's head. The caller holds the stream."""
    batch: list[EventRecord] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.body or b"") + len(record.sources) + len(record.saw)
        if len(batch) == _WRITE_EVENTS or size >= _WRITE_BYTES:
            _write_batch(connection, persona, batch)
            batch, size = [], 0
    if batch:
        _write_batch(connection, persona, batch)


def moment_of(microseconds: int) -> datetime:
    return _UNIX_EPOCH + timedelta(microseconds=microseconds)


def _page(connection: Connection, persona: UUID, after: int, through: int) -> Iterator[EventRecord]:
    with connection.cursor().copy(_READ, [persona, after, through]) as copy:
        copy.set_types(_READ_TYPES)
        yield from map(EventRecord._make, copy.rows())


def _write_batch(connection: Connection, persona: UUID, records: list[EventRecord]) -> None:
    columns = "persona, seq, uid, at, recorded_at, type, actor, sources, saw, key, commitment, hash"
    with connection.cursor().copy(f"COPY log.event ({columns}) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types([*_EVENT_TYPES, "bytea", "bytea", "bytea"])
        for each in records:
            times = moment_of(each.at_us), moment_of(each.recorded_us)
            links = ([UUID(bytes=uid) for uid in split_uids(joined)] for joined in (each.sources, each.saw))
            copy.write_row(
                [
                    persona,
                    each.seq,
                    each.uid,
                    *times,
                    each.type,
                    each.actor,
                    *links,
                    each.key,
                    each.commitment,
                    each.hash,
                ]
            )
    with connection.cursor().copy("COPY log.body (persona, seq, salt, body) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["uuid", "int8", "bytea", "bytea"])
        for each in records:
            if each.body is not None:
                copy.write_row([persona, each.seq, each.salt, each.body])
    last = records[-1]
    connection.execute(
        "UPDATE log.stream SET head = %s, hash = %s, recorded_at = %s WHERE persona = %s",
        [last.seq, last.hash, moment_of(last.recorded_us), persona],
    )
