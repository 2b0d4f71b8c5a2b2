"""A persona's users, and answering a newcomer without making them a persona."""

from dataclasses import replace
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.installation import Installation
from memory_platform.log.users import parent_of, user_of
from memory_platform.memory.background import Background, Speaking
from memory_platform.memory.perceptions import CheckedPerception
from memory_platform.templates import members
from memory_platform.templates.members import offer_of
from memory_platform.templates.versions import latest_version
from memory_platform.turn.participant import TurnRequest


def persona_of_user(
    installation: Installation, persona: UUID, name: str, user: str, *, create: bool
) -> tuple[UUID, str]:
    """Its id and name. A persona that was made for one user is that user's already."""
    with installation.database.connection(persona) as connection:
        owner = user_of(connection, persona)
        if owner is None:
            found = members.select_for_persona(connection, persona, name, user, create=create)
            members.follow(connection, found[0], persona, name)
            return found
    if owner != user:
        raise InvalidInputError(
            f'"{name}" belongs to another user. Name the persona or template that it was made from, '
            "or let all share it with the setting shared_memory."
        )
    follow_parent(installation, persona)
    return persona, name


def follow_parent(installation: Installation, persona: UUID) -> None:
    with installation.database.connection(persona) as connection:
        if parent := parent_of(connection, persona):
            members.follow(connection, persona, parent.id, parent.name)


def newcomers_turn(
    installation: Installation, origin: UUID, name: str, user: str, said: CheckedPerception, is_template: bool
) -> TurnRequest:
    """`origin` is the template or persona that the user's persona would be made from."""
    with installation.database.connection() as connection:
        offer = latest_version(connection, origin, name).offer if is_template else offer_of(connection, origin, name)
    request = installation.pipeline.suppose_new([body for bodies in offer.traits.values() for body in bodies], said)
    if is_template:
        return request
    return replace(
        request, background=Background(installation.runtime, installation.recall, origin, Speaking(user, None))
    )
