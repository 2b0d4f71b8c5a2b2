"""Hiding an event, and what was made from it, without erasing anything."""

from collections.abc import Collection
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append, lock_stream
from memory_platform.log.links import descendants
from memory_platform.schemas.bodies import types_where
from memory_platform.schemas.events import EventRetracted
from memory_platform.services.database import Connection


def retract(
    connection: Connection,
    persona: UUID,
    seqs: Collection[int],
    allowed_types: Collection[str],
    reason: str | None,
    *,
    actor: str | None = None,
) -> list[int]:
    """Returns the positions that are newly hidden."""
    with connection.transaction():
        lock_stream(connection, persona)
        targets = {}
        for event in read.require(connection, persona, seqs):
            if event.type not in allowed_types:
                raise InvalidInputError(
                    f"Event {event.seq} is a {event.type}. Only a message, reply, fact or thought can be retracted."
                )
            targets[event.uid] = event.seq
        standing_alone = types_where(lambda body: not body.FALLS_WITH_SOURCE)
        targets |= descendants(connection, persona, list(targets), except_types=standing_alone)
        query = "SELECT uid FROM unnest(%s::uuid[]) uid WHERE log.stands(%s, uid)"
        standing = sorted((targets[uid], uid) for (uid,) in connection.execute(query, [list(targets), persona]))
        append(
            connection,
            persona,
            [NewEvent(EventRetracted(seq=seq, reason=reason), sources=[uid]) for seq, uid in standing],
            actor=actor,
        )
    return [seq for seq, _ in standing]


def retracted_by(connection: Connection, persona: UUID, known_at: int) -> set[int]:
    """All that had been retracted at that position."""
    retractions = read.of_types(connection, persona, [EventRetracted.TYPE], known_at)
    return {retraction.seq for event in retractions if (retraction := event.body(EventRetracted))}


def retracted_among(connection: Connection, persona: UUID, seqs: Collection[int]) -> list[int]:
    rows = connection.execute(
        """
        SELECT e.seq FROM log.event e
        JOIN log.event r ON r.type = 'event.retracted' AND r.sources[1] = e.uid AND r.persona = e.persona
        WHERE e.persona = %s AND e.seq = ANY(%s::bigint[])
        ORDER BY e.seq
        """,
        [persona, list(seqs)],
    )
    return [seq for (seq,) in rows]
