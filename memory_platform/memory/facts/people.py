"""Reading the people that users talk about, and an admin's merging and splitting of them."""

import difflib
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.memory.text.terms import fold
from memory_platform.schemas.people import PeopleMerged, Person, PersonNoted, PersonSplit
from memory_platform.services.database import Connection


class NotedPerson(NamedTuple):
    person: Person
    # The events that say so, newest first.
    note_seqs: list[int]


def read_noted_people(
    connection: Connection,
    persona: UUID,
    subjects: Collection[str] | None = None,
    user: str | None = None,
    *,
    with_left_alone: bool = False,
    until: datetime | None = None,
) -> list[NotedPerson]:
    """The newest note gives the name, and the newest that has one the relation. memory.people does the same."""
    rows = connection.execute(
        """
        SELECT person, seq, name, aliases, relation, subject FROM projection.person_note
        WHERE persona = %(persona)s AND coalesce(user_id = %(user)s, true) AND (
            %(subjects)s::text[] IS NULL OR lower(subject) = ANY(SELECT lower(unnest(%(subjects)s::text[])))
        ) AND (%(with_left_alone)s OR seq NOT IN (SELECT seq FROM log.left_alone(%(persona)s)))
            AND at <= coalesce(%(until)s::timestamptz, 'infinity')
        ORDER BY person, merged, at DESC, seq DESC
        """,
        {"persona": persona, "subjects": None if subjects is None else list(subjects), "user": user}
        | {"with_left_alone": with_left_alone, "until": until},
    )
    people = []
    for person, notes in groupby(rows, lambda row: row[0]):
        _, seqs, names, aliases, relations, owners = zip(*notes, strict=True)
        others = sorted({*names, *(alias for each in aliases for alias in each)} - {names[0]})
        relation = next(filter(None, relations), "")
        people.append(NotedPerson(Person(person, names[0], others, relation, owners[0]), list(seqs)))
    return people


def read_people(connection: Connection, persona: UUID, subjects: Collection[str] | None = None) -> list[Person]:
    return [noted.person for noted in read_noted_people(connection, persona, subjects)]


def find_person(people: Sequence[Person], wanted: int | str) -> Person:
    """By id, name, alias or relation, or by a relation and a name, as in "sister Sarah"."""
    key = fold(str(wanted)).strip()
    found = [person for person in people if str(person.id) == key.removeprefix("#")]
    found = found or [person for person in people if key.replace(" ", "") in _labels(person)]
    if len(found) > 1:
        choices = "; ".join(f"{each.id} is {each.subject}'s {each.relation or 'acquaintance'}" for each in found)
        raise InvalidInputError(f'Several people go by "{wanted}": {choices}. Give the id.')
    if not found:
        close = difflib.get_close_matches(str(wanted), [person.name for person in people], n=1)
        guess = f' Did you mean "{close[0]}"?' if close else ""
        raise NotFoundError(f'Nobody goes by "{wanted}".{guess} List the people with: memory-platform people')
    return found[0]


def _labels(person: Person) -> set[str]:
    names = [person.name, *person.aliases]
    labels = [*names, person.relation, *(person.relation + name for name in names)]
    return {fold(label).replace(" ", "") for label in labels if label}


def merge(connection: Connection, persona: UUID, person: Person, into: Person) -> None:
    if person.id == into.id:
        raise InvalidInputError(f"Both are person {into.id} already. Give two different people.")
    if fold(person.subject) != fold(into.subject):
        raise InvalidInputError(
            f"One is known through {person.subject} and the other through {into.subject}. Each speaker's people "
            "are kept apart, so give two of one speaker's."
        )
    append_one(connection, persona, NewEvent(PeopleMerged(person=person.id, into=into.id)))


def split(
    connection: Connection, persona: UUID, person: Person, facts: Collection[int], name: str | None, relation: str
) -> int:
    """Moves the facts to a new person, and returns their id."""
    own = {fact.id for fact in read_facts(connection, persona, FactFilter(person=person.id))}
    if not facts or not own.issuperset(facts):
        raise InvalidInputError(
            f"Give one or more of {person.name}'s facts to move. See them with: memory-platform person {person.id}"
        )
    [noted] = [each for each in read_noted_people(connection, persona) if each.person.id == person.id]
    [newest] = read.require(connection, persona, noted.note_seqs[:1])
    earlier = newest.body(PersonNoted)
    assert earlier is not None
    note = PersonNoted(
        subject=person.subject, name=name or person.name, relation=relation, at=datetime.now(UTC), user=earlier.user
    )
    # A name that is copied must go when its original is forgotten.
    added = append_one(connection, persona, NewEvent(note, sources=[] if name else [newest.uid]))
    append_one(connection, persona, NewEvent(PersonSplit(person=person.id, into=added.seq, facts=tuple(sorted(facts)))))
    return added.seq
