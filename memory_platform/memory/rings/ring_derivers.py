"""The derivers of rings.

One places summarised scenes in rings, and opens new rings. The other puts a ring's chapter and line together, from its
scenes' summaries and from whatever the model has written for it.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.rings.chapters import chapter_of, lines_of
from memory_platform.memory.rings.cursor import CAUSES
from memory_platform.memory.rings.lines import RingLine, ring_line
from memory_platform.memory.rings.material import SAMPLE_CHARS, Material, read_material
from memory_platform.memory.rings.placement import MAX_SCENES, PlacedRing, Placing, RingCause, Sketch
from memory_platform.memory.summaries.checks import Shown
from memory_platform.memory.summaries.loss import Loss, loss_of
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.rings import (
    ChapterWritten,
    RingChecked,
    RingDescribed,
    RingPlacement,
    RingRequested,
    RingsPlaced,
    SceneSummarised,
)
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection, one_row

_BATCH_SCENES = 500

# The changes of life that wait, in order of time. A ring that the model has told for good is never divided.
_CHANGES = """
    SELECT k.seq, s.number, s.ring, k.seq NOT IN (SELECT seq FROM log.left_alone(%(persona)s)) AND NOT EXISTS (
        SELECT FROM projection.ring_line l
        WHERE (l.persona, l.ring) = (s.persona, s.ring) AND l.is_settled AND l.retracted_seq IS NULL
    )
    FROM projection.message_mark k
    JOIN projection.scene_message p ON (p.persona, p.seq) = (k.persona, k.message_seq)
    JOIN projection.scene s ON (s.persona, s.number) = (p.persona, p.scene)
    WHERE k.persona = %(persona)s AND k.waits AND s.ring IS NOT NULL
    ORDER BY s.started_at, k.seq
"""


def read_placed_rings(connection: Connection, persona: UUID) -> list[PlacedRing]:
    """Only the open ones come with their scenes."""
    rows = connection.execute(
        """
        SELECT number, started_at, ended_at, closed, reason, score_hundredths, cause_seq
        FROM projection.ring WHERE persona = %s
        """,
        [persona],
    )
    rings = [PlacedRing(*row) for row in rows]
    for ring in rings:
        if not ring.closed:
            ring.scenes = _sketches(connection, persona, ring.number, 2 * MAX_SCENES)
    return rings


def place_scenes(connection: Connection, persona: UUID) -> list[NewEvent]:
    rings = read_placed_rings(connection, persona)
    homes = {scene.number: ring.number for ring in rings for scene in ring.scenes}
    scenes = _sketches(connection, persona, None, _BATCH_SCENES + 1)
    [cause_seqs] = one_row(connection, "SELECT cause_seqs FROM projection.ring_cursor WHERE persona = %s", [persona])
    causes = [
        RingCause(each.at, each.seq, CAUSES[each.type])
        for each in read.by_seq(connection, persona, cause_seqs).values()
    ]
    if has_more := len(scenes) > _BATCH_SCENES:
        causes = [cause for cause in causes if cause.at < scenes[-1].started_at]

    changes = [] if scenes else connection.execute(_CHANGES, {"persona": persona}).fetchall()
    for ring in rings:
        if ring.closed and any(number == ring.number and may_open for _, _, number, may_open in changes):
            ring.scenes = _sketches(connection, persona, ring.number, 5 * MAX_SCENES)
            homes |= {scene.number: ring.number for scene in ring.scenes}

    placing = Placing(rings, read_settings(connection, persona).chapter_bytes)
    for seq, scene, _, may_open in changes:
        if may_open:
            placing.divide(scene, seq)
    placing.take(scenes[:_BATCH_SCENES], causes)
    if not has_more:
        placing.close_history()
    placements = (
        RingPlacement.model_validate(
            vars(ring) | {"scenes": tuple(each.number for each in ring.scenes if homes.get(each.number) != number)}
        )
        for number, ring in sorted(placing.changed.items())
    )
    placed = RingsPlaced(
        rings=tuple(placements),
        cause_seqs=tuple(cause.seq for cause in causes),
        change_seqs=tuple(sorted({seq for seq, *_ in changes})),
    )
    return [NewEvent(placed)]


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


class _Ring(NamedTuple):
    started_at: datetime
    closed: bool
    reason: str
    cause_seq: int | None
    shaped_seq: int
    edition: int
    # Of the editions that stand.
    chapter_seq: int | None
    line_seq: int | None


_RING = """
    SELECT started_at, closed, reason, cause_seq, shaped_seq, coalesce(c.edition, 0),
        CASE WHEN c.retracted_seq IS NULL THEN c.seq END,
        (
            SELECT max(seq) FROM projection.ring_line l
            WHERE (l.persona, l.ring) = (r.persona, r.number) AND retracted_seq IS NULL
        )
    FROM projection.ring r LEFT JOIN projection.chapter c ON (c.persona, c.ring) = (r.persona, r.number)
    WHERE r.persona = %s AND number = %s
