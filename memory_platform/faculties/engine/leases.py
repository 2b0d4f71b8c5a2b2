"""Which engine worker ticks which persona. A lease lasts for as long as its engine shows life."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.log.mutex import take_turn
from memory_platform.services.database import Connection, one_row

# After this long a silent engine counts as dead, and the others take its personas.
SILENCE_S = 10

_ALIVE = f"seen_at > now() - interval '{SILENCE_S} s'"


class HeldLeases(NamedTuple):
    now: datetime
    # Each persona's head and epoch, which show whether it has news.
    positions: dict[UUID, tuple[int, int]]


def renew(connection: Connection, engine: UUID) -> None:
    """Show life, and take or give up personas until this engine has its even share."""
    with connection.transaction():
        connection.execute("SET LOCAL synchronous_commit = off")
        # A process that is frozen in here must not hold the others up for ever.
        connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_S} s'")
        take_turn(connection, "leasing")
        connection.execute(
            "INSERT INTO projection.engine VALUES (%s, now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()", [engine]
        )
        connection.execute(f"DELETE FROM projection.engine WHERE NOT ({_ALIVE})")
        connection.execute(
            "DELETE FROM projection.lease WHERE persona IN (SELECT persona FROM log.stream WHERE name IS NULL)"
        )
        personas, engines, leased, own = one_row(
            connection,
            """
            SELECT (SELECT count(name) FROM log.stream), (SELECT count(*) FROM projection.engine),
                count(*), count(*) FILTER (WHERE engine = %s)
            FROM projection.lease
            """,
            [engine],
        )
        wanted = -(-personas // engines) - own
        if wanted < 0:
            connection.execute(
                """
                DELETE FROM projection.lease
                WHERE persona IN (SELECT persona FROM projection.lease WHERE engine = %s LIMIT %s)
                """,
                [engine, -wanted],
            )
        elif wanted and leased < personas:
            connection.execute(
                """
                INSERT INTO projection.lease SELECT persona, %s FROM log.stream s
                WHERE name IS NOT NULL AND NOT EXISTS (SELECT FROM projection.lease l WHERE l.persona = s.persona)
                LIMIT %s
                """,
                [engine, wanted],
            )


def release(connection: Connection, engine: UUID) -> None:
    connection.execute("DELETE FROM projection.engine WHERE id = %s", [engine])


def held_by(connection: Connection, engine: UUID) -> HeldLeases:
    """The time is the database's, so that hosts with different clocks agree on the tick."""
    rows = connection.execute(
        "SELECT persona, head, epoch FROM projection.lease JOIN log.stream USING (persona) WHERE engine = %s",
        [engine],
        binary=True,
    )
    return HeldLeases(one_row(connection, "SELECT now()")[0], {persona: (head, epoch) for persona, head, epoch in rows})


def holds(connection: Connection, engine: UUID, persona: UUID) -> bool:
    query = "SELECT FROM projection.lease WHERE persona = %s AND engine = %s"
    return bool(connection.execute(query, [persona, engine]).rowcount)


def running_time(connection: Connection) -> datetime | None:
    """None unless some engine is alive."""
    row = connection.execute(f"SELECT now() FROM projection.engine WHERE {_ALIVE} LIMIT 1").fetchone()
    return row[0] if row else None


def live_engines(connection: Connection) -> int:
    return connection.execute(f"SELECT FROM projection.engine WHERE {_ALIVE}").rowcount
