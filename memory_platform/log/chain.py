"""The hash chain, computed without the database. docs/log-format.md publishes the same input."""

import struct
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

GENESIS = bytes(32)
UID_BYTES = 16

_SALT_BYTES = 16
_FIXED = struct.Struct(">q16sqq32s").pack
_SIZE = struct.Struct(">I").pack


class EventRecord(NamedTuple):
    """An event with every field as it is hashed. Times are microseconds since 1970, and links are uids end to end."""

    seq: int
    uid: bytes
    type: bytes
    at_us: int
    recorded_us: int
    actor: bytes
    sources: bytes
    saw: bytes
    key: bytes | None
    commitment: bytes
    hash: bytes
    salt: bytes | None
    body: bytes | None


def event_hash(previous: bytes, persona: bytes, record: EventRecord) -> bytes:
    seq, uid, kind, at_us, recorded_us, actor, sources, saw, key, commitment = record[:10]
    key = key or b""
    parts = (
        previous,
        persona,
        _FIXED(seq, uid, at_us, recorded_us, commitment),
        *(_SIZE(len(kind)), kind, _SIZE(len(actor)), actor),
        *(_SIZE(len(sources)), sources, _SIZE(len(saw)), saw, _SIZE(len(key)), key),
    )
    return sha256(b"".join(parts)).digest()


def body_is_intact(record: EventRecord) -> bool:
    """An erased body counts. The salt's length is checked, or the start of a body could be moved into it."""
    if record.body is None:
        return len(record.commitment) == len(GENESIS)
    salt = record.salt or b""
    return len(salt) == _SALT_BYTES and sha256(salt + record.body).digest() == record.commitment


def rechained(records: Iterable[EventRecord], persona: UUID) -> Iterator[EventRecord]:
    """The same events as another persona's log."""
    previous = GENESIS
    for record in records:
        previous = event_hash(previous, persona.bytes, record)
        yield record._replace(hash=previous)


def split_uids(links: bytes) -> list[bytes]:
    return [links[start : start + UID_BYTES] for start in range(0, len(links), UID_BYTES)]
