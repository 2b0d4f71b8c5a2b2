"""A persona's users."""

from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.installation import Installation
from memory_platform.log.users import parent_of, user_of
from memory_platform.templates import members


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
