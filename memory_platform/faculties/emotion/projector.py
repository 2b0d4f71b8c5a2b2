"""Emotion's tables. It is one projector, so that a turn has one checkpoint to move."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.faculties.emotion.edge_rows import join, strengthen, unjoin
from memory_platform.faculties.emotion.edges import End
from memory_platform.faculties.emotion.mood_rows import fold_pushes
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.emotion import Appraised, CardWritten, MoodMoved, NarrativeWritten, RecalledTogether
from memory_platform.schemas.emotion_tables import (
    AppraisalRow,
    CardRow,
    EdgeRow,
    MoodRow,
    NarrativeRow,
    OpenEndsRow,
    RecollectionRow,
    UnappraisedRow,
)
from memory_platform.schemas.events import EventRetracted, MessagePerceived
from memory_platform.services.database import Connection

# A retraction does not rewind the mood.
_GONE_WHEN_RETRACTED = ("appraisal", "card", "narrative", "recollection")


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    waiting: dict[int, bool] = {}
    # In the order of the log: a new end, or the seq of one that is retracted.
    ends: list[End | int] = []
    cards, narratives, recalls, lost = [], [], {}, []
    for event in events:
        if event.json is None:
            lost += event.sources if event.type == Appraised.TYPE else []
        elif event.type == MessagePerceived.TYPE:
            # Looking for this first spares an import the parsing of each of its messages.
            message = event.body(MessagePerceived) if "true" in event.json else None
            waiting[event.seq] = bool(message and message.live)
        elif appraisal := event.body(Appraised):
            ends.append(End(appraisal.seq, int(event.happened_at.timestamp()), appraisal.valence, appraisal.arousal))
        elif retraction := event.body(EventRetracted):
            ends.append(retraction.seq)
        elif recalled := event.body(RecalledTogether):
            recalls[event.seq] = recalled
        elif card := event.body(CardWritten):
            cards.append({"message_seq": card.message_seq, "seq": event.seq, "image": card.text.partition("\n")[2]})
        elif narrative := event.body(NarrativeWritten):
            narratives.append({"seq": event.seq, "at": event.at, "text": narrative.text})

    appraised = [each for each in ends if isinstance(each, End)]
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
    join(connection, persona, ends)
    strengthen(connection, persona, [recalled.appraised for recalled in recalls.values()])
    fold_pushes(connection, persona, [event for event in events if event.type == MoodMoved.TYPE])
    if retracted:
        unjoin(connection, persona, retracted)
        for table in _GONE_WHEN_RETRACTED:
            connection.execute(f"DELETE FROM {table} WHERE persona = %s AND seq = ANY(%s)", [persona, retracted])


def _keep_waiting(connection: Connection, persona: UUID, waiting: dict[int, bool], answered: list[int]) -> None:
    if earlier := [seq for seq in answered if waiting.pop(seq, None) is None]:
        connection.execute(
            "DELETE FROM unappraised WHERE persona = %s AND subject = ANY(%s::bigint[])", [persona, earlier]
        )
    rows = ({"subject": seq, "generation": 0, "live": live} for seq, live in waiting.items())
    insert_rows(connection, UnappraisedRow, persona, rows)


_BODIES = (MessagePerceived, EventRetracted, Appraised, MoodMoved, CardWritten, RecalledTogether, NarrativeWritten)

EMOTION = Projector(
    name="emotion",
    version=2,
    types=frozenset(body.TYPE for body in _BODIES),
    tables=(UnappraisedRow, AppraisalRow, EdgeRow, OpenEndsRow, MoodRow, RecollectionRow, CardRow, NarrativeRow),
    fold=_fold,
    effort=25,
)
