"""Which personas each queue should be told about. At most one message for each is under way."""

from collections.abc import Collection
from uuid import UUID

from memory_platform.services.database import Connection, one_row

# After this long a message counts as lost. One that was only slow is then repeated, which is harmless.
_LOST_AFTER_S = 30


def claim_due(
    connection: Connection, queue: str, among: Collection[UUID] | None = None, *, most: int | None = None
) -> list[UUID]:
    """The personas with news, or due for a repeat. Of several sweepers, only one gets each.

    `most` bounds the messages under way, and those who have waited longest go first.
    """
    if most is not None:
        under_way = "SELECT count(*) FROM projection.notice WHERE queue = %s AND queued AND repeat_at > now()"
        most = max(0, most - one_row(connection, under_way, [queue])[0])
    rows = connection.execute(
        """
        INSERT INTO projection.notice AS n
        SELECT persona, %(queue)s, head, true, now() + %(lost_s)s * interval '1 s' FROM (
            SELECT s.persona, s.head FROM log.stream s
            LEFT JOIN projection.notice known ON (known.persona, known.queue) = (s.persona, %(queue)s)
            WHERE s.name IS NOT NULL AND (%(among)s::uuid[] IS NULL OR s.persona = ANY(%(among)s))
                AND (known.seq IS NULL OR (known.seq <> s.head AND NOT known.queued) OR known.repeat_at <= now())
            ORDER BY least(known.repeat_at, CASE WHEN known.seq IS DISTINCT FROM s.head THEN s.recorded_at END)
            LIMIT %(most)s
        ) due
        ORDER BY persona
        ON CONFLICT (persona, queue) DO UPDATE SET seq = excluded.seq, queued = true, repeat_at = excluded.repeat_at
        WHERE (n.seq <> excluded.seq AND NOT n.queued) OR n.repeat_at <= now()
        RETURNING persona
        """,
        {"queue": queue, "lost_s": _LOST_AFTER_S, "among": None if among is None else list(among), "most": most},
    )
    return [persona for (persona,) in rows]


def settle(connection: Connection, queue: str, persona: UUID, repeat_in_s: float | None) -> None:
    """The message is dealt with. With None, only news brings another."""
    connection.execute(
        """
        UPDATE projection.notice SET queued = false, repeat_at = now() + %s::float8 * interval '1 s'
        WHERE persona = %s AND queue = %s
        """,
        [repeat_in_s, persona, queue],
    )


def extend(connection: Connection, queue: str, persona: UUID) -> None:
    """The message is being handed on, and is not lost."""
    connection.execute(
        "UPDATE projection.notice SET repeat_at = now() + %s * interval '1 s' WHERE persona = %s AND queue = %s",
        [_LOST_AFTER_S, persona, queue],
    )


def reopen_lagging(connection: Connection, queue: str) -> None:
    """Finds lag that no new event explains: a new projector, a new version, another embedder."""
    connection.execute(
        """
        UPDATE projection.notice SET repeat_at = now()
        WHERE (persona, queue) IN (
            SELECT persona, queue FROM projection.notice
            WHERE queue = %s AND repeat_at IS NULL
                AND persona IN (SELECT persona FROM projection.progress WHERE seq < head AND NOT halted)
            FOR UPDATE SKIP LOCKED
        )
        """,
        [queue],
    )
