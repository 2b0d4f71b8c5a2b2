"""The projector of scenes, chapters and rings. It stores what the derivers decided, and what they have yet to."""

from collections.abc import Collection, Sequence
from datetime import date
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.rings.chapters import is_misdated
from memory_platform.memory.rings.cursor import CAUSES, SETTLING, TALK, Cursor
from memory_platform.memory.rings.page import PageEntry, eras_of, page_of
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas import ring_tables as tables
from memory_platform.schemas import rings
from memory_platform.schemas.events import (
    EventRetracted,
    KeySpent,
    LogErased,
    MessagePerceived,
    ReplyKept,
    SettingChanged,
)
from memory_platform.schemas.ring_tables import ChapterLineRow, ChapterRow, RingLineRow, SceneSummaryRow
from memory_platform.schemas.rings import (
    ChapterWritten,
    RingDescribed,
    RingsPlaced,
    ScenesCut,
    SceneSummarised,
    SummaryRequested,
)
from memory_platform.services.database import Connection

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
        SELECT %(persona)s, number, generation, by_model,
            CASE WHEN by_model THEN 'epoch' ELSE ended_at + %(settling)s END
        FROM latest WHERE is_current AND is_extract AND (live OR by_model)
    )
    INSERT INTO scene (persona, number, summary_seq, started_at, ended_at, messages, live, changed_seq, room, by_model)
    SELECT %(persona)s, number, seq, 'epoch', 'epoch', 0, false, 0, 0, false FROM latest
    ON CONFLICT (persona, number) DO UPDATE SET summary_seq = excluded.summary_seq
