"""The projector's work on rings, their lines and their chapters."""

from collections.abc import Collection, Sequence
from datetime import date
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.rings.chapters import is_misdated
from memory_platform.memory.rings.page import Entry, eras_of, page_of
from memory_platform.memory.rings.scene_rows import integers
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.events import EventRetracted, SettingChanged
from memory_platform.schemas.ring_tables import ChapterLineRow, ChapterRow, RingLineRow
from memory_platform.schemas.rings import ChapterWritten, RingDescribed, RingsPlaced
from memory_platform.services.database import Connection

# Each ring's latest line as of a position. The schema is left open, since a replay folds into another.
LATEST_LINES = """
    FROM {schema}ring r, LATERAL (
        SELECT * FROM {schema}ring_line l
        WHERE (l.persona, l.ring) = (r.persona, r.number) AND l.seq <= %(known_at)s
            AND (l.retracted_seq IS NULL OR l.retracted_seq > %(known_at)s)
        ORDER BY l.seq DESC LIMIT 1
    ) l
    WHERE r.persona = %(persona)s AND l.stage <> ''
    ORDER BY l.started_at, r.number
"""
ENTRY_COLUMNS = "r.number, l.seq, l.first_day, l.last_day, l.language, l.stage, l.motto, l.text, NOT l.is_final"

_PLACE = """
    INSERT INTO ring (persona, number, started_at, ended_at, closed, reason, score_hundredths, cause_seq, changed_seq)
    VALUES (%(persona)s, %(number)s, %(started_at)s, %(ended_at)s, %(closed)s, %(reason)s, %(score_hundredths)s,
        %(cause_seq)s, %(seq)s)
    ON CONFLICT (persona, number) DO UPDATE
    SET started_at = excluded.started_at, ended_at = excluded.ended_at, closed = excluded.closed,
        changed_seq = excluded.changed_seq
"""
_STALE = """
    INSERT INTO undescribed
    SELECT r.persona, r.number, greatest(changed.seq, c.seq, c.retracted_seq, hidden.seq, k.erasure_seq), NOT r.closed
    FROM ring r
    JOIN ring_cursor k USING (persona)
    LEFT JOIN chapter c ON (c.persona, c.ring) = (r.persona, r.number)
    LEFT JOIN LATERAL (
        SELECT * FROM ring_line l WHERE (l.persona, l.ring) = (r.persona, r.number) AND l.retracted_seq IS NULL
        ORDER BY l.seq DESC LIMIT 1
    ) l ON true,
    LATERAL (
        SELECT greatest(r.changed_seq, max(summary_seq)) AS seq
        FROM scene s WHERE (s.persona, s.ring) = (r.persona, r.number)
    ) changed,
    LATERAL (SELECT max(retracted_seq) AS seq FROM ring_line h WHERE (h.persona, h.ring) = (r.persona, r.number)) hidden
    WHERE r.persona = %(persona)s AND r.number = ANY(%(rings)s::int[]) AND (
        c.ring IS NULL OR c.generation < changed.seq OR c.retracted_seq IS NOT NULL
        OR l.ring IS NULL OR (NOT l.is_final AND l.generation < greatest(changed.seq, hidden.seq))
    )
"""


