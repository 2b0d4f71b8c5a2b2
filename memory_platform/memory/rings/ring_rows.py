"""The projector's rows for rings, chapters and eras."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.rings.chapters import is_misdated, lines_of
from memory_platform.memory.rings.page import PageEntry, PageRow, eras_of, page_of
from memory_platform.memory.rings.scene_rows import integers
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.events import (
    EventRetracted,
    SettingChanged,
)
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.ring_tables import (
    ChapterLineRow,
    ChapterRow,
    EraLineRow,
    MessageMarkRow,
    RingLineRow,
    RingWritingRow,
)
from memory_platform.schemas.rings import (
    ChapterWritten,
    EraWritten,
    RingChecked,
    RingDescribed,
    RingsPlaced,
    RingWritten,
    SceneSummarised,
)
from memory_platform.services.database import Connection, execute_afresh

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


def entry_columns(schema: str) -> str:
    """Those of a `PageEntry`, to select from `LATEST_LINES`."""
    return f"""
        r.number, l.seq, l.first_day, l.last_day, l.language, l.stage, l.motto, l.text, NOT l.is_final, l.model,
        l.message_seqs, (
            SELECT json_agg(json_build_array(e.seq, e.rings, e.text) ORDER BY e.seq) FROM {schema}era_line e
            WHERE (e.persona, e.first_ring) = (r.persona, r.number) AND e.seq <= %(known_at)s
                AND (e.retracted_seq IS NULL OR e.retracted_seq > %(known_at)s)
        )
    """


# An open ring grows with every scene, and the model isn't asked about it more often than this.
_REWRITING = timedelta(hours=6)

_PLACE = """
    INSERT INTO ring AS r
        (persona, number, started_at, ended_at, closed, reason, score_hundredths, cause_seq, changed_seq, shaped_seq)
    VALUES (%(persona)s, %(number)s, %(started_at)s, %(ended_at)s, %(closed)s, %(reason)s, %(score_hundredths)s,
        %(cause_seq)s, %(seq)s, %(seq)s)
    ON CONFLICT (persona, number) DO UPDATE
    SET started_at = excluded.started_at, ended_at = excluded.ended_at, closed = excluded.closed,
        changed_seq = excluded.changed_seq,
        shaped_seq = CASE WHEN %(is_divided)s OR r.closed <> excluded.closed THEN %(seq)s ELSE r.shaped_seq END
"""
_STALE = """
    INSERT INTO undescribed
    SELECT r.persona, r.number,
        greatest(changed.seq, c.seq, c.retracted_seq, hidden.seq, k.erasure_seq), NOT r.closed
    FROM ring r
    JOIN ring_cursor k USING (persona)
    LEFT JOIN chapter c ON (c.persona, c.ring) = (r.persona, r.number)
    LEFT JOIN LATERAL (
        SELECT * FROM ring_line l WHERE (l.persona, l.ring) = (r.persona, r.number) AND l.retracted_seq IS NULL
        ORDER BY l.seq DESC LIMIT 1
    ) l ON true,
    -- What may change even a closed ring's line.
    LATERAL (
        SELECT greatest(
            r.shaped_seq,
            (SELECT max(seq) FROM ring_writing w WHERE (w.persona, w.ring) = (r.persona, r.number)),
            (
                SELECT max(m.seq) FROM message_mark m
                JOIN scene_message p ON (p.persona, p.seq) = (m.persona, m.message_seq)
                JOIN scene s ON (s.persona, s.number) = (p.persona, p.scene)
                WHERE m.persona = r.persona AND m.by_fact AND s.ring = r.number
            )
        ) AS seq
    ) reread,
    LATERAL (
        SELECT greatest(r.changed_seq, reread.seq, max(summary_seq)) AS seq
        FROM scene s WHERE (s.persona, s.ring) = (r.persona, r.number)
    ) changed,
    LATERAL (SELECT max(retracted_seq) AS seq FROM ring_line h WHERE (h.persona, h.ring) = (r.persona, r.number)) hidden
    WHERE r.persona = %(persona)s AND r.number = ANY(%(rings)s::int[]) AND (
        c.ring IS NULL OR c.retracted_seq IS NOT NULL OR l.ring IS NULL
        OR greatest(c.generation, CASE WHEN c.seq = r.checked_chapter THEN r.checked_generation END) < changed.seq
        OR greatest(l.generation, CASE WHEN l.seq = r.checked_line THEN r.checked_generation END)
            < CASE WHEN l.is_final THEN greatest(reread.seq, hidden.seq) ELSE greatest(changed.seq, hidden.seq) END
    )
