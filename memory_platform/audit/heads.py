"""Signed heads, and epochs.

Heads live outside the database, because a chain alone can't show that its tail was cut. A new epoch starts with a
signed event that says which head a log has abandoned.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, NamedTuple
from uuid import UUID

from pydantic import Field, ValidationError

from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.records import Stream, read_secret, read_streams
from memory_platform.schemas.events import Body, LogRestored, Part
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store

FOLDER = "heads"
MAX_FILE_BYTES = 1_000_000

# Earlier heads stay as marks, which narrow down where a rewritten log departs.
_MOST_MARKS = 128


class DamagedHeadError(Exception):
    pass


class SignedHead(Part):
    format: Literal[1] = 1
    persona: UUID
    epoch: int
    signed_at: str
    # Positions with their hashes, rising. The last is the head.
    marks: tuple[tuple[int, str], ...] = Field(min_length=1)
    key_id: str = ""
    signature: str = ""

    @property
    def seq(self) -> int:
        return self.marks[-1][0]

    @property
    def hash(self) -> str:
        return self.marks[-1][1]

    def statement(self) -> bytes:
        marks = "".join(f"{seq} {mark}\n" for seq, mark in self.marks)
        return f"memory-platform head 1\n{self.persona}\n{self.epoch}\n{self.signed_at}\n{marks}".encode()

    def is_genuine(self, keys: TrustedKeys) -> bool:
        return keys.vouch_for(self.statement(), self.key_id, self.signature)


def sign_head(signer: Signer, stream: Stream, earlier: SignedHead | None) -> SignedHead:
    """If `earlier` is of the same epoch, it must be known to lie on this chain."""
    kept = earlier.marks if earlier and earlier.epoch == stream.epoch else ()
    marks = [mark for mark in kept if mark[0] < stream.head]
    if len(marks) >= _MOST_MARKS:
        # Drop the one whose neighbours are closest, for their age, so that old marks thin out but never vanish.
        crowded = min(
            range(1, len(marks) - 1),
            key=lambda at: (marks[at + 1][0] - marks[at - 1][0]) / (stream.head - marks[at][0]),
        )
        del marks[crowded]
    head = SignedHead(
        persona=stream.id,
        epoch=stream.epoch,
        signed_at=datetime.now(UTC).isoformat(timespec="seconds"),
        marks=(*marks, (stream.head, stream.hash.hex())),
    )
    key_id, signature = signer.sign(head.statement())
    return head.model_copy(update={"key_id": key_id, "signature": signature})


def restore_statement(persona: UUID, seq: int, restore: LogRestored) -> bytes:
    abandoned = f"{restore.abandoned_seq} {restore.abandoned_hash}"
    resumed = f"{seq - 1} {restore.resumed_hash}"
    return f"memory-platform restore 1\n{persona}\n{restore.epoch}\n{resumed}\n{abandoned}\n".encode()


def parse_head(content: bytes, persona: UUID) -> SignedHead:
    try:
        head = SignedHead.model_validate_json(content)
    except ValidationError:
        raise DamagedHeadError from None
    if head.persona != persona:
        raise DamagedHeadError
    return head


def file_name(persona: UUID) -> str:
    return f"{FOLDER}/{persona}.json"


def read_heads(store: Store, personas: Iterable[UUID]) -> tuple[dict[UUID, SignedHead], set[UUID]]:
    """The heads that there are, and the personas whose head cannot be read."""
    found, damaged = {}, set()
    for persona in personas:
        try:
            if head := read_head(store, persona):
                found[persona] = head
        except DamagedHeadError:
            damaged.add(persona)
    return found, damaged


def read_head(store: Store, persona: UUID) -> SignedHead | None:
    content = store.read(file_name(persona), MAX_FILE_BYTES)
    return None if content is None else parse_head(content, persona)


def write_head(store: Store, head: SignedHead) -> None:
    store.write(file_name(head.persona), head.model_dump_json().encode())


def signed_personas(store: Store) -> list[UUID]:
    personas = []
    for name in store.children(FOLDER):
        with suppress(ValueError):
            personas.append(UUID(name.removesuffix(".json")))
    return personas


class KnownExtent(NamedTuple):
    """How far a log is known to have come."""

    epoch: int
    seq: int
    hash: bytes

    @classmethod
    def by(cls, head: SignedHead) -> "KnownExtent":
        return cls(head.epoch, head.seq, bytes.fromhex(head.hash))


def start_epoch(
    connection: Connection, signer: Signer, persona: UUID, abandoned: KnownExtent, known: Collection[KnownExtent]
) -> int:
    """The new epoch is later than any that is `known`. Returns about how many events are lost."""
    # A persona that is gone stays as a closed stream, which tells why its events are gone.
    connection.execute("INSERT INTO log.stream (persona, secret) VALUES (%s, NULL) ON CONFLICT DO NOTHING", [persona])
    [stream] = read_streams(connection, persona)
    body = LogRestored(
        epoch=1 + max(stream.epoch, *(each.epoch for each in known)),
        abandoned_seq=abandoned.seq,
        abandoned_hash=abandoned.hash.hex(),
        resumed_hash=stream.hash.hex(),
        key_id="",
        signature="",
    )
    key_id, signature = signer.sign(restore_statement(persona, stream.head + 1, body))
    connection.execute("UPDATE log.stream SET epoch = %s WHERE persona = %s", [body.epoch, persona])
    append_even_if_closed(connection, persona, body.model_copy(update={"key_id": key_id, "signature": signature}))
    return max(0, abandoned.seq - stream.head)


def append_even_if_closed(connection: Connection, persona: UUID, body: Body) -> None:
    secret, update = read_secret(connection, persona), "UPDATE log.stream SET secret = %s WHERE persona = %s"
    connection.execute(update, [secret or b"open for one event", persona])
    append_one(connection, persona, NewEvent(body))
    connection.execute(update, [secret, persona])
