"""Answering a user who has no persona, without making one."""

from uuid import UUID

from memory_platform.installation import Installation
from memory_platform.memory.background import Background, Speaking
from memory_platform.memory.perceptions import Perception
from memory_platform.templates.parents import offer_of
from memory_platform.templates.versions import latest_version
from memory_platform.turn.background import with_background
from memory_platform.turn.material import Material
from memory_platform.turn.newcomer import newcomers_material


def first_turn(
    installation: Installation, origin: UUID, name: str, user: str, perception: Perception, *, is_template: bool
) -> Material:
    """`origin` is the template or persona that the user's persona would be made from."""
    with installation.database.connection() as connection:
        offer = latest_version(connection, origin, name).offer if is_template else offer_of(connection, origin, name)
    material = newcomers_material([body for bodies in offer.traits.values() for body in bodies], perception)
    if is_template:
        return material
    background = Background(installation.runtime, installation.recall, origin, Speaking(user, None))
    return with_background(material, background, None)