"""
# A ring is the model's to write once the model has read one of its scenes.
_UNWRITTEN = """
    INSERT INTO unwritten_ring
    SELECT r.persona, r.number, greatest(r.shaped_seq, asked.seq, w.seq, hidden.seq, k.erasure_seq), NOT r.closed,
        CASE WHEN r.closed OR w.seq IS NULL THEN 'epoch' ELSE w.recorded_at + %(rewriting)s END
    FROM ring r
    JOIN ring_cursor k USING (persona)
    LEFT JOIN LATERAL (
        SELECT * FROM ring_writing w WHERE (w.persona, w.ring) = (r.persona, r.number) AND w.retracted_seq IS NULL
        ORDER BY w.seq DESC LIMIT 1
    ) w ON true,
    LATERAL (
        SELECT max(m.seq) AS seq FROM scene s,
            LATERAL (SELECT * FROM scene_summary m WHERE (m.persona, m.seq) = (s.persona, s.summary_seq) OFFSET 0) m
        WHERE (s.persona, s.ring) = (r.persona, r.number) AND m.model IS NOT NULL
    ) asked,
    LATERAL (
        SELECT max(retracted_seq) AS seq FROM ring_writing h WHERE (h.persona, h.ring) = (r.persona, r.number)
    ) hidden
    WHERE r.persona = %(persona)s AND r.number = ANY(%(rings)s::int[]) AND asked.seq IS NOT NULL
        AND coalesce(w.generation, 0) < greatest(r.shaped_seq, asked.seq)
"""
_CHECKED = """
    UPDATE ring
    SET checked_generation = %(generation)s, checked_chapter = %(chapter_seq)s, checked_line = %(line_seq)s
    WHERE persona = %(persona)s AND number = %(ring)s