"""


def _fold_scenes(connection: Connection, persona: UUID, events: Sequence[Event]) -> set[int]:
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
        elif retraction := event.body(EventRetracted):
            rows = connection.execute(_RETRACT, {"persona": persona, "seq": retraction.seq, "by": event.seq})
            changed.update(number for (number,) in rows)
    if changed:
        _refresh(connection, persona, changed)
    return changed


def hidden_summaries(connection: Connection, persona: UUID, known_at: int) -> set[int]:
    """Those that, at that position, had been retracted or followed by another edition."""
    rows = connection.execute(
        """
        SELECT seq FROM projection.scene_summary WHERE persona = %(persona)s
        EXCEPT
        SELECT max(seq) FROM projection.scene_summary
        WHERE persona = %(persona)s AND seq <= %(known_at)s AND (retracted_seq IS NULL OR retracted_seq > %(known_at)s)
        GROUP BY scene
        """,
        {"persona": persona, "known_at": known_at},
    )
    return {seq for (seq,) in rows}


def summarised_messages(connection: Connection, persona: UUID, summaries: Collection[int]) -> list[tuple[int, ...]]:
    """The seq of each of these summaries, beside that of each message that it stands for."""
    return connection.execute(
        "SELECT seq, unnest(message_seqs) FROM projection.scene_summary WHERE persona = %s AND seq = ANY(%s::bigint[])",
        [persona, integers(summaries)],
        binary=True,
    ).fetchall()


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


def _refresh(connection: Connection, persona: UUID, scenes: Collection[int]) -> None:
    values = {"persona": persona, "numbers": integers(scenes), "settling": SETTLING}
    for table in ("unsummarised", "unwritten"):
        query = f"DELETE FROM {table} WHERE persona = %(persona)s AND subject = ANY(%(numbers)s::bigint[])"
        connection.execute(query, values, prepare=False)
    connection.execute(_REFRESH, values, prepare=False)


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


def _fold_rings(
    connection: Connection, persona: UUID, events: Sequence[Event], changed_scenes: Collection[int]
) -> None:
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
        changed |= _rings_of(connection, persona, changed_scenes)
    if changed or chapters:
        _note_stale(connection, persona, {*changed, *chapters})
    if lines or retractions or any(event.type == SettingChanged.TYPE for event in events):
        _fold_eras(connection, persona, events[-1].seq)


def _rings_of(connection: Connection, persona: UUID, scenes: Collection[int]) -> set[int]:
    query = "SELECT DISTINCT ring FROM scene WHERE persona = %s AND number = ANY(%s::int[]) AND ring IS NOT NULL"
    return {ring for (ring,) in connection.execute(query, [persona, integers(scenes)], prepare=False)}


def _note_stale(connection: Connection, persona: UUID, numbers: Collection[int]) -> None:
    values = {"persona": persona, "rings": integers(numbers)}
    connection.execute(
        "DELETE FROM undescribed WHERE persona = %(persona)s AND subject = ANY(%(rings)s::int[])", values
    )
    connection.execute(_STALE, values, prepare=False)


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
    entries = [PageEntry(*row) for row in connection.execute(query, {"persona": persona, "known_at": known_at})]
    eras = eras_of(page_of(entries, read_settings(connection, persona, known_at).page_chars))
    connection.execute(
        """
        UPDATE ring SET era = (%(eras)s::int[])[number]
        WHERE persona = %(persona)s AND era IS DISTINCT FROM (%(eras)s::int[])[number]
        """,
        {"persona": persona, "eras": [eras.get(number) for number in range(1, max(eras, default=0) + 1)]},
    )


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    cursor = Cursor(connection, persona)
    uncut_before = cursor.cut_seq, cursor.cut_due_at
    for event in events:
        cursor.note(event)
    cursor.save(connection, persona)
    if (cursor.cut_seq, cursor.cut_due_at) != uncut_before:
        _note_uncut(connection, persona, cursor)
    if events := [event for event in events if event.type in LAYER_TYPES]:
        scenes = _fold_scenes(connection, persona, events)
        _fold_rings(connection, persona, events, scenes)
        _note_pending(connection, persona, cursor, is_after_erasure=cursor.erasure_seq >= events[0].seq)


def _note_uncut(connection: Connection, persona: UUID, cursor: Cursor) -> None:
    connection.execute("DELETE FROM uncut WHERE persona = %s", [persona])
    row = {"subject": cursor.cut_seq, "generation": 0, "live": False, "due_at": cursor.cut_due_at}
    insert_rows(connection, tables.UncutRow, persona, [row] if cursor.cut_due_at else [])


def _note_pending(connection: Connection, persona: UUID, cursor: Cursor, *, is_after_erasure: bool) -> None:
    connection.execute("DELETE FROM unplaced WHERE persona = %s", [persona])
    connection.execute(
        """
        INSERT INTO unplaced SELECT %(persona)s, %(subject)s, 0, false
        WHERE %(has_causes)s OR EXISTS (
            SELECT FROM scene s, LATERAL (
                SELECT FROM scene_summary m WHERE (m.persona, m.seq) = (s.persona, s.summary_seq)
                    AND text <> '' OFFSET 0
            ) m
            WHERE s.persona = %(persona)s AND s.ring IS NULL
        ) OR EXISTS (
            -- Only the newest ring may stay open. One that was dated in the future no longer is the newest.
            SELECT FROM ring WHERE persona = %(persona)s AND NOT closed
                AND started_at < (SELECT max(started_at) FROM ring WHERE persona = %(persona)s)
        )
        """,
        {"persona": persona, "subject": cursor.placed_seq, "has_causes": bool(cursor.cause_seqs)},
    )
    # An erased answer keeps its key, so whatever waits after an erasure needs a generation that is new.
    for table in ("unsummarised", "unwritten", "undescribed") if is_after_erasure else ():
        query = f"UPDATE {table} SET generation = greatest(generation, %s) WHERE persona = %s"
        connection.execute(query, [cursor.erasure_seq, persona])


_FORGETTABLE = {*TALK, EventRetracted.TYPE, SceneSummarised.TYPE, ChapterWritten.TYPE, RingDescribed.TYPE}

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


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    if any(event.type not in _FORGETTABLE for event in erased):
        return False
    scenes = {summary.scene for event in erased if (summary := event.body(SceneSummarised))}
    described = (event.body(ChapterWritten) or event.body(RingDescribed) for event in erased)
    numbers = {each.ring for each in described if each} | _rings_of(connection, persona, scenes)
    seqs = [event.seq for event in erased]
    query = "SELECT FROM scene WHERE persona = %s AND number = ANY(%s::int[]) AND changed_seq = ANY(%s::bigint[])"
    # A retraction has marked the scene as changed, and nothing here says when it last changed before that.
    if connection.execute(query, [persona, integers(scenes), seqs]).rowcount:
        return False
    cursor = Cursor(connection, persona)
    cursor.forget(connection, persona, [event for event in erased if event.type in TALK], through)
    cursor.save(connection, persona)
    _note_uncut(connection, persona, cursor)
    delete_at(connection, persona, seqs, SceneSummaryRow, RingLineRow)
    _refresh(connection, persona, scenes)
    for ring in numbers:
        _take_standing_chapter(connection, persona, ring, through)
    _note_stale(connection, persona, numbers)
    _fold_eras(connection, persona, through)
    _note_pending(connection, persona, cursor, is_after_erasure=False)
    return True


def _take_standing_chapter(connection: Connection, persona: UUID, ring: int, through: int) -> None:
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


RINGS = Projector(
    name="rings",
    version=2,
    types=frozenset(CAUSES).union(
        body.TYPE
        for body in (
            *(MessagePerceived, ReplyKept, EventRetracted, LogErased, KeySpent, SettingChanged),
            *(rings.ScenesCut, rings.SceneSummarised, rings.SummaryRequested),
            *(rings.RingsPlaced, rings.ChapterWritten, rings.RingDescribed),
        )
    ),
    tables=(
        *(tables.RingCursorRow, tables.SceneRow, tables.SceneMessageRow, tables.SceneSummaryRow),
        *(tables.RingRow, tables.RingLineRow, tables.ChapterRow, tables.ChapterLineRow),
        *(tables.UncutRow, tables.UnsummarisedRow, tables.UnwrittenRow, tables.UnplacedRow, tables.UndescribedRow),
    ),
    fold=_fold,
    forget=_forget,
    effort=4,
)
# The events that can change a scene, a chapter or a ring. Talk only moves the cursor.
LAYER_TYPES = RINGS.types.difference(TALK)
