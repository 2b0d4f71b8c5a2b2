"""Signs the heads that have moved. It never signs a log that departs from what was signed before."""

import logging
from uuid import UUID

from memory_platform.audit.heads import (
    DamagedHeadError,
    SignedHead,
    read_head,
    restore_statement,
    sign_head,
    write_head,
)
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.log import read
from memory_platform.log.chain import GENESIS, event_hash
from memory_platform.log.mutex import take_turn
from memory_platform.log.records import Stream, hash_at, read_records
from memory_platform.schemas.events import LogRestored
from memory_platform.services.database import Connection, Database
from memory_platform.services.storage import Store

logger = logging.getLogger(__name__)


def sign_heads(database: Database, store: Store, signer: Signer, persona: UUID | None = None) -> None:
    """Every head that has moved since it was last signed; or one persona's, moved or not."""
    with database.transaction() as connection:
        take_turn(connection, "signing")
        rows = connection.execute(
            """
            SELECT s.persona, s.name, s.head, s.hash, s.epoch FROM log.stream s
            LEFT JOIN projection.signed known USING (persona)
            WHERE s.head > 0 AND coalesce(s.persona = %s, known.hash IS DISTINCT FROM s.hash)
            """,
            [persona],
        ).fetchall()
        if not rows:
            return
        signer.publish()
        keys = TrustedKeys.published_in(store)
        for stream in (Stream(*row) for row in rows):
            if _sign(connection, store, signer, keys, stream):
                connection.execute(
                    "INSERT INTO projection.signed VALUES (%s, %s) "
                    "ON CONFLICT (persona) DO UPDATE SET hash = excluded.hash",
                    [stream.id, stream.hash],
                )
            else:
                logger.warning("The log of %s departs from its signed head. Run: memory-platform verify", stream.id)


def _sign(connection: Connection, store: Store, signer: Signer, keys: TrustedKeys, stream: Stream) -> bool:
    try:
        earlier = read_head(store, stream.id)
    except DamagedHeadError:
        return False
    start = (0, GENESIS) if earlier is None else _last_trusted(connection, keys, stream, earlier)
    if start is None or not _leads_to_head(connection, stream, *start):
        return False
    if earlier is None or earlier.hash != stream.hash.hex():
        write_head(store, sign_head(signer, stream, earlier))
    return True


def _last_trusted(
    connection: Connection, keys: TrustedKeys, stream: Stream, earlier: SignedHead
) -> tuple[int, bytes] | None:
    if not earlier.is_genuine(keys) or earlier.epoch > stream.epoch:
        return None
    if hash_at(connection, stream.id, earlier.seq) == (signed := bytes.fromhex(earlier.hash)):
        return earlier.seq, signed
    for event in read.of_types(connection, stream.id, [LogRestored.TYPE]):
        restore = event.body(LogRestored)
        if restore and restore.epoch == stream.epoch > earlier.epoch:
            statement = restore_statement(stream.id, event.seq, restore)
            if keys.vouch_for(statement, restore.key_id, restore.signature):
                return event.seq - 1, bytes.fromhex(restore.resumed_hash)
    return None


def _leads_to_head(connection: Connection, stream: Stream, seq: int, last: bytes) -> bool:
    """The hashes are computed here, so that a new signature proves the old one's events too."""
    persona = stream.id.bytes
    for record in read_records(connection, stream.id, seq, stream.head):
        last = event_hash(last, persona, record)
    return seq <= stream.head and last == stream.hash