"""


def fold_rings(connection: Connection, persona: UUID, events: Sequence[Event], changed_scenes: Collection[int]) -> None:
    changed = _fold_marks(connection, persona, events)
    chapters: dict[int, tuple[int, ChapterWritten]] = {}
    lines, writings, eras, retractions = [], [], [], []
    for event in events:
        if placed := event.body(RingsPlaced):
            _place(connection, persona, event.seq, placed)
            changed.update(ring.number for ring in placed.rings)
        elif chapter := event.body(ChapterWritten):
            chapters[chapter.ring] = event.seq, chapter
        elif line := event.body(RingDescribed):
            lines.append(_line_row(connection, persona, event, line))
            changed.add(line.ring)
        elif checked := event.body(RingChecked):
            connection.execute(_CHECKED, vars(checked) | {"persona": persona})
            changed.add(checked.ring)
        elif written := event.body(RingWritten):
            writings.append(vars(written) | {"seq": event.seq, "recorded_at": event.recorded_at})
            changed.add(written.ring)
        elif era := event.body(EraWritten):
            eras.append({"first_ring": era.rings[0], "seq": event.seq, "rings": list(era.rings), "text": era.text})
        elif retraction := event.body(EventRetracted):
            retractions.append([event.seq, persona, retraction.seq])
    insert_rows(connection, RingLineRow, persona, lines)
    insert_rows(connection, RingWritingRow, persona, writings)
    insert_rows(connection, EraLineRow, persona, eras)
    _replace_chapters(connection, persona, chapters)
    for table in ("chapter", "ring_line", "ring_writing", "era_line"):
        column = "first_ring" if table == "era_line" else "ring"
        query = f"UPDATE {table} SET retracted_seq = %s WHERE persona = %s AND seq = %s RETURNING {column}"
        changed.update(ring for values in retractions for (ring,) in connection.execute(query, values))
    if changed_scenes:
        changed |= rings_of(connection, persona, changed_scenes)
    if changed or chapters:
        note_stale(connection, persona, {*changed, *chapters})
    if lines or eras or retractions or any(event.type == SettingChanged.TYPE for event in events):
        fold_eras(connection, persona, events[-1].seq)


def _fold_marks(connection: Connection, persona: UUID, events: Sequence[Event]) -> set[int]:
    """Returns the rings whose messages gained or lost a mark."""
    rows = []
    for event in events:
        if (fact := event.body(FactAdded)) and (fact.sensitive or fact.turning_point):
            mark = {"by_fact": True, "is_private": fact.sensitive, "is_change": fact.turning_point}
            seqs = set(fact.source_seqs)
        elif summary := event.body(SceneSummarised):
            mark = {"by_fact": False, "is_private": False, "is_change": True}
            seqs = {line.message_seqs[0] for line in summary.lines if line.weight == "turning"}
        else:
            continue
        rows += [mark | {"seq": event.seq, "message_seq": seq, "waits": mark["is_change"]} for seq in seqs]
    insert_rows(connection, MessageMarkRow, persona, rows)
    retracted = [retraction.seq for event in events if (retraction := event.body(EventRetracted))]
    changed = rings_marked_by(connection, persona, [*(row["seq"] for row in rows), *retracted])
    delete_at(connection, persona, retracted, MessageMarkRow)
    return changed


def rings_marked_by(connection: Connection, persona: UUID, seqs: Collection[int]) -> set[int]:
    query = """
        SELECT DISTINCT s.ring FROM message_mark m
        JOIN scene_message p ON (p.persona, p.seq) = (m.persona, m.message_seq)
        JOIN scene s ON (s.persona, s.number) = (p.persona, p.scene)
        WHERE m.persona = %s AND m.seq = ANY(%s::bigint[]) AND s.ring IS NOT NULL
    """
    return {ring for (ring,) in execute_afresh(connection, query, [persona, integers(seqs)])} if seqs else set()


def _line_row(connection: Connection, persona: UUID, event: Event, line: RingDescribed) -> dict[str, object]:
    message_seqs = line.message_seqs
    if message_seqs is None:
        # Version 0.1.0 didn't say which messages a line quotes, but the summaries that it names do.
        sources = read.by_seq(connection, persona, read.seqs_of(connection, persona, event.sources).values()).values()
        told = lines_of([summary for each in sources if (summary := each.body(SceneSummarised)) and summary.text])
        message_seqs = tuple(
            sorted(seq for each in told if each.text[:40] in line.text for seq in each.line.message_seqs)
        )
    days = {"first_day": line.started_at.date(), "last_day": line.ended_at.date()}
    return vars(line) | days | {"seq": event.seq, "scenes": list(line.scenes), "message_seqs": list(message_seqs)}


def rings_of(connection: Connection, persona: UUID, scenes: Collection[int]) -> set[int]:
    query = "SELECT DISTINCT ring FROM scene WHERE persona = %s AND number = ANY(%s::int[]) AND ring IS NOT NULL"
    return {ring for (ring,) in execute_afresh(connection, query, [persona, integers(scenes)])}


def note_stale(connection: Connection, persona: UUID, numbers: Collection[int]) -> None:
    values = {"persona": persona, "rings": integers(numbers), "rewriting": _REWRITING}
    for table, query in (("undescribed", _STALE), ("unwritten_ring", _UNWRITTEN)):
        connection.execute(
            f"DELETE FROM {table} WHERE persona = %(persona)s AND subject = ANY(%(rings)s::int[])", values
        )
        execute_afresh(connection, query, values)


def _place(connection: Connection, persona: UUID, seq: int, placed: RingsPlaced) -> None:
    for ring in placed.rings:
        connection.execute(_PLACE, vars(ring) | {"persona": persona, "seq": seq})
        query = "UPDATE scene SET ring = %s WHERE persona = %s AND number = ANY(%s::int[])"
        execute_afresh(connection, query, [ring.number, persona, integers(ring.scenes)])
    if placed.change_seqs:
        query = "UPDATE message_mark SET waits = false WHERE persona = %s AND seq = ANY(%s::bigint[])"
        execute_afresh(connection, query, [persona, integers(placed.change_seqs)])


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
    rows = execute_afresh(
        connection,
        """
        SELECT wanted, ARRAY(
            SELECT day FROM (SELECT * FROM scene_summary WHERE scene = wanted AND persona = %s OFFSET 0) m
            WHERE seq < %s
        )
        FROM unnest(%s::int[]) wanted
        """,
        [persona, seq, integers({scene for entry in chapter.lines for scene in (entry.scenes[0], entry.scenes[-1])})],
    )
    return dict(rows.fetchall())


def fold_eras(connection: Connection, persona: UUID, known_at: int) -> None:
    query = f"SELECT {entry_columns('')} {LATEST_LINES.format(schema='')}"
    entries = [PageEntry(*row) for row in connection.execute(query, {"persona": persona, "known_at": known_at})]
    page = page_of(entries, read_settings(connection, persona, known_at).page_chars)
    eras = eras_of(page)
    connection.execute(
        """
        UPDATE ring SET era = (%(eras)s::int[])[number]
        WHERE persona = %(persona)s AND era IS DISTINCT FROM (%(eras)s::int[])[number]
        """,
        {"persona": persona, "eras": [eras.get(number) for number in range(1, max(eras, default=0) + 1)]},
    )
    connection.execute("DELETE FROM unwritten_era WHERE persona = %s", [persona])
    if waiting := [row.rings[0].number for row in page if _waits_for_the_model(row)]:
        connection.execute(_UNWRITTEN_ERAS, {"persona": persona, "rings": waiting})


_UNWRITTEN_ERAS = """
    INSERT INTO unwritten_era SELECT persona, unnest(%(rings)s::int[]), greatest(
        erasure_seq,
        (SELECT max(greatest(seq, retracted_seq)) FROM ring_line WHERE persona = %(persona)s),
        (SELECT max(greatest(seq, retracted_seq)) FROM era_line WHERE persona = %(persona)s)
    ), false
    FROM ring_cursor WHERE persona = %(persona)s
