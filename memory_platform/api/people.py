"""The people and pets that a persona's users talk about."""

import builtins
from collections.abc import Iterable
from uuid import UUID

from memory_platform import arguments
from memory_platform.api.facts import on_its_clock
from memory_platform.installation import Installation
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts import people
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.people import Person, PersonDetails
from memory_platform.schemas.values import checked_label


class People:
    """Get it as `persona.people`. A person is named by id, name, alias or relation, or as in "sister Sarah"."""

    def __init__(self, installation: Installation, persona: UUID) -> None:
        self._runtime = installation.runtime
        self._database = installation.database
        self._persona = persona

    def __call__(self, *, speaker: str | None = None) -> builtins.list[Person]:
        return self.list(speaker=speaker)

    def list(self, *, speaker: str | None = None) -> builtins.list[Person]:
        """Everyone, or those in one speaker's life."""
        self._runtime.advance(self._persona, [FACTS], within_s=READ_WAIT_S)
        speaker = checked_label(speaker, "speaker")
        with self._database.connection() as connection:
            return people.read_people(connection, self._persona, [speaker] if speaker else None)

    def get(self, person: int | str, *, any_time: bool = False) -> PersonDetails:
        """With the facts about them that hold, or with `any_time`, that ever did."""
        found = people.find_person(self.list(), person)
        with self._database.connection() as connection:
            settings = read_settings(connection, self._persona)
            wanted = FactFilter(true_at=None if any_time else settings.now(), person=found.id)
            facts = [on_its_clock(fact, settings) for fact in read_facts(connection, self._persona, wanted)]
        return PersonDetails(**vars(found), facts=facts)

    def merge(self, person: int | str, into: int | str) -> PersonDetails:
        """They are one. `into` keeps its id, name and relation, and gains the other's names and facts."""
        with self._runtime.holding_still(self._persona, FACTS) as connection:
            everyone = people.read_people(connection, self._persona)
            kept = people.find_person(everyone, into)
            people.merge(connection, self._persona, people.find_person(everyone, person), kept)
        return self.get(kept.id)

    def split(
        self, person: int | str, facts: Iterable[int], *, name: str | None = None, relation: str | None = None
    ) -> PersonDetails:
        """These facts are about somebody else, who is returned. That one has the same name unless `name` is given."""
        name, relation = checked_label(name, "name"), checked_label(relation, "relation")
        with self._runtime.holding_still(self._persona, FACTS) as connection:
            found = people.find_person(people.read_people(connection, self._persona), person)
            new = people.split(connection, self._persona, found, arguments.seqs(facts), name, relation or "")
        return self.get(new)
