"""Reading the page, chapters and scenes, and the report of the summaries that lose most."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from uuid import UUID

from memory_platform.errors import NotFoundError
from memory_platform.log import read
from memory_platform.memory.facts.outdated import outdated_lines, read_ends
from memory_platform.memory.rings.chapters import lines_of
from memory_platform.memory.rings.lines import ring_line
from memory_platform.memory.rings.material import read_material
from memory_platform.memory.rings.page import PageEntry, PageRow, eras_of, page_of, text_of
from memory_platform.memory.rings.ring_derivers import chapter_loss, line_loss
from memory_platform.memory.rings.ring_rows import LATEST_LINES, entry_columns
from memory_platform.memory.rings.transcripts import read_transcripts
from memory_platform.memory.summaries.loss import Loss, scene_loss
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.schemas.rings import (
    Chapter,
    ChapterLine,
    ChapterWritten,
    Ring,
    RingDescribed,
    Scene,
    SceneSummarised,
    SummaryLoss,
)
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import shown_in
from memory_platform.services.database import Connection

_LINES = LATEST_LINES.format(schema="projection.")
_ENTRY = entry_columns("projection.")


def read_page(
    connection: Connection, persona: UUID, settings: Settings, known_at: int = read.LAST_SEQ
) -> list[PageRow]:
    return page_of(page_entries(connection, persona, known_at), settings.page_chars)


def page_entries(connection: Connection, persona: UUID, known_at: int = read.LAST_SEQ) -> list[PageEntry]:
    rows = connection.execute(f"SELECT {_ENTRY} {_LINES}", {"persona": persona, "known_at": known_at})
    return [PageEntry(*row) for row in rows]


def read_rings(
    connection: Connection, persona: UUID, settings: Settings, known_at: int, as_of: datetime | None
) -> tuple[str, list[Ring]]:
    query = f"SELECT l.started_at, l.ended_at, r.reason, r.score_hundredths, l.scenes, {_ENTRY} {_LINES}"
    found = []
    for started_at, ended_at, reason, score, scenes, *columns in connection.execute(
        query, {"persona": persona, "known_at": known_at}
    ).fetchall():
        entry = PageEntry(*columns)
        if as_of and started_at > as_of:
            break
        if as_of and ended_at > as_of:
            # Its line tells of later things, so it is put together again from the scenes that had ended by then.
            material = read_material(connection, persona, entry.number)
            if not (past := [summary for summary in material.summaries if summary.ended_at <= as_of]):
                continue
            line = ring_line(past, material.marks, [], None, WORDINGS[entry.language])
            ended_at = max(summary.ended_at for summary in past)
            scenes = list(line.scenes)
            entry = entry._replace(stage=line.stage, motto=line.motto, text=line.change, message_seqs=line.message_seqs)
            entry = entry._replace(last_day=ended_at.date(), provisional=True, model=None)
        found.append((entry, started_at, ended_at, reason, score / 100, scenes))
    page = page_of([each[0] for each in found], settings.page_chars)
    eras = eras_of(page)
    outdated = outdated_lines(read_ends(connection, persona, known_at), as_of or settings.now())
    rings = [
        Ring(
            entry.number,
            eras.get(entry.number),
            shown_in(started_at, settings.zone),
            shown_in(ended_at, settings.zone),
            entry.stage,
            entry.motto,
            entry.text,
            entry.provisional,
            reason,
            score,
            scenes,
            entry.seq,
            entry.model,
            entry.is_outdated(outdated),
        )
        for entry, started_at, ended_at, reason, score, scenes in found
    ]
    return "\n".join(text_of(row.marked(outdated)) for row in page), rings


def chapter_seq(connection: Connection, persona: UUID, ring: int) -> int | None:
    query = "SELECT seq FROM projection.chapter WHERE persona = %s AND ring = %s::bigint AND retracted_seq IS NULL"
    return next((seq for (seq,) in connection.execute(query, [persona, ring])), None)


def chapter_body(connection: Connection, persona: UUID, ring: int) -> ChapterWritten:
    for event in read.by_seq(connection, persona, [chapter_seq(connection, persona, ring) or 0]).values():
        if chapter := event.body(ChapterWritten):
            return chapter
    raise NotFoundError(f"There is no chapter {ring}. Each ring has one; list them with: memory-platform rings")


def read_chapter(connection: Connection, persona: UUID, ring: int, notes: list[str]) -> Chapter:
    chapter = chapter_body(connection, persona, ring)
    lines = [
        ChapterLine(
            line, entry.parent, entry.parent and entry.scenes[0], text, list(entry.scenes), list(entry.message_seqs)
        )
        for line, (entry, text) in enumerate(zip(chapter.lines, chapter.text.split("\n"), strict=False), start=1)
    ]
    return Chapter(ring, chapter.edition, lines, notes)


def newest_chapter_seq(connection: Connection, persona: UUID, known_at: int = read.LAST_SEQ) -> int | None:
    """Of the newest ring that has any scenes."""
    rows = connection.execute(
        """
        SELECT c.seq FROM projection.ring r JOIN projection.chapter c ON (c.persona, c.ring) = (r.persona, r.number)
        WHERE r.persona = %s AND c.seq <= %s AND c.retracted_seq IS NULL
            AND EXISTS (SELECT FROM projection.chapter_line l WHERE (l.persona, l.ring) = (c.persona, c.ring))
        ORDER BY r.started_at DESC, r.number DESC LIMIT 1
        """,
        [persona, known_at],
    )
    return next((seq for (seq,) in rows), None)


def latest_summary_seq(
    connection: Connection, persona: UUID, message_seqs: Collection[int], known_at: int
) -> int | None:
    """Of the latest scene that holds any of these messages."""
    rows = connection.execute(
        """
        SELECT s.summary_seq FROM unnest(%(seqs)s::bigint[]) wanted,
            LATERAL (SELECT * FROM projection.scene_message WHERE (persona, seq) = (%(persona)s, wanted) OFFSET 0) p,
            LATERAL (SELECT * FROM projection.scene WHERE persona = %(persona)s AND number = p.scene OFFSET 0) s
        WHERE s.summary_seq <= %(known_at)s ORDER BY s.started_at DESC LIMIT 1
        """,
        {"persona": persona, "seqs": list(message_seqs), "known_at": known_at},
    )
    return next((seq for (seq,) in rows), None)


def read_scene(connection: Connection, persona: UUID, number: int, settings: Settings) -> Scene:
    scene = read_transcripts(connection, persona, [number], most_chars=None).get(number)
    if scene is None:
        raise NotFoundError(f"There is no scene {number}. A chapter lists its scenes: memory-platform chapter N")
    if not scene.messages:
        raise NotFoundError(f"Every message of scene {number} has been erased or retracted. See: memory-platform log")
    events = read.by_seq(connection, persona, [scene.summary_seq or 0]).values()
    summary = next((event.body(SceneSummarised) for event in events), None)
    first, last = scene.messages[0], scene.messages[-1]
    is_quiet = datetime.now(UTC) - last.at >= timedelta(minutes=settings.scene_quiet_minutes)
    return Scene(
        number=number,
        ring=scene.ring,
        conversation=first.conversation,
        started_at=first.at,
        ended_at=last.at,
        closed=is_quiet or len(scene.messages) >= settings.scene_messages,
        summary=summary.text if summary else None,
        model=summary.model if summary and summary.is_written else None,
        messages=scene.messages,
    )


def scenes_of(connection: Connection, persona: UUID, seqs: Collection[int]) -> dict[int, int]:
    """For those of these messages that are in a scene yet, its number."""
    query = "SELECT seq, scene FROM projection.scene_message WHERE persona = %s AND seq = ANY(%s::bigint[])"
    return dict(connection.execute(query, [persona, list(seqs)]).fetchall())


LAYERS = ("scene", "chapter", "ring")
_ITEMS_LISTED = 20

_WORST = """
    SELECT layer, number, seq, kept_thousandths FROM (
        SELECT 'scene' AS layer, s.number, m.seq, m.kept_thousandths, m.unsupported
        FROM projection.scene s JOIN projection.scene_summary m ON (m.persona, m.seq) = (s.persona, s.summary_seq)
        WHERE s.persona = %(persona)s AND m.text <> ''
        UNION ALL
        SELECT 'chapter', ring, seq, kept_thousandths, unsupported FROM projection.chapter
        WHERE persona = %(persona)s AND retracted_seq IS NULL
        UNION ALL (
            SELECT DISTINCT ON (l.ring) 'ring', l.ring, l.seq, l.kept_thousandths, l.unsupported
            FROM projection.ring_line l JOIN projection.chapter c USING (persona, ring)
            WHERE l.persona = %(persona)s AND l.retracted_seq IS NULL AND c.retracted_seq IS NULL
            ORDER BY l.ring, l.seq DESC
        )
    ) summaries
    WHERE layer = ANY(%(layers)s)
    ORDER BY unsupported DESC, kept_thousandths, number
    LIMIT %(most)s
