"""Making personas from a template."""

import re
import secrets
import unicodedata
from contextlib import suppress
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.log import personas, templates
from memory_platform.log.append import Draft
from memory_platform.schemas.events import PersonaCreated
from memory_platform.schemas.limits import MAX_USER_CHARS
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection
from memory_platform.templates.giving import give
from memory_platform.templates.holdings import Holdings
from memory_platform.templates.planning import Plan
from memory_platform.templates.versions import latest_version

_PART_CHARS = 40
_MOST_TRIES = 5


def select(connection: Connection, template: str, user: str, *, create: bool) -> tuple[UUID, str]:
    """The id and name of that user's persona. It goes by the user's exact text, and never by a persona's name."""
    template, user = templates.checked_name(template), _checked_user(user)
    for _ in range(_MOST_TRIES):
        if found := templates.persona_of(connection, template, user):
            return found
        if not create:
            templates.require(connection, template)
            raise NotFoundError(f'That user has no persona of the template "{template}". Create it first.')
        # Someone else may be making it at this moment, or the name may be taken.
        with suppress(ConflictError):
            name = _name_for(template, user)
            return create_named(connection, template, name, user), name
    raise ConflictError("That user's persona keeps being created and deleted. Try again.")


def create_named(connection: Connection, template: str, name: str, user: str | None = None) -> UUID:
    persona, template_id = uuid4(), templates.require(connection, template)
    with connection.transaction():
        # An update waits for this persona, so that the rollout after it can't miss it.
        templates.hold(connection, template_id)
        personas.open_stream(connection, persona, name, template_id, user)
        version = latest_version(connection, template_id, templates.checked_name(template))
        created = Draft(PersonaCreated(name=name, template=template_id, user=user))
        give(connection, persona, Holdings(), Plan(dict.fromkeys(version.traits, "add")), version, [created])
    return persona


def _checked_user(user: object) -> str:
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
