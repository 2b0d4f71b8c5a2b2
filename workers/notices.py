"""When each queue should next be told of each persona. At most one message for each is under way."""

from collections.abc import Collection, Mapping
from datetime import datetime
from uuid import UUID

from memory_platform.services.database import Connection

# After this long a message counts as lost. One that was only slow is then repeated, which is harmless.
_LOST_AFTER_S = 30
_THAT = "persona = %(persona)s AND queue = %(queue)s"


def with_news(connection: Connection, queue: str, since: datetime) -> dict[UUID, float]:
    """Of the streams that were active since then, those with events that no message is due or under way for.

    Each comes with the seconds since its last event.
    """
    rows = connection.execute(
        """
        SELECT persona, date_part('epoch', now() - greatest(recorded_at, active_at)) FROM log.stream s
        WHERE active_at >= %s AND name IS NOT NULL AND (
            SELECT n.seq = s.head OR n.queued OR n.repeat_at <= now() FROM projection.notice n
            WHERE (n.persona, n.queue) = (s.persona, %s)
        ) IS NOT TRUE
        """,
        [since, queue],
        binary=True,
    )
    return dict(rows.fetchall())


def note_news(connection: Connection, queue: str, personas: Collection[UUID]) -> None:
    """They are due from their last event on, so that the oldest news goes first."""
    connection.execute(
        """
        INSERT INTO projection.notice AS n (persona, queue, seq, queued, repeat_at)
        SELECT persona, %s, 0, false, least(recorded_at, now()) FROM log.stream WHERE persona = ANY(%s) ORDER BY persona
        ON CONFLICT (persona, queue) DO UPDATE SET repeat_at = least(n.repeat_at, excluded.repeat_at) WHERE NOT n.queued
        """,
        [queue, list(personas)],
    )


def wake(connection: Connection, waits_s: Mapping[tuple[UUID, str], float]) -> None:
    """Each persona is due at that queue within so many seconds, even if a message is under way now."""
    connection.execute(
        """
        INSERT INTO projection.notice AS n (persona, queue, seq, queued, repeat_at)
        SELECT persona, queue, 0, false, now() + wait_s * interval '1 s'
        FROM unnest(%s::uuid[], %s::text[], %s::float8[]) wanted (persona, queue, wait_s) ORDER BY persona, queue
        ON CONFLICT (persona, queue) DO UPDATE
        SET repeat_at = CASE WHEN n.queued THEN n.repeat_at ELSE excluded.repeat_at END,
            again_at = CASE WHEN n.queued THEN least(n.again_at, excluded.repeat_at) END
        WHERE n.queued OR n.repeat_at IS NULL OR n.repeat_at > excluded.repeat_at
        """,
        [[persona for persona, _ in waits_s], [queue for _, queue in waits_s], [*map(float, waits_s.values())]],
    )


def due_queues(connection: Connection) -> list[str]:
    query = "SELECT DISTINCT queue FROM projection.notice WHERE repeat_at <= now()"
    return [queue for (queue,) in connection.execute(query)]


def claim_due(connection: Connection, queue: str, *, most: int) -> list[UUID]:
    """Of several sweepers, only one gets each. `most` bounds the messages under way. The longest due go first."""
    rows = connection.execute(
        """
        WITH due AS MATERIALIZED (
            SELECT persona, (SELECT name IS NOT NULL FROM log.stream s WHERE s.persona = n.persona) IS TRUE AS lives
            FROM projection.notice n WHERE queue = %(queue)s AND repeat_at <= now()
            ORDER BY repeat_at
            LIMIT greatest(0, %(most)s - (
                SELECT count(*) FROM projection.notice WHERE queue = %(queue)s AND queued AND repeat_at > now()
            ))
            FOR UPDATE SKIP LOCKED
        )
        UPDATE projection.notice n
        SET queued = lives, again_at = NULL, repeat_at = CASE WHEN lives THEN now() + %(lost_s)s * interval '1 s' END
        FROM due WHERE (n.persona, n.queue) = (due.persona, %(queue)s)
        RETURNING n.persona, lives
        """,
        {"queue": queue, "lost_s": _LOST_AFTER_S, "most": most},
    )
    return [persona for persona, lives in rows if lives]


def settle(
    connection: Connection, queue: str, persona: UUID, repeat_in_s: float | None, through: int | None = None
) -> None:
    """The message is dealt with, `through` that event or else the head. With no repeat, only news brings another."""
    connection.execute(
        f"""
        UPDATE projection.notice
        SET queued = false, again_at = NULL, repeat_at = least(again_at, now() + %(wait_s)s::float8 * interval '1 s'),
            seq = coalesce(%(through)s::bigint, (SELECT head FROM log.stream WHERE persona = %(persona)s), 0)
        WHERE {_THAT}
        """,
        {"wait_s": repeat_in_s, "through": through, "persona": persona, "queue": queue},
    )


def pass_over(connection: Connection, queue: str, persona: UUID, through: int) -> None:
    """The events up to there are no news to that queue."""
    connection.execute(
        f"UPDATE projection.notice SET seq = %(through)s WHERE {_THAT} AND seq < %(through)s",
        {"through": through, "persona": persona, "queue": queue},
    )


def extend(connection: Connection, queue: str, persona: UUID) -> None:
    """The message is being handed on, and is not lost."""
    connection.execute(
        f"UPDATE projection.notice SET repeat_at = now() + %(lost_s)s * interval '1 s', again_at = NULL WHERE {_THAT}",
        {"lost_s": _LOST_AFTER_S, "persona": persona, "queue": queue},
    )


def count_news(connection: Connection, queue: str, persona: UUID) -> int:
    """The events since the last message was settled."""
    query = f"""
        SELECT head - coalesce((SELECT seq FROM projection.notice WHERE {_THAT}), 0) FROM log.stream
        WHERE persona = %(persona)s
    """
    row = connection.execute(query, {"persona": persona, "queue": queue}).fetchone()
    return int(row[0]) if row else 0
