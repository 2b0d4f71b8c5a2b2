"""The projector of scenes, chapters and rings. It stores what the derivers decided, and what they have yet to."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log.event import Event
from memory_platform.memory.rings import ring_rows, scene_rows
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas import ring_tables as tables
from memory_platform.schemas import rings
from memory_platform.schemas.axioms import AxiomApproved
from memory_platform.schemas.events import (
    EventRetracted,
    KeySpent,
    LogErased,
    MessagePerceived,
    ReplyKept,
    SettingChanged,
)
from memory_platform.schemas.identity import AnchorSet
from memory_platform.services.database import Connection

CAUSES: dict[str, rings.Reason] = {
    AxiomApproved.TYPE: "axiom",
    AnchorSet.TYPE: "anchor",
    rings.RingRequested.TYPE: "admin",
}

_MOST_CAUSES = 100
_COLUMNS = ("latest_message", "cut_seq", "cut_through", "cut_due_at", "placed_seq", "cause_seqs", "erasure_seq")


class _Cursor:
    def __init__(self, connection: Connection, persona: UUID) -> None:
        query = f"SELECT {', '.join(_COLUMNS)} FROM ring_cursor WHERE persona = %s"
        row = connection.execute(query, [persona]).fetchone() or (0, 0, 0, None, 0, [], 0)
        self.latest_message, self.cut_seq, self.cut_through, self.cut_due_at = row[:4]
        self.placed_seq, self.cause_seqs, self.erasure_seq = row[4:]

    def note(self, event: Event) -> None:
        if event.type in (MessagePerceived.TYPE, ReplyKept.TYPE):
            if event.json is not None:
                due_at = event.recorded_at + scene_rows.SETTLING if _is_live(event) else event.recorded_at
                self.latest_message, self.cut_due_at = event.seq, min(due_at, self.cut_due_at or due_at)
        elif cut := event.body(rings.ScenesCut):
            self.cut_seq, self.cut_through = event.seq, cut.through
            if cut.through >= self.latest_message:
                self.cut_due_at = None
        elif placed := event.body(rings.RingsPlaced):
            self.placed_seq = event.seq
            self.cause_seqs = [seq for seq in self.cause_seqs if seq not in placed.cause_seqs]
        elif event.type in CAUSES:
            # What a persona is given before its first message is where it starts from, and no change.
            if self.latest_message and event.json is not None:
                self.cause_seqs = [*self.cause_seqs, event.seq][-_MOST_CAUSES:]
        elif event.type in (LogErased.TYPE, KeySpent.TYPE):
            self.erasure_seq = event.seq

    def save(self, connection: Connection, persona: UUID) -> None:
        connection.execute(
            f"""
            INSERT INTO ring_cursor (persona, {", ".join(_COLUMNS)}) VALUES (%s{", %s" * len(_COLUMNS)})
            ON CONFLICT (persona) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}
            """,
            [persona, *(getattr(self, name) for name in _COLUMNS)],
        )


def _is_live(event: Event) -> bool:
    # Looking for this first spares an import the parsing of each of its messages.
    message = event.body(MessagePerceived) if "true" in (event.json or "") else None
    return event.type == ReplyKept.TYPE or bool(message and message.live)


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    cursor = _Cursor(connection, persona)
    for event in events:
        cursor.note(event)
    cursor.save(connection, persona)
    connection.execute("DELETE FROM uncut WHERE persona = %s", [persona])
    if cursor.cut_due_at:
        row = {"subject": cursor.cut_seq, "generation": 0, "live": False, "due_at": cursor.cut_due_at}
        insert_rows(connection, tables.UncutRow, persona, [row])
    if events := [event for event in events if event.type not in (MessagePerceived.TYPE, ReplyKept.TYPE)]:
        scenes = scene_rows.fold(connection, persona, events)
        ring_rows.fold(connection, persona, events, scenes)
        _note_pending(connection, persona, cursor, is_after_erasure=cursor.erasure_seq >= events[0].seq)


def _note_pending(connection: Connection, persona: UUID, cursor: _Cursor, *, is_after_erasure: bool) -> None:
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
    effort=4,
)
