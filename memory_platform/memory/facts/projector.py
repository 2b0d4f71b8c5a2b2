"""The tables of facts and people, and of the messages that wait to be examined for them."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.facts.stretches import Waiting, requested, waiting_among
from memory_platform.memory.messages import is_live
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.events import EventRetracted, MessagePerceived
from memory_platform.schemas.fact_tables import (
    FactConfirmationRow,
    FactPinRow,
    FactRow,
    FactSuccessionRow,
    PersonNoteRow,
    UnexaminedRow,
)
from memory_platform.schemas.facts import (
    ExtractionRequested,
    FactAdded,
    FactConfirmed,
    FactPinned,
    MessageExamined,
    TalkExamined,
)
from memory_platform.schemas.people import PeopleMerged, PersonNoted, PersonSplit
from memory_platform.services.database import Connection

# These act on the rows as they are at that point, so each is folded by itself.
_ONE_BY_ONE = (ExtractionRequested.TYPE, PeopleMerged.TYPE, PersonSplit.TYPE)


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    for is_one_by_one, run in groupby(events, lambda event: event.type in _ONE_BY_ONE):
        if not is_one_by_one:
            together = list(run)
            _add(connection, persona, together)
            _take_away(connection, persona, together)
            continue
        for event in run:
            if request := event.body(ExtractionRequested):
                _take_up_history(connection, persona, event.seq, again=request.again)
            elif merge := event.body(PeopleMerged):
                _merge(connection, persona, merge)
            elif split := event.body(PersonSplit):
                _move_facts(connection, persona, split.person, split.into, split.facts)


def _add(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    facts, pins, confirmations, notes = [], [], [], []
    successions: set[tuple[int, int]] = set()
    for event in events:
        if fact := event.body(FactAdded):
            facts.append(_fact_row(event, fact))
            successions |= _successions(event.seq, fact)
        elif pin := event.body(FactPinned):
            pins.append({"fact": pin.seq, "seq": event.seq, "pinned": pin.pinned})
        elif again := event.body(FactConfirmed):
            confirmations.append(
                {"fact": again.seq, "seq": event.seq, "said_at": again.said_at, "source_seqs": list(again.source_seqs)}
            )
        elif note := event.body(PersonNoted):
            own = {"seq": event.seq, "person": note.person or event.seq, "merged": False, "user_id": note.user}
            notes.append(vars(note) | own | {"aliases": note.aliases.splitlines()})
    insert_rows(connection, FactRow, persona, facts)
    insert_rows(
        connection, FactSuccessionRow, persona, ({"earlier": pair[0], "later": pair[1]} for pair in successions)
    )
    insert_rows(connection, FactPinRow, persona, pins)
    insert_rows(connection, FactConfirmationRow, persona, confirmations)
    insert_rows(connection, PersonNoteRow, persona, notes)
    _add_waiting(connection, persona, waiting_among(filter(is_live, events), live=True))


def _successions(seq: int, fact: FactAdded) -> set[tuple[int, int]]:
    return {(earlier, seq) for earlier in fact.supersedes} | {(seq, later) for later in fact.superseded_by}


def _fact_row(event: Event, fact: FactAdded) -> dict[str, object]:
    return vars(fact) | {
        "seq": event.seq,
        "learned_at": event.recorded_at,
        "source_seqs": list(fact.source_seqs),
        "user_id": fact.user,
        "corrects": list(fact.corrects) or None,
        "people": list(fact.people),
    }


def _take_away(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    retractions = {}
    # Each is a message and its part, where 0 stands for all of it.
    settled: list[tuple[int, int]] = []
    for event in events:
        if retraction := event.body(EventRetracted):
            retractions[retraction.seq] = event.seq
            settled.append((retraction.seq, 0))
        elif talk := event.body(TalkExamined):
            settled += [(seq, talk.part) for seq in talk.seqs]
        elif message := event.body(MessageExamined):
            settled.append((message.seq, 0))
    if retractions:
        connection.execute(
            """
            WITH notes AS (DELETE FROM person_note WHERE persona = %(persona)s AND seq = ANY(%(seqs)s)),
                confirmations AS (DELETE FROM fact_confirmation WHERE persona = %(persona)s AND seq = ANY(%(seqs)s))
            UPDATE fact SET retracted_seq = (%(by)s::bigint[])[array_position(%(seqs)s::bigint[], seq)]
            WHERE persona = %(persona)s AND seq = ANY(%(seqs)s)
            """,
            {"persona": persona, "seqs": list(retractions), "by": list(retractions.values())},
        )
    if settled:
        connection.execute(
            """
            DELETE FROM unexamined u USING unnest(%(seqs)s::bigint[], %(parts)s::integer[]) done (seq, part)
            WHERE persona = %(persona)s AND subject = ANY(%(seqs)s) AND subject = done.seq AND part IN (0, generation)
            """,
            {"persona": persona, "seqs": [seq for seq, _ in settled], "parts": [part for _, part in settled]},
        )


def _add_waiting(connection: Connection, persona: UUID, waiting: Iterable[Waiting]) -> None:
    rows = (each._asdict() | {"subject": each.seq, "generation": each.part} for each in waiting)
    insert_rows(connection, UnexaminedRow, persona, rows)


def _take_up_history(connection: Connection, persona: UUID, through: int, *, again: bool) -> None:
    if again:
        connection.execute("DELETE FROM unexamined WHERE persona = %s", [persona])
    for waiting in requested(connection, persona, through, again=again):
        _add_waiting(connection, persona, waiting)


def _merge(connection: Connection, persona: UUID, merge: PeopleMerged) -> None:
    connection.execute(
        "UPDATE person_note SET person = %s, merged = true WHERE persona = %s AND person = %s",
        [merge.into, persona, merge.person],
    )
    _move_facts(connection, persona, merge.person, merge.into, None)


def _move_facts(connection: Connection, persona: UUID, person: int, into: int, facts: Sequence[int] | None) -> None:
    connection.execute(
        """
        UPDATE fact SET people = array_remove(array_remove(people, %(person)s), %(into)s) || %(into)s::bigint
        WHERE persona = %(persona)s AND %(person)s = ANY(people) AND coalesce(seq = ANY(%(facts)s::bigint[]), true)
        """,
        {"persona": persona, "person": person, "into": into, "facts": None if facts is None else list(facts)},
    )


def _forget(connection: Connection, persona: UUID, events: Sequence[Event], through: int) -> bool:
    facts = {event.seq: fact for event in events if (fact := event.body(FactAdded))}
    first = min(facts, default=through)
    requests = read.of_types(connection, persona, [ExtractionRequested.TYPE], through, after=first)
    # Such a request passes over the lines of erased facts, so what it took up may differ now.
    if any(request.again for event in requests if (request := event.body(ExtractionRequested))):
        return False
    pairs = [pair for seq, fact in facts.items() for pair in _successions(seq, fact)]
    marked = [body.seq for event in events if (body := event.body(FactPinned) or event.body(FactConfirmed))]
    connection.execute(
        """
        WITH facts AS (DELETE FROM fact WHERE persona = %(persona)s AND seq = ANY(%(seqs)s)),
            notes AS (DELETE FROM person_note WHERE persona = %(persona)s AND seq = ANY(%(seqs)s)),
            waiting AS (DELETE FROM unexamined WHERE persona = %(persona)s AND subject = ANY(%(seqs)s)),
            pins AS (
                DELETE FROM fact_pin
                WHERE persona = %(persona)s AND fact = ANY(%(marked)s::bigint[]) AND seq = ANY(%(seqs)s)
            ), confirmations AS (
                DELETE FROM fact_confirmation
                WHERE persona = %(persona)s AND fact = ANY(%(marked)s::bigint[]) AND seq = ANY(%(seqs)s)
            )
        DELETE FROM fact_succession
        WHERE persona = %(persona)s AND earlier = ANY(%(earlier)s::bigint[])
            AND (earlier, later) IN (SELECT * FROM unnest(%(earlier)s::bigint[], %(later)s::bigint[]))
        """,
        {"persona": persona, "seqs": [event.seq for event in events], "marked": marked}
        | {"earlier": [pair[0] for pair in pairs], "later": [pair[1] for pair in pairs]},
    )
    return True


# The events after which the facts or the people may read differently.
FACT_TYPES = frozenset(
    body.TYPE for body in (FactAdded, FactConfirmed, FactPinned, PersonNoted, PeopleMerged, PersonSplit, EventRetracted)
)

FACTS = Projector(
    name="facts",
    version=2,
    types=FACT_TYPES | {body.TYPE for body in (MessagePerceived, ExtractionRequested, TalkExamined, MessageExamined)},
    tables=(FactRow, FactSuccessionRow, FactPinRow, FactConfirmationRow, PersonNoteRow, UnexaminedRow),
    fold=_fold,
    forget=_forget,
)