def fold(connection: Connection, persona: UUID, events: Sequence[Event], changed_scenes: Collection[int]) -> None:
    changed: set[int] = set()
    chapters: dict[int, tuple[int, ChapterWritten]] = {}
    lines, retractions = [], []
    for event in events:
        if placed := event.body(RingsPlaced):
            _place(connection, persona, event.seq, placed)
            changed.update(ring.number for ring in placed.rings)
        elif chapter := event.body(ChapterWritten):
            chapters[chapter.ring] = event.seq, chapter
        elif line := event.body(RingDescribed):
            days = {"first_day": line.started_at.date(), "last_day": line.ended_at.date()}
            lines.append(vars(line) | days | {"seq": event.seq, "scenes": list(line.scenes)})
            changed.add(line.ring)
        elif retraction := event.body(EventRetracted):
            retractions.append([event.seq, persona, retraction.seq])
    insert_rows(connection, RingLineRow, persona, lines)
    _replace_chapters(connection, persona, chapters)
    for table in ("chapter", "ring_line"):
        query = f"UPDATE {table} SET retracted_seq = %s WHERE persona = %s AND seq = %s RETURNING ring"
        changed.update(ring for values in retractions for (ring,) in connection.execute(query, values))
    if changed_scenes:
        query = "SELECT DISTINCT ring FROM scene WHERE persona = %s AND number = ANY(%s::int[]) AND ring IS NOT NULL"
        changed.update(
            ring for (ring,) in connection.execute(query, [persona, integers(changed_scenes)], prepare=False)
        )
    if changed or chapters:
        values = {"persona": persona, "rings": integers({*changed, *chapters})}
        connection.execute(
            "DELETE FROM undescribed WHERE persona = %(persona)s AND subject = ANY(%(rings)s::int[])", values
        )
        connection.execute(_STALE, values, prepare=False)
    if lines or retractions or any(event.type == SettingChanged.TYPE for event in events):
        _fold_eras(connection, persona, events[-1].seq)


def _place(connection: Connection, persona: UUID, seq: int, placed: RingsPlaced) -> None:
    for ring in placed.rings:
        connection.execute(_PLACE, vars(ring) | {"persona": persona, "seq": seq})
        query = "UPDATE scene SET ring = %s WHERE persona = %s AND number = ANY(%s::int[])"
        connection.execute(query, [ring.number, persona, integers(ring.scenes)], prepare=False)


def _replace_chapters(connection: Connection, persona: UUID, chapters: dict[int, tuple[int, ChapterWritten]]) -> None:
    for table in ("chapter", "chapter_line") if chapters else ():
        connection.execute(f"DELETE FROM {table} WHERE persona = %s AND ring = ANY(%s)", [persona, list(chapters)])
    editions = []
    for seq, chapter in chapters.values():
        days = _days_of_scenes(connection, persona, seq, chapter)
        # With no generation it counts as out of date, and is written again.
        generation = 0 if is_misdated(chapter, days) else chapter.generation
        editions.append(vars(chapter) | {"seq": seq, "generation": generation})
    insert_rows(connection, ChapterRow, persona, editions)
    rows = (
        {"ring": ring, "line": line, "parent": entry.parent, "text": text}
        | {"scenes": integers(entry.scenes), "message_seqs": integers(entry.message_seqs)}
        for ring, (_, chapter) in chapters.items()
        for line, (entry, text) in enumerate(zip(chapter.lines, chapter.text.split("\n"), strict=False), start=1)
    )
    insert_rows(connection, ChapterLineRow, persona, rows)


def _days_of_scenes(connection: Connection, persona: UUID, seq: int, chapter: ChapterWritten) -> dict[int, list[date]]:
    """The days that each scene's summaries had given it when the chapter was written."""
    rows = connection.execute(
        """
        SELECT wanted, ARRAY(
            SELECT day FROM (SELECT * FROM scene_summary WHERE scene = wanted AND persona = %s OFFSET 0) m
            WHERE seq < %s
        )
        FROM unnest(%s::int[]) wanted
        """,
        [persona, seq, integers({scene for entry in chapter.lines for scene in (entry.scenes[0], entry.scenes[-1])})],
        prepare=False,
    )
    return dict(rows.fetchall())


def _fold_eras(connection: Connection, persona: UUID, known_at: int) -> None:
    query = f"SELECT {ENTRY_COLUMNS} {LATEST_LINES.format(schema='')}"
    entries = [Entry(*row) for row in connection.execute(query, {"persona": persona, "known_at": known_at})]
    eras = eras_of(page_of(entries, read_settings(connection, persona, known_at).page_chars))
    connection.execute(
        """
        UPDATE ring SET era = (%(eras)s::int[])[number]
        WHERE persona = %(persona)s AND era IS DISTINCT FROM (%(eras)s::int[])[number]
        """,
        {"persona": persona, "eras": [eras.get(number) for number in range(1, max(eras, default=0) + 1)]},
    )
