"""The deriver that places summarised scenes in rings, and opens new rings."""

from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.rings.placing import MAX_SCENES, Cause, Placing, Sketch, Stage
from memory_platform.memory.rings.projector import CAUSES
from memory_platform.schemas.rings import RingPlacement, RingsPlaced
from memory_platform.services.database import Connection, one_row

_BATCH_SCENES = 500


def place_scenes(connection: Connection, persona: UUID) -> list[NewEvent]:
    rows = connection.execute(
        """
        SELECT number, started_at, ended_at, closed, reason, score_hundredths, cause_seq
        FROM projection.ring WHERE persona = %s
        """,
        [persona],
    )
    rings = [Stage(*row) for row in rows]
    for ring in rings:
        if not ring.closed:
            ring.scenes = _sketches(connection, persona, ring.number, 2 * MAX_SCENES)
    homes = {scene.number: ring.number for ring in rings for scene in ring.scenes}
    scenes = _sketches(connection, persona, None, _BATCH_SCENES + 1)
    [cause_seqs] = one_row(connection, "SELECT cause_seqs FROM projection.ring_cursor WHERE persona = %s", [persona])
    causes = [
        Cause(each.at, each.seq, CAUSES[each.type]) for each in read.by_seq(connection, persona, cause_seqs).values()
    ]
    if has_more := len(scenes) > _BATCH_SCENES:
        causes = [cause for cause in causes if cause.at < scenes[-1].started_at]

    placing = Placing(rings, read_settings(connection, persona).chapter_bytes)
    placing.take(scenes[:_BATCH_SCENES], causes)
    if not has_more:
        placing.close_history()
    placements = (
        RingPlacement.model_validate(
            vars(ring) | {"scenes": tuple(each.number for each in ring.scenes if homes.get(each.number) != number)}
        )
        for number, ring in sorted(placing.changed.items())
    )
    return [NewEvent(RingsPlaced(rings=tuple(placements), cause_seqs=tuple(cause.seq for cause in causes)))]


def _sketches(connection: Connection, persona: UUID, ring: int | None, most: int) -> list[Sketch]:
    rows = connection.execute(
        f"""
        SELECT s.started_at, s.number, s.ended_at, m.day, m.fresh_bytes, m.tone_thousandths, m.has_news, m.term_ids
        FROM projection.scene s, LATERAL (
            SELECT * FROM projection.scene_summary m WHERE (m.persona, m.seq) = (s.persona, s.summary_seq) OFFSET 0
        ) m
        WHERE s.persona = %(persona)s AND s.ring {"IS NULL" if ring is None else "= %(ring)s"} AND m.text <> ''
        ORDER BY s.started_at, s.number
        LIMIT %(most)s
        """,
        {"persona": persona, "ring": ring, "most": most},
        binary=True,
    )
    return [Sketch(*row) for row in rows]
