"""The stream as a table."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.faculties.thoughts.phrases import emotion_text
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.settings import settings_in
from memory_platform.memory.language import language_for
from memory_platform.memory.messages import is_live
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.emotion import MoodMoved
from memory_platform.schemas.events import EventRetracted, MessagePerceived, SettingChanged
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.schemas.thought_tables import FiringRow, StreamItemRow, ThinkerRow, UnattendedRow, WatchedRow
from memory_platform.schemas.thoughts import ItemAttended, RoleFired, ThoughtFormed
from memory_platform.services.database import Connection

# The valence, in thousandths, from which a push on the mood is an item.
_FELT = 400

_Row = dict[str, object]


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    waiting: dict[int, bool] = {}
    items: dict[int, _Row] = {}
    watched, firings, pushes = [], [], []
    answered, replaced, retracted, lost = [], [], [], []
    for event in events:
        if event.json is None:
            lost += event.sources if event.type == ItemAttended.TYPE else []
        elif event.type == MessagePerceived.TYPE:
            waiting[event.seq] = is_live(event)
        elif score := event.body(ItemAttended):
            items[score.seq] = vars(score) | {"scored_seq": event.seq, "at": event.happened_at, "depth": 0}
            answered.append(score.seq)
            replaced += [score.seq] if score.model else []
        elif thought := event.body(ThoughtFormed):
            items[event.seq] = vars(thought) | _own_row(event)
        elif (push := event.body(MoodMoved)) and push.cause == "perception" and abs(push.valence) >= _FELT:
            pushes.append((event, push))
        elif firing := event.body(RoleFired):
            firings.append(
                {"seq": event.seq, "item": firing.seq, "role": firing.role, "failed": firing.outcome == "failed"}
            )
        elif (knowledge := event.body(KnowledgeNoted)) and knowledge.kind != "statement":
            watched.append({"seq": event.seq, "text": knowledge.text})
        elif retraction := event.body(EventRetracted):
            retracted.append(retraction.seq)
        elif (change := event.body(SettingChanged)) and change.key == "thought_calls":
            connection.execute("DELETE FROM thinker WHERE persona = %s", [persona])
            insert_rows(connection, ThinkerRow, persona, [{"daily_calls": change.value}] if change.value else [])

    # A score that was erased by itself is not made again.
    answered += [*retracted, *(read.seqs_of(connection, persona, lost).values() if lost else ())]
    _delete(connection, persona, "unattended", "subject", [seq for seq in answered if waiting.pop(seq, None) is None])
    pending = ({"subject": seq, "generation": 0, "live": live} for seq, live in waiting.items())
    insert_rows(connection, UnattendedRow, persona, pending)
    _delete(connection, persona, "stream_item", "seq", replaced)
    insert_rows(connection, StreamItemRow, persona, [*items.values(), *_emotions(connection, persona, pushes, events)])
    insert_rows(connection, WatchedRow, persona, watched)
    insert_rows(connection, FiringRow, persona, firings)
    for table in ("stream_item", "watched"):
        _delete(connection, persona, table, "seq", retracted)


def _own_row(event: Event) -> _Row:
    return {"seq": event.seq, "scored_seq": event.seq, "at": event.happened_at, "pull": 0, "live": True}


def _emotions(
    connection: Connection, persona: UUID, pushes: Sequence[tuple[Event, MoodMoved]], batch: Sequence[Event]
) -> list[_Row]:
    if not pushes:
        return []
    causes = {event.seq: event for event in batch}
    if earlier := [push.seq for _, push in pushes if push.seq and push.seq not in causes]:
        causes |= read.by_seq(connection, persona, earlier)
    changes = read.of_types(connection, persona, [SettingChanged.TYPE], pushes[-1][0].seq)
    changed = [sum(change.seq < event.seq for change in changes) for event, _ in pushes]
    settings = {count: settings_in(changes[:count])[0] for count in set(changed)}
    rows = []
    for (event, push), then in zip(pushes, map(settings.__getitem__, changed), strict=True):
        if then.thoughts and push.seq and (message := causes[push.seq].body(MessagePerceived)):
            text = emotion_text(language_for(then, message.text), push.valence, push.arousal, message.text)
            attention = round(0.6 * abs(push.valence) + 0.4 * push.arousal)
            felt = {"type": "emotion", "text": text, "attention": attention, "cause_seq": push.seq, "depth": 1}
            rows.append(_own_row(event) | felt)
    return rows


def _delete(connection: Connection, persona: UUID, table: str, column: str, seqs: list[int]) -> None:
    if seqs:
        connection.execute(f"DELETE FROM {table} WHERE persona = %s AND {column} = ANY(%s::bigint[])", [persona, seqs])


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    seqs = {event.seq for event in erased}
    # A score that goes without its perception may have taken another's place.
    if any(score.seq not in seqs for event in erased if (score := event.body(ItemAttended))):
        return False
    delete_at(connection, persona, seqs, UnattendedRow, StreamItemRow, WatchedRow, FiringRow)
    return True


_OWN_BODIES = (ItemAttended, ThoughtFormed, RoleFired)
_BODIES = (*_OWN_BODIES, MessagePerceived, EventRetracted, MoodMoved, KnowledgeNoted, SettingChanged)

THOUGHTS = Projector(
    name="thoughts",
    version=2,
    types=frozenset(body.TYPE for body in _BODIES),
    tables=(UnattendedRow, StreamItemRow, WatchedRow, FiringRow, ThinkerRow),
    fold=_fold,
    forget=_forget,
    effort=8,
)
