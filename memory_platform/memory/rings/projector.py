"""The projector of scenes, chapters and rings. It stores what the derivers decided, and what they have yet to."""

from collections.abc import Collection, Sequence
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.memory.rings.cursor import CAUSES, TALK, Cursor
from memory_platform.memory.rings.ring_rows import (
    fold_eras,
    fold_rings,
    note_stale,
    rings_marked_by,
    rings_of,
    take_standing_chapter,
)
from memory_platform.memory.rings.scene_rows import fold_scenes, integers, refresh_scenes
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
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.ring_tables import (
    EraLineRow,
    MessageMarkRow,
    RingLineRow,
    RingWritingRow,
    SceneSummaryRow,
    UnwrittenEraRow,
)
from memory_platform.schemas.rings import (
    ChapterWritten,
    EraWritten,
    HistoryRequested,
    RingChecked,
    RingDescribed,
    RingWritten,
    SceneSummarised,
)
from memory_platform.services.database import Connection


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


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    cursor = Cursor(connection, persona)
    uncut_before = cursor.cut_seq, cursor.cut_due_at
    for event in events:
        cursor.note(event)
    cursor.save(connection, persona)
    if (cursor.cut_seq, cursor.cut_due_at) != uncut_before:
        _note_uncut(connection, persona, cursor)
    if events := [event for event in events if event.type in LAYER_TYPES or _marks_a_message(event)]:
        scenes = fold_scenes(connection, persona, events)
        fold_rings(connection, persona, events, scenes)
        _note_pending(connection, persona, cursor, is_after_erasure=cursor.erasure_seq >= events[0].seq)


def _marks_a_message(event: Event) -> bool:
    fact = event.body(FactAdded)
    return bool(fact and (fact.sensitive or fact.turning_point))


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
            SELECT FROM message_mark m
            JOIN scene_message p ON (p.persona, p.seq) = (m.persona, m.message_seq)
            JOIN scene s ON (s.persona, s.number) = (p.persona, p.scene)
            WHERE m.persona = %(persona)s AND m.waits AND s.ring IS NOT NULL
        ) OR EXISTS (
            -- Only the newest ring may stay open. One that was dated in the future no longer is the newest.
            SELECT FROM ring WHERE persona = %(persona)s AND NOT closed
                AND started_at < (SELECT max(started_at) FROM ring WHERE persona = %(persona)s)
        )
        """,
        {"persona": persona, "subject": cursor.placed_seq, "has_causes": bool(cursor.cause_seqs)},
    )
    # An erased answer keeps its key, so whatever waits after an erasure needs a generation that is new.
    for table in (
        ("unsummarised", "unwritten", "undescribed", "unwritten_ring", "unwritten_era") if is_after_erasure else ()
    ):
        query = f"UPDATE {table} SET generation = greatest(generation, %s) WHERE persona = %s"
        connection.execute(query, [cursor.erasure_seq, persona])


_FORGETTABLE = {
    *TALK,
    *(body.TYPE for body in (EventRetracted, FactAdded, SceneSummarised, ChapterWritten, RingDescribed)),
    *(RingWritten.TYPE, EraWritten.TYPE),
}


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    if any(event.type not in _FORGETTABLE for event in erased):
        return False
    scenes = {summary.scene for event in erased if (summary := event.body(SceneSummarised))}
    described = (event.body(ChapterWritten) or event.body(RingDescribed) or event.body(RingWritten) for event in erased)
    numbers = {each.ring for each in described if each} | rings_of(connection, persona, scenes)
    seqs = [event.seq for event in erased]
    query = "SELECT FROM scene WHERE persona = %s AND number = ANY(%s::int[]) AND changed_seq = ANY(%s::bigint[])"
    # A retraction has marked the scene as changed, and nothing here says when it last changed before that.
    if connection.execute(query, [persona, integers(scenes), seqs]).rowcount:
        return False
    cursor = Cursor(connection, persona)
    cursor.forget(connection, persona, [event for event in erased if event.type in TALK], through)
    cursor.save(connection, persona)
    _note_uncut(connection, persona, cursor)
    numbers |= rings_marked_by(connection, persona, seqs)
    delete_at(connection, persona, seqs, SceneSummaryRow, RingLineRow, RingWritingRow, EraLineRow, MessageMarkRow)
    refresh_scenes(connection, persona, scenes)
    for ring in numbers:
        take_standing_chapter(connection, persona, ring, through)
    note_stale(connection, persona, numbers)
    fold_eras(connection, persona, through)
    _note_pending(connection, persona, cursor, is_after_erasure=False)
    return True


RINGS = Projector(
    name="rings",
    version=3,
    types=frozenset(CAUSES).union(
        body.TYPE
        for body in (
            *(MessagePerceived, ReplyKept, EventRetracted, LogErased, KeySpent, SettingChanged),
            *(rings.ScenesCut, rings.SceneSummarised, rings.SummaryRequested, HistoryRequested, FactAdded),
            *(rings.RingsPlaced, rings.ChapterWritten, rings.RingDescribed, RingChecked, RingWritten, EraWritten),
        )
    ),
    tables=(
        *(tables.RingCursorRow, tables.SceneRow, tables.SceneMessageRow, tables.SceneSummaryRow),
        *(tables.RingRow, tables.RingLineRow, tables.ChapterRow, tables.ChapterLineRow),
        *(tables.UncutRow, tables.UnsummarisedRow, tables.UnwrittenRow, tables.UnplacedRow, tables.UndescribedRow),
        *(RingWritingRow, EraLineRow, MessageMarkRow, tables.UnwrittenRingRow, UnwrittenEraRow),
    ),
    fold=_fold,
    forget=_forget,
    effort=4,
)
# The events that can change a scene, a chapter or a ring. Talk only moves the cursor, and a fact only makes work.
LAYER_TYPES = RINGS.types.difference(TALK, [FactAdded.TYPE])
