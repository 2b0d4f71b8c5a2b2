"""How far messages have been cut into scenes, and scenes placed in rings."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.messages import is_live
from memory_platform.schemas import rings
from memory_platform.schemas.axioms import AxiomApproved
from memory_platform.schemas.events import KeySpent, LogErased, MessagePerceived, ReplyKept
from memory_platform.schemas.identity import AnchorSet
from memory_platform.services.database import Connection

# Live talk is left this long, so that a sitting isn't summarised again after every turn.
SETTLING = timedelta(minutes=30)
TALK = (MessagePerceived.TYPE, ReplyKept.TYPE)

CAUSES: dict[str, rings.Reason] = {
    AxiomApproved.TYPE: "axiom",
    AnchorSet.TYPE: "anchor",
    rings.RingRequested.TYPE: "admin",
}

_MOST_CAUSES = 100
_COLUMNS = ("latest_message", "cut_seq", "cut_through", "cut_due_at", "placed_seq", "cause_seqs", "erasure_seq")


class Cursor:
    def __init__(self, connection: Connection, persona: UUID) -> None:
        query = f"SELECT {', '.join(_COLUMNS)} FROM ring_cursor WHERE persona = %s"
        row = connection.execute(query, [persona]).fetchone() or (0, 0, 0, None, 0, [], 0)
        self.latest_message, self.cut_seq, self.cut_through, self.cut_due_at = row[:4]
        self.placed_seq, self.cause_seqs, self.erasure_seq = row[4:]
        self._stored = list(row)

    def note(self, event: Event) -> None:
        if event.type in TALK:
            if event.json is not None:
                due_at = _due_at(event)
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
        values = [getattr(self, name) for name in _COLUMNS]
        if values == self._stored:
            return
        self._stored = values
        connection.execute(
            f"""
            INSERT INTO ring_cursor (persona, {", ".join(_COLUMNS)}) VALUES (%s{", %s" * len(_COLUMNS)})
            ON CONFLICT (persona) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)}
            """,
            [persona, *values],
        )

    def forget(self, connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> None:
        """Become what it would be without this talk, whose bodies are gone from the log."""
        if self.cause_seqs:
            first = _talk_between(connection, persona, 0, through, "ASC")
            self.cause_seqs = [seq for seq in self.cause_seqs if 0 < first < seq]
        if any(event.seq == self.latest_message for event in erased):
            self.latest_message = _talk_between(connection, persona, 0, self.latest_message, "DESC")
        if self.cut_due_at is None:
            return
        cut_through, cut_seq = _last_whole_cut(connection, persona, self.cut_seq)
        # The time holds, unless erased talk had set it, or was all that this cut had left over.
        if any(cut_through < each.seq < cut_seq or _due_at(each) == self.cut_due_at for each in erased):
            self.cut_due_at = _earliest_due(connection, persona, cut_seq, self.latest_message)


def _due_at(talk: Event) -> datetime:
    settles = talk.type == ReplyKept.TYPE or is_live(talk)
    return talk.recorded_at + SETTLING if settles else talk.recorded_at


def _earliest_due(connection: Connection, persona: UUID, after: int, through: int) -> datetime | None:
    times: list[datetime] = []
    # An import is followed by a long stretch of what was derived from it.
    while first := _talk_between(connection, persona, after, through, "ASC"):
        events, after = read.read_batch(connection, persona, first - 1, through, TALK)
        times.append(min(_due_at(event) for event in events if event.json))
    return min(times, default=None)


def _last_whole_cut(connection: Connection, persona: UUID, through: int) -> tuple[int, int]:
    """How far the last cut that left no talk over had read, and its own position. Both are 0 if there is none."""
    while cuts := read.of_types(connection, persona, [rings.ScenesCut.TYPE], through, last=1):
        [event] = cuts
        cut = event.body(rings.ScenesCut)
        if cut and not _talk_between(connection, persona, cut.through, event.seq, "ASC"):
            return cut.through, event.seq
        through = event.seq - 1
    return 0, 0


def _talk_between(connection: Connection, persona: UUID, after: int, through: int, order: str) -> int:
    """The first or the last position of talk that hasn't been erased, or 0."""
    row = connection.execute(
        f"""
        SELECT seq FROM (
            SELECT persona, seq, type FROM log.event WHERE persona = %s AND seq > %s AND seq <= %s
            ORDER BY seq {order} OFFSET 0
        ) e
        WHERE type = ANY(%s) AND EXISTS (SELECT FROM log.body b WHERE (b.persona, b.seq) = (e.persona, e.seq) OFFSET 0)
        LIMIT 1
        """,
        [persona, after, through, list(TALK)],
    ).fetchone()
    return int(row[0]) if row else 0