"""


def worst_summaries(connection: Connection, persona: UUID, layers: Collection[str], most: int) -> list[SummaryLoss]:
    """The log holds only the figures. What is missing is worked out here, since it is the sources' own text."""
    rows = connection.execute(_WORST, {"persona": persona, "layers": list(layers), "most": most}).fetchall()
    report = []
    for layer, number, seq, kept in rows:
        loss = _loss(connection, persona, number, seq)
        report.append(SummaryLoss(layer, number, kept / 1000, loss.missing[:_ITEMS_LISTED], loss.unsupported))
    return report


def _loss(connection: Connection, persona: UUID, number: int, seq: int) -> Loss:
    [event] = read.require(connection, persona, [seq])
    if summary := event.body(SceneSummarised):
        said = read_transcripts(connection, persona, [number])[number].said(WORDINGS[summary.language])
        lines = [told.text for told in lines_of([summary])]
        return scene_loss(lines, said, summary.started_at.date())
    chapter = chapter_body(connection, persona, number)
    if line := event.body(RingDescribed):
        return line_loss([line.stage, line.motto, line.text], chapter)
    lines = [text for text, entry in zip(chapter.text.split("\n"), chapter.lines, strict=False) if entry.parent]
    return chapter_loss(lines, read_material(connection, persona, number).summaries)
