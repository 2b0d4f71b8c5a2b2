"""The newest chapter and the page as they would be if the latest talk were summarised now. It logs nothing.

An app may wake after every turn. Each time would otherwise log its open scenes and their chapter anew.
"""

from datetime import UTC, datetime
from typing import NamedTuple, TypeVar
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event, unlogged
from memory_platform.memory.rings import queries
from memory_platform.memory.rings.material import read_material
from memory_platform.memory.rings.page import PageRow, page_of
from memory_platform.memory.rings.placement import Placing, Sketch
from memory_platform.memory.rings.ring_derivers import chapter_and_line, read_placed_rings
from memory_platform.memory.rings.scene_derivers import extracts_of, next_cut
from memory_platform.memory.rings.transcripts import read_transcripts
from memory_platform.schemas.events import Body
from memory_platform.schemas.rings import SceneSummarised
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection, one_row

BodyT = TypeVar("BodyT", bound=Body)

# Each preview does the work again, so more talk than this is logged.
MOST_MESSAGES = 50

_UNCUT = """
    SELECT (
            SELECT count(*) FROM (
                SELECT FROM projection.message WHERE persona = c.persona AND seq > c.cut_through LIMIT %(most)s + 1
            ) uncut
        ),
        cause_seqs <> '{}'
        OR EXISTS (SELECT FROM projection.unsummarised WHERE persona = c.persona)
        OR EXISTS (SELECT FROM projection.unplaced WHERE persona = c.persona)
        OR EXISTS (SELECT FROM projection.undescribed WHERE persona = c.persona)
    FROM projection.ring_cursor c WHERE persona = %(persona)s
"""
_MARKED = "SELECT FROM projection.message_mark WHERE persona = %s AND message_seq = ANY(%s::bigint[]) LIMIT 1"


class Preview(NamedTuple):
    page: list[PageRow]
    chapter_seq: int | None
    # Those among the above that aren't in the log, at positions that no log reaches.
    events: dict[int, Event]


def preview(connection: Connection, persona: UUID, settings: Settings) -> Preview | None:
    """Call it in a snapshot. None unless all that has changed is that the open ring gains a little talk."""
    if not connection.execute("SELECT FROM projection.uncut WHERE persona = %s", [persona]).rowcount:
        return logged(connection, persona, settings)
    messages, has_more_to_do = one_row(connection, _UNCUT, {"persona": persona, "most": MOST_MESSAGES})
    if has_more_to_do or messages > MOST_MESSAGES:
        return None

    joining = next_cut(connection, persona).scenes
    # A fact about the new talk may keep a line out of the chapter, or open a ring. Either goes by the logged scenes.
    if connection.execute(_MARKED, [persona, [seq for each in joining for seq in each.message_seqs]]).rowcount:
        return None
    transcripts = read_transcripts(connection, persona, [each.number for each in joining], joining=joining)
    extracts = extracts_of(connection, persona, [(number, 0) for number in sorted(transcripts)], transcripts)
    summaries = [_as_read(each, settings) for each in extracts if each.text]
    ring = _open_ring_taking(connection, persona, settings, summaries, {each.ring for each in transcripts.values()})
    entries = queries.page_entries(connection, persona)
    if ring is None or len(summaries) < len(extracts) or not entries or entries[-1].number != ring:
        return None

    material = read_material(connection, persona, ring).with_summaries(summaries)
    chapter, line = chapter_and_line(connection, persona, ring, material, settings)
    line = _as_read(line, settings)
    if not line.stage or not chapter.lines:
        return None
    now, chapter_seq, line_seq = datetime.now(UTC), read.LAST_SEQ - 1, read.LAST_SEQ
    entries[-1] = entries[-1]._replace(
        seq=line_seq,
        first_day=line.started_at.date(),
        last_day=line.ended_at.date(),
        language=line.language,
        stage=line.stage,
        motto=line.motto,
        text=line.text,
        model=line.model,
        message_seqs=line.message_seqs or (),
    )
    events = {chapter_seq: unlogged(chapter_seq, now, chapter), line_seq: unlogged(line_seq, now, line)}
    return Preview(page_of(entries, settings.page_chars), chapter_seq, events)


def logged(connection: Connection, persona: UUID, settings: Settings) -> Preview:
    """Without any talk that is still to be summarised."""
    return Preview(
        queries.read_page(connection, persona, settings), queries.newest_chapter_seq(connection, persona), {}
    )


def _open_ring_taking(
    connection: Connection, persona: UUID, settings: Settings, summaries: list[SceneSummarised], homes: set[int | None]
) -> int | None:
    """Its number, if all these scenes lie in it or would be placed there. `homes` are the rings that they lie in."""
    rings = read_placed_rings(connection, persona)
    still_open = [ring for ring in rings if not ring.closed]
    if len(still_open) != 1 or not homes <= {still_open[0].number, None}:
        return None
    [ring] = still_open
    sketches = {each.scene: _sketch_of(each) for each in summaries}
    ring.scenes = sorted(sketches.pop(each.number, each) for each in ring.scenes)
    placing = Placing(rings, settings.chapter_bytes)
    placing.take(sketches.values(), ())
    placing.close_history()
    return ring.number if placing.changed.keys() <= {ring.number} and not ring.closed else None


def _sketch_of(summary: SceneSummarised) -> Sketch:
    return Sketch(
        summary.started_at,
        summary.scene,
        summary.ended_at,
        summary.started_at.date(),
        summary.fresh_bytes,
        summary.tone_thousandths,
        summary.has_news,
        summary.term_ids,
    )


def _as_read(body: BodyT, settings: Settings) -> BodyT:
    """With its times as they would come back from the log."""
    found = unlogged(0, datetime.now(UTC), body)._replace(zone=settings.timezone).body(type(body))
    assert found is not None
    return found
