"""Putting a stream's row back to what its events say. The events themselves are never touched."""

from contextlib import suppress
from uuid import UUID

import psycopg

from memory_platform.audit.chain_check import ChainCheck
from memory_platform.log.chain import GENESIS
from memory_platform.log.personas import SYSTEM
from memory_platform.log.records import read_every_record, read_streams
from memory_platform.services.database import Connection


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
