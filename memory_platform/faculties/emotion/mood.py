"""Working pushes into the state, and reading it back at any time or position."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.emotion import dynamics
from memory_platform.faculties.emotion.dynamics import Axis, State, temperament_of
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.settings import settings_in
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.emotion import Affect, MoodMoved, MoodPoint
from memory_platform.schemas.emotion_settings import EmotionSettings
from memory_platform.schemas.emotion_tables import MoodRow
from memory_platform.schemas.events import SettingChanged
from memory_platform.services.database import Connection

_SCALE = 1_000_000
_MENDED_AT_ONCE = 400

_LATEST = """
    FROM {table} WHERE persona = %s AND counts_from <= %s AND at <= coalesce(%s::timestamptz, 'infinity')
    ORDER BY seq DESC LIMIT %s
"""


class StoredMood(NamedTuple):
    """The state as its latest push left it."""

    counts_from: int = 0
    at: datetime | None = None
    scaled: Sequence[int] = (0,) * 2 * len(Axis._fields)

    def state_at(self, moment: datetime, settings: EmotionSettings) -> State:
        values = [each / _SCALE for each in self.scaled]
        state = State(Axis(*values[: len(Axis._fields)]), Axis(*values[len(Axis._fields) :]))
        if self.at is None or not settings.quiet_turn_minutes:
            return state
        quiet_turns = min((moment - self.at).total_seconds() / 60 / settings.quiet_turn_minutes, 1e9)
        return dynamics.rested(state, temperament_of(settings), int(quiet_turns))


def felt_with(state: State, settings: EmotionSettings) -> Affect:
    """A held value takes the place of the state's, which goes on beneath it."""
    felt = dynamics.felt(state, temperament_of(settings))
    return Affect(
        felt.valence if settings.held_valence is None else settings.held_valence,
        felt.arousal if settings.held_arousal is None else settings.held_arousal,
    )


def moved(state: State, push: MoodMoved, settings: EmotionSettings) -> State:
    stimulus = Affect(push.valence / 1000, push.arousal / 1000)
    return dynamics.pushed(state, stimulus, temperament_of(settings), push.weight / 1000)


def read_stored(
    connection: Connection,
    persona: UUID,
    known_at: int = read.LAST_SEQ,
    as_of: datetime | None = None,
    table: str = "projection.mood",
) -> StoredMood:
    query = f"SELECT counts_from, at, state {_LATEST.format(table=table)}"
    return StoredMood(*connection.execute(query, [persona, known_at, as_of, 1]).fetchone() or ())


def read_felt(
    connection: Connection, persona: UUID, settings: EmotionSettings, known_at: int, moment: datetime | None
) -> Affect:
    stored = read_stored(connection, persona, known_at) if settings.emotion else StoredMood()
    return felt_with(stored.state_at(moment or datetime.now(UTC), settings), settings)


def read_history(
    connection: Connection, persona: UUID, known_at: int, as_of: datetime | None, count: int
) -> list[MoodPoint]:
    """Oldest first."""
    query = f"SELECT counts_from, at, valence, arousal, cause {_LATEST.format(table='projection.mood')}"
    rows = connection.execute(query, [persona, known_at, as_of, count]).fetchall()
    return [
        MoodPoint(seq, at, valence / 1000, arousal / 1000, cause) for seq, at, valence, arousal, cause in rows[::-1]
    ]


def fold_pushes(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """The state is rounded after each push, so it is the same however the events are batched."""
    pushes = [(event, push) for event in events if (push := event.body(MoodMoved))]
    if not pushes:
        return
    stored = read_stored(connection, persona, table="mood")
    insert_rows(connection, MoodRow, persona, _rows_after(connection, persona, stored, pushes))


def forget_pushes(connection: Connection, persona: UUID, erased: list[int]) -> None:
    """Work the later pushes in again, until the erased ones have faded and the states are those that were stored."""
    delete_at(connection, persona, erased, MoodRow)
    mended_through = 0
    for seq in erased:
        has_faded, after = seq < mended_through, seq
        while not has_faded:
            has_faded, after = _mend_after(connection, persona, after)
        mended_through = max(mended_through, after)


def _mend_after(connection: Connection, persona: UUID, after: int) -> tuple[bool, int]:
    """One batch. Returns whether the next needs no mending, and the position reached."""
    columns = "seq, counts_from, at, state FROM mood WHERE persona = %s"
    later = connection.execute(f"SELECT {columns} AND seq > %s ORDER BY seq LIMIT {_MENDED_AT_ONCE}", [persona, after])
    before = {seq: state for seq, *state in later}
    if not before:
        return True, after
    last = connection.execute(f"SELECT {columns} AND seq <= %s ORDER BY seq DESC LIMIT 1", [persona, after]).fetchone()
    events = sorted(read.by_seq(connection, persona, before).values())
    pushes = [(event, push) for event in events if (push := event.body(MoodMoved))]
    rows = _rows_after(connection, persona, StoredMood(*last[1:]) if last else StoredMood(), pushes)
    delete_at(connection, persona, list(before), MoodRow)
    insert_rows(connection, MoodRow, persona, rows)
    reached = events[-1].seq
    return before[reached] == [rows[-1][name] for name in ("counts_from", "at", "state")], reached


def _rows_after(
    connection: Connection, persona: UUID, stored: StoredMood, pushes: Sequence[tuple[Event, MoodMoved]]
) -> list[dict[str, object]]:
    changes = read.of_types(connection, persona, [SettingChanged.TYPE], pushes[-1][0].seq)
    change_seqs = [change.seq for change in changes]
    settings_after = {0: EmotionSettings()}
    rows: list[dict[str, object]] = []
    for event, push in pushes:
        counts_from = max(stored.counts_from, min(event.seq, push.seq or event.seq))
        changed = bisect_left(change_seqs, counts_from)
        if changed not in settings_after:
            settings_after[changed], _ = settings_in(changes[:changed])
        settings = settings_after[changed]
        at = min(event.at, event.recorded_at)
        at = max(at, stored.at or at)
        state = moved(stored.state_at(at, settings), push, settings)
        stored = StoredMood(counts_from, at, [round(_SCALE * value) for axis in state for value in axis])
        felt = felt_with(state, settings)
        rows.append(
            {"seq": event.seq, "counts_from": counts_from, "at": at, "state": stored.scaled, "cause": push.cause}
            | {"valence": round(1000 * felt.valence), "arousal": round(1000 * felt.arousal)}
        )
    return rows