"""


def describe_ring(connection: Connection, persona: UUID, subject: Subject) -> list[NewEvent]:
    """A new edition of the chapter or the line is logged only if it differs from the last."""
    settings = read_settings(connection, persona)
    ring = _Ring(*one_row(connection, _RING, [persona, subject.seq]))
    material = read_material(connection, persona, subject.seq)
    events = read.by_seq(connection, persona, [ring.chapter_seq or 0, ring.line_seq or 0])
    last_chapter = events[ring.chapter_seq].body(ChapterWritten) if ring.chapter_seq else None
    last_line = events[ring.line_seq].body(RingDescribed) if ring.line_seq else None

    chapter = _chapter(subject, ring.edition + 1, material, settings)
    line, line_sources = _line(connection, persona, ring, material, chapter, settings)
    is_new_chapter = not last_chapter or (last_chapter.text, last_chapter.lines) != (chapter.text, chapter.lines)
    is_new_line = not last_line or (_may_replace(last_line, line, ring, material) and _gist(last_line) != _gist(line))
    drafts = []
    if is_new_chapter:
        drafts.append(NewEvent(chapter, sources=[*material.uids.values(), *filter(None, [material.written_uid])]))
    if is_new_line:
        drafts.append(NewEvent(line, sources=line_sources))
    if not (is_new_chapter and is_new_line):
        checked = RingChecked(
            ring=subject.seq,
            generation=subject.generation,
            chapter_seq=None if is_new_chapter else ring.chapter_seq,
            line_seq=None if is_new_line else ring.line_seq,
        )
        drafts.append(NewEvent(checked))
    return drafts


def chapter_and_line(
    connection: Connection, persona: UUID, number: int, material: Material, settings: Settings
) -> tuple[ChapterWritten, RingDescribed]:
    """For a preview of an open ring."""
    ring = _Ring(*one_row(connection, _RING, [persona, number]))
    chapter = _chapter(Subject(number, 0), ring.edition + 1, material, settings)
    return chapter, _line(connection, persona, ring, material, chapter, settings)[0]


def _may_replace(last: RingDescribed, new: RingDescribed, ring: _Ring, material: Material) -> bool:
    """A closed ring's line gives way only to a model's reading of it, and the model's own line to nothing."""
    if not last.is_final or last.generation < ring.shaped_seq:
        return True
    if last.is_settled:
        return False
    return new.is_settled or (last.model is None and material.marked_seq > last.generation)


def _gist(line: RingDescribed) -> tuple[object, ...]:
    days = line.started_at.date(), line.ended_at.date()
    return *days, line.stage, line.motto, line.text, line.message_seqs, line.is_final, line.is_settled, line.model


def _chapter(subject: Subject, edition: int, material: Material, settings: Settings) -> ChapterWritten:
    language = material.language(settings)
    lines = chapter_of(material.summaries, material.marks, material.written, settings.chapter_bytes, WORDINGS[language])
    loss = chapter_loss([text for text, entry in lines if entry.parent], material.summaries)
    return ChapterWritten(
        ring=subject.seq,
        edition=edition,
        generation=subject.generation,
        language=language,
        text="\n".join(text for text, _ in lines),
        lines=tuple(entry for _, entry in lines),
        kept_thousandths=loss.kept_thousandths,
        unsupported=len(loss.unsupported),
    )


def chapter_loss(lines: Sequence[str], summaries: Sequence[SceneSummarised]) -> Loss:
    return loss_of(lines, [told.shown for told in lines_of(summaries)])


def line_loss(line: Sequence[str], chapter: ChapterWritten) -> Loss:
    """A line is quoted, or was checked when it was written, so only what it leaves out is measured."""
    lines = zip(chapter.text.split("\n"), chapter.lines, strict=False)
    return loss_of(line, [Shown(text, entry.day) for text, entry in lines if entry.parent], is_checked=True)


def _line(
    connection: Connection, persona: UUID, ring: _Ring, material: Material, chapter: ChapterWritten, settings: Settings
) -> tuple[RingDescribed, list[UUID]]:
    """With its sources."""
    summaries, written, language = material.summaries, material.written, chapter.language
    started_at = ended_at = ring.started_at.astimezone(settings.zone)
    if summaries:
        line = ring_line(summaries, material.marks, material.changes, written, WORDINGS[language])
        started_at, ended_at = summaries[0].started_at, max(each.ended_at for each in summaries)
    else:
        language = material.language(settings, _latest_words(connection, persona))
        stage, change = WORDINGS[language].opened_by.get(ring.reason, ("", ""))
        line = RingLine(stage, "", change)
    sources = [material.uids[scene] for scene in line.scenes]
    sources += [change.uid for change in material.changes if change.is_in(line)]
    if line.model and material.written_uid:
        sources.append(material.written_uid)
    for cause in read.by_seq(connection, persona, [ring.cause_seq or 0]).values():
        if (request := cause.body(RingRequested)) and request.text:
            line = line._replace(stage=request.text)
            sources.append(cause.uid)
    body = RingDescribed(
        ring=chapter.ring,
        generation=chapter.generation,
        language=language,
        started_at=started_at,
        ended_at=ended_at,
        stage=line.stage,
        motto=line.motto,
        text=line.change,
        scenes=tuple(line.scenes),
        is_final=ring.closed and bool(line.stage),
        message_seqs=tuple(line.message_seqs),
        model=line.model,
        is_settled=bool(ring.closed and line.model and written and written.generation >= ring.shaped_seq),
        kept_thousandths=line_loss(line[:3], chapter).kept_thousandths,
    )
    return body, sources


def _latest_words(connection: Connection, persona: UUID) -> str:
    query = "SELECT left(text, %s) FROM projection.message WHERE persona = %s ORDER BY seq DESC LIMIT 10"
    return " ".join(text for (text,) in connection.execute(query, [SAMPLE_CHARS, persona]))
