"""What thought has cost today and in the last minute, and who has the persona's one call at a time."""

from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.thoughts.driver import within_window
from memory_platform.services.database import Connection, one_row

# A call that takes longer counts as lost with its process.
_LONGEST_CALL_S = 300
_TODAY = "(now() AT TIME ZONE 'UTC')::date"


class Spent(NamedTuple):
    # By the database's clock, which all workers share.
    now_s: float
    today: int
    recent_s: list[float]
    is_busy: bool


def read_spent(connection: Connection, persona: UUID) -> Spent:
    now_s, today, recent_s, is_busy = one_row(
        connection,
        f"""
        SELECT date_part('epoch', now()), CASE WHEN day = {_TODAY} THEN calls ELSE 0 END, recent, busy_until > now()
        FROM (SELECT) always LEFT JOIN projection.driver ON persona = %s
        """,
        [persona],
    )
    return Spent(now_s, today, within_window(recent_s or [], now_s), bool(is_busy))


def begin_call(connection: Connection, persona: UUID, spent: Spent) -> bool:
    """Pays beforehand. Returns False if anyone has begun a call since `spent` was read."""
    paid = connection.execute(
        f"""
        INSERT INTO projection.driver AS d VALUES (%s, {_TODAY}, %s, %s, now() + %s * interval '1 s')
        ON CONFLICT (persona) DO UPDATE
        SET (day, calls, recent, busy_until) = (excluded.day, excluded.calls, excluded.recent, excluded.busy_until)
        WHERE d.busy_until <= to_timestamp(%s)
        """,
        [persona, spent.today + 1, [*spent.recent_s, spent.now_s], _LONGEST_CALL_S, spent.now_s],
    )
    return bool(paid.rowcount)


def end_call(connection: Connection, persona: UUID) -> None:
    connection.execute("UPDATE projection.driver SET busy_until = now() WHERE persona = %s", [persona])
