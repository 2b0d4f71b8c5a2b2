"""Accepting a damaged log as it is, so that it is signed and backed up again.

The stream's row is put back to what its events say. The events themselves are never touched.
"""

from contextlib import suppress
from uuid import UUID

import psycopg

from memory_platform.audit import heads
from memory_platform.audit.chain_check import ChainCheck
from memory_platform.audit.heads import KnownExtent, append_even_if_closed, start_epoch
from memory_platform.audit.keys import Signer, TrustedKeys
from memory_platform.audit.ledger import LedgerEntry, sign_acknowledgement, write_entry
from memory_platform.audit.verifying import LogVerifier
from memory_platform.log.chain import GENESIS
from memory_platform.log.mutex import take_turn
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import read_every_record, read_streams
from memory_platform.projection.replay import rebuild_without
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.audit import DamageAcknowledged, Problem
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store


def mend_stream(connection: Connection, persona: UUID) -> None:
    """Afterwards the row exists, is locked, and can be appended to. A persona that was hidden can be named again."""
    connection.execute("INSERT INTO log.stream (persona, secret) VALUES (%s, NULL) ON CONFLICT DO NOTHING", [persona])
    connection.execute("SELECT FROM log.stream WHERE persona = %s FOR UPDATE", [persona])
    query = "SELECT seq, hash FROM log.event WHERE persona = %s AND seq > 0 ORDER BY seq DESC LIMIT 1"
    head, last = connection.execute(query, [persona]).fetchone() or (0, GENESIS)
    [stream] = read_streams(connection, persona)
    logged = ChainCheck(stream).run(read_every_record(connection, persona))
    connection.execute(
        "UPDATE log.stream SET head = %s, hash = %s, epoch = %s WHERE persona = %s",
        [head, last, logged.epoch(), persona],
    )
    if not logged.is_deleted and stream.name is None and stream.template_name is None:
        # The name may have been taken meanwhile.
        with suppress(psycopg.errors.UniqueViolation), connection.transaction():
            connection.execute(
                "UPDATE log.stream SET name = %s, template_name = %s, template = %s, template_user = %s "
                "WHERE persona = %s",
                [logged.name, logged.template_name, *logged.link, persona],
            )
    connection.execute(
        """
        UPDATE log.stream SET secret = DEFAULT
        WHERE persona = %s AND secret IS NULL AND (coalesce(name, template_name) IS NOT NULL OR %s)
        """,
        [persona, persona == SYSTEM],
    )


def acknowledge(
    runtime: Runtime, store: Store, signer: Signer, persona: UUID, problem: Problem, reason: str | None
) -> None:
    """It erases nothing, so a backup from before the damage can still bring back what was lost."""
    signer.publish()
    keys = TrustedKeys.published_in(store)
    with runtime.database.transaction() as connection:
        take_turn(connection, "erasing")
        take_turn(connection, "signing")
        mend_stream(connection, persona)
        [finding] = LogVerifier(store, keys, [persona]).findings(connection)
        departs = finding.verdict.departs()
        is_head_sound = finding.signed is not None and finding.signed.is_genuine(keys)
        if departs and finding.signed and is_head_sound:
            abandoned = KnownExtent.by(finding.signed)
            start_epoch(connection, signer, persona, abandoned, [abandoned])
        logged = DamageAcknowledged(seq=problem.seq, problem=problem.problem, reason=reason)
        append_even_if_closed(connection, persona, logged)
        if persona != SYSTEM:
            # The tables may still hold what the log has lost. An envelope that can't be folded shows in a replay.
            with suppress(psycopg.DataError), connection.transaction():
                rebuild_without(connection, runtime, persona, list(finding.check.erasure_check.bodiless.values()))
        [stream] = read_streams(connection, persona)
        # It names the new event's hash, so it counts for nothing unless this commits.
        write_entry(store, LedgerEntry(acknowledged=sign_acknowledgement(signer, stream, finding.verdict.faults)))
    if departs and not is_head_sound:
        heads.write_head(store, heads.sign_head(signer, stream, None))
