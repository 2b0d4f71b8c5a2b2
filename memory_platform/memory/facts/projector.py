"""The tables of facts, and of the messages that wait to be examined for them."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.facts.support import statements_in
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.events import EventRetracted, MessagePerceived
from memory_platform.schemas.facts import ExtractionRequested, FactAdded, FactPinned, MessageExamined
from memory_platform.schemas.tables import FactPinRow, FactRow, FactSuccessionRow, UnexaminedRow
from memory_platform.services.database import Connection


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    facts, pins, retractions, settled = [], [], [], []
    successions: set[tuple[int, int]] = set()
    for event in events:
        if fact := event.body(FactAdded):
            facts.append(
                vars(fact)
                | {
                    "seq": event.seq,
                    "learned_at": event.recorded_at,
                    "source_seqs": list(fact.source_seqs),
                    "user_id": fact.user,
                }
            )
            successions |= {(earlier, event.seq) for earlier in fact.supersedes}
            successions |= {(event.seq, later) for later in fact.superseded_by}
        elif pin := event.body(FactPinned):
            pins.append({"fact": pin.seq, "seq": event.seq, "pinned": pin.pinned})
        elif retraction := event.body(EventRetracted):
            retractions.append((event.seq, persona, retraction.seq))
            settled.append(retraction.seq)
        elif examined := event.body(MessageExamined):
            settled.append(examined.seq)
    insert_rows(connection, FactRow, persona, facts)
    insert_rows(
        connection, FactSuccessionRow, persona, ({"earlier": pair[0], "later": pair[1]} for pair in successions)
    )
    insert_rows(connection, FactPinRow, persona, pins)
    connection.cursor().executemany("UPDATE fact SET retracted_seq = %s WHERE persona = %s AND seq = %s", retractions)

    # Looking for this first spares an import the parsing of each of its messages.
    live = (event for event in events if event.json and "true" in event.json)
    insert_rows(connection, UnexaminedRow, persona, _worth_examining(live, live=True))
    for event in events:
        if event.body(ExtractionRequested):
            _take_up_history(connection, persona, event.seq)
    if settled:
        connection.execute("DELETE FROM unexamined WHERE persona = %s AND subject = ANY(%s)", [persona, settled])


def _worth_examining(events: Iterable[Event], *, live: bool) -> Iterable[dict[str, object]]:
    """Never the persona's own words, nor an imported assistant's: they would echo memories back as new facts.

    Nor hearsay, which is a message with a source.
    """
    for event in events:
        message = event.body(MessagePerceived)
        if (
            message
            and not event.sources
            and message.live == live
            and message.role == "user"
            and statements_in(message.text)
        ):
            yield {"subject": event.seq, "generation": 0, "live": live}


def _take_up_history(connection: Connection, persona: UUID, through: int) -> None:
    earlier = read.of_types(connection, persona, [ExtractionRequested.TYPE, EventRetracted.TYPE], through - 1)
    after = max((event.seq for event in earlier if event.type == ExtractionRequested.TYPE), default=0)
    retracted = {body.seq for event in earlier if (body := event.body(EventRetracted))}
    while after < through:
        events, after = read.read_batch(connection, persona, after, through, [MessagePerceived.TYPE])
        standing = (event for event in events if event.seq not in retracted)
        insert_rows(connection, UnexaminedRow, persona, _worth_examining(standing, live=False))


FACTS = Projector(
    name="facts",
    version=1,
    types=frozenset(
        body.TYPE
        for body in (FactAdded, FactPinned, EventRetracted, MessagePerceived, MessageExamined, ExtractionRequested)
    ),
    tables=(FactRow, FactSuccessionRow, FactPinRow, UnexaminedRow),
    fold=_fold,
)
