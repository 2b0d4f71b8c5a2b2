"""Making personas from a template, or for the users of a persona."""

import re
import secrets
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.log import personas, templates, users
from memory_platform.log.append import NewEvent
from memory_platform.schemas.events import PersonaCreated
from memory_platform.schemas.limits import MAX_USER_CHARS
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection
from memory_platform.templates.applying import give
from memory_platform.templates.parents import offer_of
from memory_platform.templates.planning import Plan
from memory_platform.templates.state import TraitState
from memory_platform.templates.traits import Offer
from memory_platform.templates.versions import latest_version

_PART_CHARS = 40
_MOST_TRIES = 5


class NoSuchUserError(NotFoundError):
    pass


def select(connection: Connection, template: str, user: str, *, create: bool) -> tuple[UUID, str]:
    """The id and name of that user's persona. It goes by the user's exact text, and never by a persona's name."""
    name = templates.checked_name(template)
    template_id = templates.require(connection, name)
    return _select(connection, template_id, name, user, partial(_template_offer, connection, template_id, name), create)


def select_for_persona(connection: Connection, parent: UUID, name: str, user: str, *, create: bool) -> tuple[UUID, str]:
    def offer() -> Offer:
        users.hold(connection, parent)
        return offer_of(connection, parent, name)

    return _select(connection, parent, name, user, offer, create)


def create_named(connection: Connection, template: str, name: str) -> UUID:
    template_id = templates.require(connection, template)
    offer = partial(_template_offer, connection, template_id, templates.checked_name(template))
    return _create(connection, template_id, name, None, offer)


def _select(
    connection: Connection, origin: UUID, origin_name: str, user: str, offer: Callable[[], Offer], create: bool
) -> tuple[UUID, str]:
    user = checked_user(user)
    for _ in range(_MOST_TRIES):
        if found := users.persona_of(connection, origin, user):
            return found
        if not create:
            raise NoSuchUserError(
                f'That user has no persona of "{origin_name}". Check the id, or store a first message, which makes one.'
            )
        # Someone else may be making it at this moment, or the name may be taken.
        with suppress(ConflictError):
            name = _name_for(origin_name, user)
            return _create(connection, origin, name, user, offer), name
    raise ConflictError("That user's persona keeps being created and deleted. Try again.")


def _create(connection: Connection, origin: UUID, name: str, user: str | None, offer: Callable[[], Offer]) -> UUID:
    persona = uuid4()
    with connection.transaction():
        offered = offer()
        personas.open_stream(connection, persona, name, origin, user)
        created = NewEvent(PersonaCreated(name=name, template=origin, user=user))
        give(connection, persona, TraitState(), Plan(dict.fromkeys(offered.traits, "add")), offered, [created])
    return persona


def _template_offer(connection: Connection, template: UUID, name: str) -> Offer:
    # An update waits for the new persona, so that the rollout after it can't miss it.
    templates.hold(connection, template)
    return latest_version(connection, template, name).offer


def checked_user(user: object) -> str:
    """Nothing is trimmed or mended, since that could make two users one."""
    if not isinstance(user, str) or not 0 < len(user) <= MAX_USER_CHARS:
        raise InvalidInputError(f"The user must be a string of 1 to {MAX_USER_CHARS} characters. Give the user's id.")
    if storable(user) != user:
        raise InvalidInputError("The user holds NUL or half of a surrogate pair, which cannot be stored. Remove it.")
    return user


def _name_for(template: str, user: str) -> str:
    """It is safe in a URL's path and as a shell word."""
    parts = ("-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", each).lower())) for each in (template, user))
    words = [*(part[:_PART_CHARS].strip("-") for part in parts), secrets.token_hex(3)]
    return personas.checked_name("-".join(filter(None, words)))
