"""The projector's rows for scenes and their summaries."""

from collections.abc import Collection, Sequence
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.memory.rings.cursor import SETTLING
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.events import (
    EventRetracted,
)
from memory_platform.schemas.ring_tables import (
    SceneSummaryRow,
)
from memory_platform.schemas.rings import (
    HistoryRequested,
    ScenesCut,
    SceneSummarised,
    SummaryRequested,
)
from memory_platform.services.database import Connection, execute_afresh

_CUT = """
    INSERT INTO scene AS s (persona, number, started_at, ended_at, messages, live, changed_seq, room, by_model)
    SELECT %s, *, %s, 1, false FROM unnest(%b::int[], %b::timestamptz[], %b::timestamptz[], %b::int[], %b::bool[])
    ON CONFLICT (persona, number) DO UPDATE
    SET started_at = excluded.started_at, ended_at = excluded.ended_at, messages = s.messages + excluded.messages,
        live = s.live OR excluded.live, changed_seq = excluded.changed_seq
"""
_RETRACT = """
    WITH hidden AS (
        UPDATE scene_summary SET retracted_seq = %(by)s WHERE persona = %(persona)s AND seq = %(seq)s RETURNING scene
    )
    UPDATE scene SET changed_seq = greatest(changed_seq, %(by)s)
    WHERE persona = %(persona)s AND number = (SELECT scene FROM hidden)
    RETURNING number
"""
# What waits follows from the rows alone, so it comes out the same however the events were batched.
_REFRESH = """
    WITH latest AS (
        SELECT s.number, s.live, s.by_model, s.ended_at, m.seq, m.model IS NULL AND m.text <> '' AS is_extract,
            coalesce(m.generation, 0) >= s.changed_seq AS is_current,
            greatest(s.changed_seq, m.seq, (SELECT erasure_seq FROM ring_cursor WHERE persona = %(persona)s))
                AS generation
        FROM unnest(%(numbers)s::int[]) wanted,
            LATERAL (SELECT * FROM scene WHERE persona = %(persona)s AND number = wanted OFFSET 0) s
        LEFT JOIN LATERAL (
            SELECT * FROM (SELECT * FROM scene_summary WHERE scene = s.number AND persona = s.persona OFFSET 0) m
            WHERE retracted_seq IS NULL ORDER BY seq DESC LIMIT 1
        ) m ON true
    ), stale AS (
        INSERT INTO unsummarised SELECT %(persona)s, number, generation, live FROM latest WHERE NOT is_current
    ), for_the_model AS (
        INSERT INTO unwritten
        SELECT %(persona)s, number, generation, live,
            CASE WHEN by_model THEN 'epoch' ELSE ended_at + %(settling)s END
        FROM latest WHERE is_current AND is_extract AND (live OR by_model)
    )
    INSERT INTO scene (persona, number, summary_seq, started_at, ended_at, messages, live, changed_seq, room, by_model)
    SELECT %(persona)s, number, seq, 'epoch', 'epoch', 0, false, 0, 0, false FROM latest
    ON CONFLICT (persona, number) DO UPDATE SET summary_seq = excluded.summary_seq
"""


def fold_scenes(connection: Connection, persona: UUID, events: Sequence[Event]) -> set[int]:
    """Returns the scenes that changed."""
    changed: set[int] = set()
    summaries = [(event, summary) for event in events if (summary := event.body(SceneSummarised))]
    insert_rows(connection, SceneSummaryRow, persona, (_summary_row(*each) for each in summaries))
    changed.update(summary.scene for _, summary in summaries)
    for event in events:
        if cut := event.body(ScenesCut):
            _cut(connection, persona, event.seq, cut)
            changed.update(scene.number for scene in cut.scenes)
        elif request := event.body(SummaryRequested):
            connection.execute(
                "UPDATE scene SET room = %s, by_model = %s, changed_seq = %s WHERE persona = %s AND number = ANY(%s)",
                [request.room, request.by_model, event.seq, persona, list(request.scenes)],
            )
            changed.update(request.scenes)
        elif event.type == HistoryRequested.TYPE:
            query = "UPDATE scene SET by_model = true WHERE persona = %s AND NOT live AND NOT by_model RETURNING number"
            changed.update(number for (number,) in connection.execute(query, [persona]))
        elif retraction := event.body(EventRetracted):
            rows = connection.execute(_RETRACT, {"persona": persona, "seq": retraction.seq, "by": event.seq})
            changed.update(number for (number,) in rows)
    if changed:
        refresh_scenes(connection, persona, changed)
    return changed


def integers(values: Collection[int]) -> str:
    """An array literal, which costs less to write than a list does."""
    return "{" + ",".join(map(str, values)) + "}"


def _summary_row(event: Event, summary: SceneSummarised) -> dict[str, object]:
    return vars(summary) | {
        "seq": event.seq,
        "day": summary.started_at.date(),
        "term_ids": integers(summary.term_ids),
        "message_seqs": integers(summary.message_seqs),
    }


def _cut(connection: Connection, persona: UUID, seq: int, cut: ScenesCut) -> None:
    if rows := [
        (each.number, each.started_at, each.ended_at, len(each.message_seqs), each.live) for each in cut.scenes
    ]:
        connection.execute(_CUT, [persona, seq, *map(list, zip(*rows, strict=True))])
    seqs = [message for scene in cut.scenes for message in scene.message_seqs]
    numbers = [scene.number for scene in cut.scenes for _ in scene.message_seqs]
    connection.execute(
        "INSERT INTO scene_message (persona, seq, scene) SELECT %s, * FROM unnest(%s::bigint[], %s::int[])",
        [persona, integers(seqs), integers(numbers)],
    )


def refresh_scenes(connection: Connection, persona: UUID, scenes: Collection[int]) -> None:
    values = {"persona": persona, "numbers": integers(scenes), "settling": SETTLING}
    for table in ("unsummarised", "unwritten"):
        query = f"DELETE FROM {table} WHERE persona = %(persona)s AND subject = ANY(%(numbers)s::bigint[])"
        execute_afresh(connection, query, values)
    execute_afresh(connection, _REFRESH, values)
