"""Which engine worker ticks which persona. A lease lasts for as long as its engine shows life."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.log.activity import LONG_AGO
from memory_platform.log.mutex import take_turn
from memory_platform.services.database import Connection, one_row

# After this long a silent engine counts as dead, and the others take its personas.
SILENCE_S = 10

_ALIVE = f"seen_at > now() - interval '{SILENCE_S} s'"
_CAME_OR_WENT = """
    SELECT FROM log.stream s
    WHERE active_at >= %s
        AND (name IS NULL) = ((SELECT true FROM projection.lease l WHERE l.persona = s.persona) IS TRUE)
    ORDER BY active_at LIMIT 1
"""


# Each engine, with the number of its leases.
Shares = dict[UUID, int]


class HeldLeases(NamedTuple):
    now: datetime
    # Each persona's head and epoch, which show whether it has news.
    positions: dict[UUID, tuple[int, int]]
    # The seconds since its last event.
    calm_s: dict[UUID, float]


def renew(
    connection: Connection, engine: UUID, known: Shares | None = None, since: datetime = LONG_AGO
) -> Shares | None:
    """Show life, and take or give up personas until this engine has its even share.

    Returns the shares, or None if they are as `known` and no persona has come or gone `since` then.
    """
    with connection.transaction():
        # A process that is frozen in here must not hold the others up for ever.
        connection.execute(
            f"SET LOCAL synchronous_commit = off; SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_S} s'"
        )
        take_turn(connection, "leasing")
        connection.execute(
            "INSERT INTO projection.engine VALUES (%s, now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()", [engine]
        )
        connection.execute(f"DELETE FROM projection.engine WHERE NOT ({_ALIVE})")
        shares: Shares = dict(connection.execute("SELECT id, leases FROM projection.engine").fetchall())
        if shares == known and not connection.execute(_CAME_OR_WENT, [since]).rowcount:
            return None
        shares[engine] = _take_share(connection, engine, len(shares))
        connection.execute("UPDATE projection.engine SET leases = %s WHERE id = %s", [shares[engine], engine])
    return shares


def _take_share(connection: Connection, engine: UUID, engines: int) -> int:
    """Returns how many it then holds."""
    connection.execute(
        "DELETE FROM projection.lease WHERE persona IN (SELECT persona FROM log.stream WHERE name IS NULL)"
    )
    personas, leased, own = one_row(
        connection,
        """
        SELECT (SELECT count(name) FROM log.stream), count(*), count(*) FILTER (WHERE engine = %s)
        FROM projection.lease
        """,
        [engine],
    )
    wanted = -(-personas // engines) - own
    if wanted < 0:
        own -= connection.execute(
            """
            DELETE FROM projection.lease
            WHERE persona IN (SELECT persona FROM projection.lease WHERE engine = %s LIMIT %s)
            """,
            [engine, -wanted],
        ).rowcount
    elif wanted and leased < personas:
        own += connection.execute(
            """
            INSERT INTO projection.lease SELECT persona, %s FROM log.stream s
            WHERE name IS NOT NULL AND NOT EXISTS (SELECT FROM projection.lease l WHERE l.persona = s.persona)
            LIMIT %s
            """,
            [engine, wanted],
        ).rowcount
    return int(own)


def release(connection: Connection, engine: UUID) -> None:
    connection.execute("DELETE FROM projection.engine WHERE id = %s", [engine])


def held_by(connection: Connection, engine: UUID, since: datetime = LONG_AGO) -> HeldLeases:
    """Those that were active since then. The time is the database's, so that hosts agree on the tick."""
    rows = connection.execute(
        """
        SELECT persona, head, epoch, greatest(recorded_at, active_at) FROM log.stream s
        WHERE active_at >= %s AND (SELECT engine FROM projection.lease l WHERE l.persona = s.persona) = %s
        """,
        [since, engine],
        binary=True,
    ).fetchall()
    [now] = one_row(connection, "SELECT now()")
    positions = {persona: (head, epoch) for persona, head, epoch, _ in rows}
    return HeldLeases(now, positions, {persona: (now - at).total_seconds() for persona, _, _, at in rows})


def holds(connection: Connection, engine: UUID, persona: UUID) -> bool:
    query = "SELECT FROM projection.lease WHERE persona = %s AND engine = %s"
    return bool(connection.execute(query, [persona, engine]).rowcount)


def running_time(connection: Connection) -> datetime | None:
    """None unless some engine is alive."""
    row = connection.execute(f"SELECT now() FROM projection.engine WHERE {_ALIVE} LIMIT 1").fetchone()
    return row[0] if row else None


def live_engines(connection: Connection) -> int:
    return connection.execute(f"SELECT FROM projection.engine WHERE {_ALIVE}").rowcount
