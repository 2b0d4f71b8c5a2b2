"""Answering a user who has no persona, without making one."""

from dataclasses import replace
from uuid import UUID

from memory_platform.installation import Installation
from memory_platform.memory.background import Background, Speaking
from memory_platform.memory.perceptions import CheckedPerception
from memory_platform.templates.members import offer_of
from memory_platform.templates.versions import latest_version
from memory_platform.turn.participant import TurnRequest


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
