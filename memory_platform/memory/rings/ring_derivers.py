"""The derivers of rings.

One places summarised scenes in rings, and opens new rings. The other writes a ring's chapter and, until the ring is
closed, its line.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.settings import read_settings
from memory_platform.memory.language import Language, language_for
from memory_platform.memory.rings.chapters import chapter_of, lines_of
from memory_platform.memory.rings.cursor import CAUSES
from memory_platform.memory.rings.lines import RingLine, ring_line
from memory_platform.memory.rings.placement import MAX_SCENES, PlacedRing, Placing, RingCause, Sketch
from memory_platform.memory.summaries.loss import Loss, loss_of
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.projection.kinds import Subject
from memory_platform.schemas.rings import (
    ChapterWritten,
    RingDescribed,
    RingPlacement,
    RingRequested,
    RingsPlaced,
    SceneSummarised,
)
from memory_platform.schemas.settings import Settings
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
    rings = [PlacedRing(*row) for row in rows]
    for ring in rings:
        if not ring.closed:
            ring.scenes = _sketches(connection, persona, ring.number, 2 * MAX_SCENES)
    homes = {scene.number: ring.number for ring in rings for scene in ring.scenes}
    scenes = _sketches(connection, persona, None, _BATCH_SCENES + 1)
    [cause_seqs] = one_row(connection, "SELECT cause_seqs FROM projection.ring_cursor WHERE persona = %s", [persona])
    causes = [
        RingCause(each.at, each.seq, CAUSES[each.type])
        for each in read.by_seq(connection, persona, cause_seqs).values()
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


_EARLIER_SCENES = 60
_SAMPLE_CHARS = 100


class Material(NamedTuple):
    """A ring's scenes, in order of time."""

    summaries: list[SceneSummarised]
    uids: dict[int, UUID]
    # The terms of the scenes just before it.
    earlier: list[list[int]]

    def language(self, settings: Settings, otherwise: str = "") -> Language:
        step = len(self.summaries) // 20 + 1
        return language_for(
            settings, " ".join(each.text[:_SAMPLE_CHARS] for each in self.summaries[::step]) or otherwise
        )


class _Ring(NamedTuple):
    started_at: datetime
    closed: bool
    reason: str
    cause_seq: int | None
    has_final_line: bool


def describe_ring(connection: Connection, persona: UUID, subject: Subject) -> list[NewEvent]:
    settings = read_settings(connection, persona)
    *columns, edition = one_row(
        connection,
        """
        SELECT started_at, closed, reason, cause_seq,
            EXISTS (
                SELECT FROM projection.ring_line l
                WHERE (l.persona, l.ring) = (r.persona, r.number) AND is_final AND retracted_seq IS NULL
            ),
            coalesce((SELECT edition FROM projection.chapter c WHERE (c.persona, c.ring) = (r.persona, r.number)), 0)
        FROM projection.ring r WHERE persona = %s AND number = %s
        """,
        [persona, subject.seq],
    )
    ring, material = _Ring(*columns), read_material(connection, persona, subject.seq)
    language = material.language(settings)
    lines = chapter_of(material.summaries, settings.chapter_bytes, WORDINGS[language])
    loss = chapter_loss([text for text, entry in lines if entry.parent], material.summaries)
    chapter = ChapterWritten(
        ring=subject.seq,
        edition=edition + 1,
        generation=subject.generation,
        language=language,
        text="\n".join(text for text, _ in lines),
        lines=tuple(entry for _, entry in lines),
        kept_thousandths=loss.kept_thousandths,
        unsupported=len(loss.unsupported),
    )
    drafts = [NewEvent(chapter, sources=list(material.uids.values()))]
    if not ring.has_final_line:
        drafts.append(_line(connection, persona, ring, material, chapter, settings))
    return drafts


def read_material(connection: Connection, persona: UUID, ring: int) -> Material:
    rows = connection.execute(
        """
        SELECT summary_seq, started_at FROM projection.scene
        WHERE persona = %s AND ring = %s AND summary_seq IS NOT NULL ORDER BY started_at, number LIMIT %s
        """,
        [persona, ring, 5 * MAX_SCENES],
    ).fetchall()
    events = read.by_seq(connection, persona, [seq for seq, _ in rows])
    found = [(events[seq].uid, body) for seq, _ in rows if (body := events[seq].body(SceneSummarised)) and body.text]
    earlier = connection.execute(
        """
        SELECT (SELECT term_ids FROM projection.scene_summary m WHERE (m.persona, m.seq) = (s.persona, s.summary_seq))
        FROM projection.scene s WHERE persona = %s AND ended_at < %s ORDER BY ended_at DESC LIMIT %s
        """,
        [persona, rows[0][1] if rows else None, _EARLIER_SCENES],
    )
    summaries = [body for _, body in found]
    return Material(summaries, {body.scene: uid for uid, body in found}, [terms for (terms,) in earlier if terms])


def chapter_loss(lines: Sequence[str], summaries: Sequence[SceneSummarised]) -> Loss:
    told = lines_of(summaries)
    return loss_of(lines, [each.whole for each in told], {each.speaker for each in told} - {""})


def line_loss(line: Sequence[str], chapter: ChapterWritten) -> Loss:
    """A line is put together from quotations, so only what it leaves out is measured."""
    told = [text for text, entry in zip(chapter.text.split("\n"), chapter.lines, strict=False) if entry.parent]
    return loss_of([" ".join(line)], told)._replace(unsupported=[])


def _line(
    connection: Connection, persona: UUID, ring: _Ring, material: Material, chapter: ChapterWritten, settings: Settings
) -> NewEvent:
    summaries, language = material.summaries, chapter.language
    started_at = ended_at = ring.started_at.astimezone(settings.zone)
    if summaries:
        line = ring_line(summaries, material.earlier, WORDINGS[language])
        started_at, ended_at = summaries[0].started_at, max(each.ended_at for each in summaries)
    else:
        language = material.language(settings, _latest_words(connection, persona))
        line = RingLine(*WORDINGS[language].opened_by.get(ring.reason, ("", "", "")), [])
    sources = [material.uids[scene] for scene in line.scenes]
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
        kept_thousandths=line_loss(line[:3], chapter).kept_thousandths,
    )
    return NewEvent(body, sources=sources)


def _latest_words(connection: Connection, persona: UUID) -> str:
    query = "SELECT left(text, %s) FROM projection.message WHERE persona = %s ORDER BY seq DESC LIMIT 10"
    return " ".join(text for (text,) in connection.execute(query, [_SAMPLE_CHARS, persona]))
