"""The day's background calls to the language model (UTC), for each persona and for the whole installation."""

from uuid import UUID

from memory_platform.log.personas import SYSTEM
from memory_platform.services.database import Connection, one_row

_TODAY = "(now() AT TIME ZONE 'UTC')::date"


def pay(connection: Connection, persona: UUID, most: int) -> bool:
    """For one call, unless the day has had that many. The installation's count is kept under SYSTEM."""
    paid = connection.execute(
        f"""
        INSERT INTO projection.spending AS s SELECT %(persona)s, {_TODAY}, 1 WHERE %(most)s > 0
        ON CONFLICT (persona) DO UPDATE
        SET calls = CASE WHEN s.day = excluded.day THEN s.calls + 1 ELSE 1 END, day = excluded.day
        WHERE s.day <> excluded.day OR s.calls < %(most)s
        """,
        {"persona": persona, "most": most},
    )
    return bool(paid.rowcount)


def refund(connection: Connection, persona: UUID) -> None:
    for payer in (persona, SYSTEM):
        connection.execute("UPDATE projection.spending SET calls = calls - 1 WHERE persona = %s", [payer])


def spent(connection: Connection, persona: UUID = SYSTEM) -> int:
    query = f"SELECT coalesce(max(calls), 0) FROM projection.spending WHERE persona = %s AND day = {_TODAY}"
    return int(one_row(connection, query, [persona])[0])
