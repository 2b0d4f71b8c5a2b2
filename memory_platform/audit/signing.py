"""Signs the heads that have moved. It never signs a log that is damaged, and such a log holds up no other."""

import logging
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from uuid import UUID

import psycopg

from memory_platform.audit.alarms import alarmed_logs
from memory_platform.audit.heads import DamagedHeadError, SignedHead, read_head, sign_head, write_head
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.audit.ledger import DamagedEntryError, Ledger, read_latest_entries
from memory_platform.audit.verifying import LogFinding, examining, record_alarms
from memory_platform.log import read
from memory_platform.log.activity import LONG_AGO
from memory_platform.log.chain import GENESIS, event_hash
from memory_platform.log.mutex import take_turn
from memory_platform.log.records import Stream, read_records
from memory_platform.schemas.events import LogErased, PersonaCreated, PersonaDeleted, PersonaForked, TemplateCreated
from memory_platform.services.database import Connection, Database
from memory_platform.services.storage import Store

logger = logging.getLogger(__name__)

# The events that say something of the log itself, and so can't be taken at their word.
_CLAIMS = [body.TYPE for body in (LogErased, PersonaDeleted, PersonaCreated, PersonaForked, TemplateCreated)]

# An erasure is signed at once, so its entry is nearly always among these.
_LATEST_ENTRIES = 16


def sign_heads(
    database: Database,
    store: Store,
    signer: Signer,
    persona: UUID | None = None,
    most_events: int | None = None,
    since: datetime = LONG_AGO,
) -> None:
    """Every head that has moved since it was last signed, by at most so many events; or one persona's, moved or not.

    Streams that haven't been active `since` then are passed over.
    """
    with database.transaction() as connection:
        take_turn(connection, "signing")
        rows = connection.execute(
            """
            SELECT s.persona, s.name, s.head, s.hash, s.epoch FROM log.stream s
            LEFT JOIN projection.signed known USING (persona)
            WHERE s.active_at >= %s AND s.head > 0 AND coalesce(s.persona = %s, known.hash IS DISTINCT FROM s.hash)
            """,
            [since, persona],
        ).fetchall()
        if not rows:
            return
        signer.publish()
        tails, alarmed, in_doubt = TailCheck(connection, store), alarmed_logs(store), []
        for stream in (Stream(*row) for row in rows if row[0] not in alarmed):
            try:
                earlier = read_head(store, stream.id)
                if most_events and stream.head - (earlier.seq if earlier else 0) > most_events:
                    continue
                with connection.transaction():
                    is_sound = tails.follows_from(stream, earlier) and tails.claims_are_plain(stream.id, earlier)
            except (DamagedHeadError, DamagedEntryError, psycopg.DataError):
                in_doubt.append(stream.id)
                continue
            if is_sound:
                _sign(connection, store, signer, stream, earlier)
            else:
                in_doubt.append(stream.id)
        if in_doubt:
            with examining(database, store, in_doubt) as (_, findings):
                record_alarms(store, findings)
            _sign_if_sound(connection, store, signer, findings)


class TailCheck:
    """A quick look at what came after a log's signed head. Whatever it doubts needs a check of the whole log."""

    def __init__(self, connection: Connection, store: Store) -> None:
        self._connection = connection
        self._store = store

    def follows_from(self, stream: Stream, earlier: SignedHead | None) -> bool:
        """The hashes are computed here, so that a new signature proves the old one's events too."""
        seq, last = 0, GENESIS
        if earlier:
            if not earlier.is_genuine(self._keys) or earlier.epoch != stream.epoch:
                return False
            seq, last = earlier.seq, bytes.fromhex(earlier.hash)
        persona = stream.id.bytes
        for record in read_records(self._connection, stream.id, seq, stream.head):
            last = event_hash(last, persona, record)
        return seq <= stream.head and last == stream.hash

    def claims_are_plain(self, persona: UUID, earlier: SignedHead | None) -> bool:
        for event in read.of_types(self._connection, persona, _CLAIMS, after=earlier.seq if earlier else 0):
            if event.type == LogErased.TYPE:
                erased = self._ledger.erased_in(persona)
                is_plain = bool(event.saw) and all(uid.bytes in erased for uid in event.saw)
            elif event.type == PersonaDeleted.TYPE:
                is_plain = persona in self._ledger.deleted_personas
            else:
                is_plain = earlier is None
            if not is_plain:
                return False
        return True

    @cached_property
    def _keys(self) -> TrustedKeys:
        return TrustedKeys.published_in(self._store)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(read_latest_entries(self._store, _LATEST_ENTRIES))


def _sign_if_sound(connection: Connection, store: Store, signer: Signer, findings: Iterable[LogFinding]) -> None:
    for finding in findings:
        if finding.verdict.faults:
            logger.warning(
                "The log of %s is damaged, and is not signed. Run: memory-platform verify", finding.stream.id
            )
        else:
            _sign(connection, store, signer, finding.stream, finding.signed)


def _sign(connection: Connection, store: Store, signer: Signer, stream: Stream, earlier: SignedHead | None) -> None:
    if earlier is None or earlier.hash != stream.hash.hex():
        write_head(store, sign_head(signer, stream, earlier))
    connection.execute(
        "INSERT INTO projection.signed VALUES (%s, %s) ON CONFLICT (persona) DO UPDATE SET hash = excluded.hash",
        [stream.id, stream.hash],
    )