"""


def _waits_for_the_model(row: PageRow) -> bool:
    """An era is written once the model has written one of its rings, and again if one gets a new line."""
    if not row.level or not any(ring.model for ring in row.rings):
        return False
    return not row.written_era or row.written_era.seq < max(ring.seq for ring in row.rings)


# The latest edition that still has its body, and what retracted it. A quote inside a text is escaped.
_STANDING_CHAPTER = f"""
    SELECT e.seq, (
        SELECT r.seq FROM log.event r
        WHERE r.type = '{EventRetracted.TYPE}' AND r.sources[1] = e.uid AND r.persona = e.persona
            AND r.seq + 0 <= %(through)s
    )
    FROM (
        SELECT persona, seq, uid FROM log.event
        WHERE persona = %(persona)s AND type = '{ChapterWritten.TYPE}' AND seq <= %(latest)s ORDER BY seq DESC OFFSET 0
    ) e, LATERAL (SELECT body FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0) b
    WHERE strpos(b.body, '"ring":' || %(ring)s || ',') > 0
    LIMIT 1
"""


def take_standing_chapter(connection: Connection, persona: UUID, ring: int, through: int) -> None:
    connection.execute("DELETE FROM chapter_line WHERE persona = %s AND ring = %s", [persona, ring])
    query = "DELETE FROM chapter WHERE persona = %s AND ring = %s RETURNING seq"
    for (latest,) in connection.execute(query, [persona, ring]).fetchall():
        values = {"persona": persona, "ring": str(ring), "latest": latest, "through": through}
        for seq, retracted_seq in connection.execute(_STANDING_CHAPTER, values).fetchall():
            chapter = read.by_seq(connection, persona, [seq])[seq].body(ChapterWritten)
            assert chapter is not None
            _replace_chapters(connection, persona, {ring: (seq, chapter)})
            query = "UPDATE chapter SET retracted_seq = %s WHERE persona = %s AND ring = %s"
            connection.execute(query, [retracted_seq, persona, ring])
