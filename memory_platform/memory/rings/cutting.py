"""The deriver that cuts new messages into scenes."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.rings.scenes import Arrival, Stretch, cut
from memory_platform.schemas.events import MessagePerceived, ReplyGenerated, ReplyKept
from memory_platform.schemas.rings import SceneCut, ScenesCut
from memory_platform.services.database import Connection, one_row

# Many at once, because messages that come out of order are sorted only within one batch.
_BATCH_MESSAGES = 20_000

_NEARBY = """
    SELECT s.number, m.conversation, s.started_at, s.ended_at, s.messages
    FROM projection.scene s, LATERAL (
        SELECT (SELECT conversation FROM projection.message m WHERE (m.persona, m.seq) = (p.persona, p.seq))
        FROM projection.scene_message p
        WHERE p.scene = s.number AND p.persona = s.persona
        ORDER BY 1 NULLS LAST LIMIT 1
    ) m
    WHERE s.persona = %s AND s.ended_at > %s AND s.started_at < %s AND m.conversation IS NOT NULL
"""


def cut_scenes(connection: Connection, persona: UUID) -> list[NewEvent]:
    query = "SELECT cut_through, latest_message FROM projection.ring_cursor WHERE persona = %s"
    through, latest = one_row(connection, query, [persona])
    arrivals: list[Arrival] = []
    while through < latest and len(arrivals) < _BATCH_MESSAGES:
        events, through = read.read_batch(connection, persona, through, latest, [MessagePerceived.TYPE, ReplyKept.TYPE])
        arrivals += _arrivals(connection, persona, events)
    settings = read_settings(connection, persona)
    quiet = timedelta(minutes=settings.scene_quiet_minutes)
    known = []
    if times := [arrival.at for arrival in arrivals]:
        known = [
            Stretch(*row) for row in connection.execute(_NEARBY, [persona, min(times) - quiet, max(times) + quiet])
        ]
    [last] = one_row(connection, "SELECT coalesce(max(number), 0) FROM projection.scene WHERE persona = %s", [persona])
    scenes = (
        SceneCut(
            number=scene.number,
            started_at=scene.started_at,
            ended_at=scene.ended_at,
            message_seqs=tuple(arrival.seq for arrival in scene.added),
            live=any(arrival.live for arrival in scene.added),
        )
        for scene in cut(arrivals, known, last, quiet, settings.scene_messages)
    )
    return [NewEvent(ScenesCut(through=through, scenes=tuple(scenes)))]


def _arrivals(connection: Connection, persona: UUID, events: Sequence[Event]) -> list[Arrival]:
    kept = [keeping.seq for event in events if (keeping := event.body(ReplyKept))]
    return [
        Arrival(said.at, event.seq, said.conversation, isinstance(said, ReplyGenerated) or said.live)
        for event in (*events, *read.by_seq(connection, persona, kept).values())
        if (said := event.body(MessagePerceived) or event.body(ReplyGenerated))
    ]
