"""Starting a new epoch: a signed event that says which head a log has abandoned."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from memory_platform.audit.heads import SignedHead, restore_statement
from memory_platform.audit.keys import Signer
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.records import read_secret, read_streams
from memory_platform.schemas.events import Body, LogRestored
from memory_platform.services.database import Connection


class Reached(NamedTuple):
    """How far a log is known to have come."""

    epoch: int
    seq: int
    hash: bytes

    @classmethod
    def by(cls, head: SignedHead) -> "Reached":
        return cls(head.epoch, head.seq, bytes.fromhex(head.hash))


def start_epoch(
    connection: Connection, signer: Signer, persona: UUID, abandoned: Reached, known: Collection[Reached]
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
