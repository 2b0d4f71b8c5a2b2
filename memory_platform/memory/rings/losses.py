"""The report of the summaries that lose most."""

from collections.abc import Collection
from uuid import UUID

from memory_platform.log import read
from memory_platform.memory.rings.chapters import lines_of
from memory_platform.memory.rings.describing import chapter_loss, line_loss, read_material
from memory_platform.memory.rings.queries import chapter_body
from memory_platform.memory.rings.transcripts import read_transcripts
from memory_platform.memory.summaries.loss import Loss, scene_loss
from memory_platform.memory.summaries.wording import WORDINGS
from memory_platform.schemas.rings import RingDescribed, SceneSummarised, SummaryLoss
from memory_platform.services.database import Connection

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
        return scene_loss(lines, said)
    chapter = chapter_body(connection, persona, number)
    if line := event.body(RingDescribed):
        return line_loss([line.stage, line.motto, line.text], chapter)
    lines = [text for text, entry in zip(chapter.text.split("\n"), chapter.lines, strict=False) if entry.parent]
    return chapter_loss(lines, read_material(connection, persona, number).summaries)
