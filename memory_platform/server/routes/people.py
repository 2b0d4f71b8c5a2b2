"""The profile, and the people that users talk about."""

from dataclasses import dataclass

from fastapi import APIRouter

from memory_platform.schemas.facts import Profile
from memory_platform.schemas.people import Person, PersonDetails
from memory_platform.server.dependencies import PERSONA, Administered, Form, Readable

router = APIRouter(prefix=PERSONA, tags=["profile and people"])


@dataclass(frozen=True)
class PeopleList:
    people: list[Person]


class Merge(Form):
    into: int | str


class Split(Form):
    facts: list[int]
    name: str | None = None
    relation: str | None = None


@router.get("/profile")
def show_profile(persona: Readable, speaker: str | None = None) -> Profile:
    """As the prompt gets it."""
    return persona.profile(speaker=speaker)


@router.get("/people")
def list_people(persona: Readable, speaker: str | None = None) -> PeopleList:
    return PeopleList(persona.people.list(speaker=speaker))


@router.get("/people/{person}")
def show_person(persona: Readable, person: str, any_time: bool = False) -> PersonDetails:
    """By id, name, alias or relation."""
    return persona.people.get(person, any_time=any_time)


@router.post("/people/{person}/merge")
def merge_people(persona: Administered, person: str, form: Merge) -> PersonDetails:
    """Needs admin."""
    return persona.people.merge(person, form.into)


@router.post("/people/{person}/split")
def split_person(persona: Administered, person: str, form: Split) -> PersonDetails:
    """Move some facts to a new person, who is returned. Needs admin."""
    return persona.people.split(person, **form.model_dump())
