"""Emotion's tables. It is one projector, so that a turn has one checkpoint to move."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.faculties.emotion import joining
from memory_platform.faculties.emotion.edges import End
from memory_platform.faculties.emotion.joining import Arrival
from memory_platform.faculties.emotion.mood import fold_pushes, forget_pushes
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.messages import is_live
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_at, insert_rows
from memory_platform.schemas.emotion import Appraised, CardWritten, MoodMoved, NarrativeWritten, RecalledTogether
from memory_platform.schemas.emotion_tables import (
    AppraisalRow,
    CardRow,
    EdgeEndRow,
    EdgeRow,
    JointRecallRow,
    MoodRow,
    NarrativeRow,
    OpenEndsRow,
    RecollectionRow,
    UnappraisedRow,
    UnwrittenNarrativeRow,
)
from memory_platform.schemas.events import EventRetracted, MessagePerceived
from memory_platform.services.database import Connection

# A retraction does not rewind the mood.
_GONE_WHEN_RETRACTED = ("appraisal", "card", "narrative", "recollection")


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    waiting: dict[int, bool] = {}
    # In the order of the log: a new end, or the seq of one that is retracted.
    ends: list[Arrival | int] = []
    cards, narratives, recalls, lost = [], [], {}, []
    for event in events:
        if event.json is None:
            lost += event.sources if event.type == Appraised.TYPE else []
        elif event.type == MessagePerceived.TYPE:
            waiting[event.seq] = is_live(event)
        elif appraisal := event.body(Appraised):
            end = End(appraisal.seq, int(event.happened_at.timestamp()), appraisal.valence, appraisal.arousal)
            ends.append(Arrival(end, event.seq))
        elif retraction := event.body(EventRetracted):
            ends.append(retraction.seq)
        elif recalled := event.body(RecalledTogether):
            recalls[event.seq] = recalled
        elif card := event.body(CardWritten):
            cards.append({"message_seq": card.message_seq, "seq": event.seq, "image": card.text.partition("\n")[2]})
        elif narrative := event.body(NarrativeWritten):
            narratives.append({"seq": event.seq, "at": event.at, "text": narrative.text})

    appraised = [each.end for each in ends if isinstance(each, Arrival)]
    retracted = [each for each in ends if isinstance(each, int)]
    # An appraisal that was erased by itself is not made again.
    answered = [
        *(end.seq for end in appraised),
        *retracted,
        *(read.seqs_of(connection, persona, lost).values() if lost else ()),
    ]
    _keep_waiting(connection, persona, waiting, answered)
    insert_rows(connection, AppraisalRow, persona, (end._asdict() for end in appraised))
    insert_rows(connection, CardRow, persona, cards)
    insert_rows(connection, NarrativeRow, persona, narratives)
    insert_rows(connection, RecollectionRow, persona, ({"seq": n, "seqs": list(recalls[n].seqs)} for n in recalls))
    joining.join(connection, persona, ends)
    joining.strengthen(connection, persona, {seq: recalled.appraised for seq, recalled in recalls.items()})
    fold_pushes(connection, persona, [event for event in events if event.type == MoodMoved.TYPE])
    _note_unwritten(connection, persona, [event for event in events if event.type == NarrativeWritten.TYPE])
    if retracted:
        delete_at(connection, persona, retracted, UnwrittenNarrativeRow)
        joining.unjoin(connection, persona, retracted)
        for table in _GONE_WHEN_RETRACTED:
            connection.execute(f"DELETE FROM {table} WHERE persona = %s AND seq = ANY(%s)", [persona, retracted])


def _note_unwritten(connection: Connection, persona: UUID, narratives: Sequence[Event]) -> None:
    for latest in narratives[-1:]:
        connection.execute("DELETE FROM unwritten_narrative WHERE persona = %s", [persona])
        if (narrative := latest.body(NarrativeWritten)) and not narrative.model:
            row = {"subject": latest.seq, "generation": 0, "live": True}
            insert_rows(connection, UnwrittenNarrativeRow, persona, [row])


def _keep_waiting(connection: Connection, persona: UUID, waiting: dict[int, bool], answered: list[int]) -> None:
    if earlier := [seq for seq in answered if waiting.pop(seq, None) is None]:
        connection.execute(
            "DELETE FROM unappraised WHERE persona = %s AND subject = ANY(%s::bigint[])", [persona, earlier]
        )
    rows = ({"subject": seq, "generation": 0, "live": live} for seq, live in waiting.items())
    insert_rows(connection, UnappraisedRow, persona, rows)


# Mending the edges of one memory costs about as much as folding so many events.
_EVENTS_PER_MENDING = 500
_ALWAYS_MENDED = 20


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    appraised = [appraisal.seq for event in erased if (appraisal := event.body(Appraised))]
    if len(appraised) > max(_ALWAYS_MENDED, through // _EVENTS_PER_MENDING):
        return False
    seqs = [event.seq for event in erased]
    delete_at(connection, persona, seqs, UnappraisedRow, RecollectionRow, CardRow, NarrativeRow, UnwrittenNarrativeRow)
    delete_at(connection, persona, appraised, AppraisalRow)
    joining.forget_ends(connection, persona, appraised)
    joining.forget_recalls(connection, persona, seqs)
    forget_pushes(connection, persona, [event.seq for event in erased if event.type == MoodMoved.TYPE])
    return True


_BODIES = (MessagePerceived, EventRetracted, Appraised, MoodMoved, CardWritten, RecalledTogether, NarrativeWritten)

EMOTION = Projector(
    name="emotion",
    version=3,
    types=frozenset(body.TYPE for body in _BODIES),
    tables=(
        *(UnappraisedRow, AppraisalRow, MoodRow, RecollectionRow, CardRow, NarrativeRow, UnwrittenNarrativeRow),
        *(EdgeRow, EdgeEndRow, OpenEndsRow, JointRecallRow),
    ),
    fold=_fold,
    forget=_forget,
    effort=25,
)
