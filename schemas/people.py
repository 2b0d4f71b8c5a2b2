"""The people and pets that users talk about. A person's id is the seq of the event that first noted them."""

from dataclasses import dataclass

from pydantic import AwareDatetime

from memory_platform.schemas.events import Body
from memory_platform.schemas.facts import Fact


class PersonNoted(Body):
    """Someone new, or a new name or relation. A person lasts for as long as any of their notes stands."""

    TYPE = "person.noted"
    TEXT_FIELDS = ("name", "aliases", "relation")

    # None for someone new.
    person: int | None = None
    # The speaker to whom they are related.
    subject: str
    name: str
    # One on each line.
    aliases: str = ""
    relation: str = ""
    at: AwareDatetime
    model: str | None = None
    user: str | None = None


class PeopleMerged(Body):
    """`person` was `into` all along, and their name becomes an alias."""

    TYPE = "person.merged"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    person: int
    into: int


class PersonSplit(Body):
    """These facts were about `into`, and not `person`."""

    TYPE = "person.split"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    person: int
    into: int
    facts: tuple[int, ...]


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    aliases: list[str]
    relation: str
    # The speaker to whom they are related.
    subject: str


@dataclass(frozen=True)
class PersonDetails(Person):
    facts: list[Fact]
