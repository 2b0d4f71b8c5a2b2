"""Making personas from a template, or for the users of a persona.

A persona is the template of its users' personas. They follow it by themselves, each when it is next used.
"""

import re
import secrets
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from uuid import UUID, uuid4

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.log import personas, templates, users
from memory_platform.log.append import NewEvent, lock_stream
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.events import LogErased, PersonaCreated, SettingChanged
from memory_platform.schemas.limits import MAX_USER_CHARS
from memory_platform.schemas.templates import TemplateApplied
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection, one_row
from memory_platform.templates.planning import RolloutPlan, plan_for
from memory_platform.templates.rollout import give
from memory_platform.templates.state import TRAIT_EVENTS, TraitState, read_state
from memory_platform.templates.traits import NOT_PASSED_ON, Offer, TemplateTrait
from memory_platform.templates.versions import latest_version

_NOT_INHERITED = [TemplateTrait("setting", key) for key in NOT_PASSED_ON]
_OWN_NAME = TemplateTrait("setting", "own_name")
# A parent's version is the last event that may have changed its traits.
_VERSION = """
    SELECT coalesce(max(latest.seq), 0) FROM unnest(%(types)s::text[]) wanted, LATERAL (
        SELECT seq FROM log.event WHERE persona = %(parent)s AND type = wanted AND type <> 'message.perceived'
        ORDER BY seq DESC LIMIT 1
    ) latest
"""
_IS_LEVEL = f"""
    SELECT ({_VERSION}) = (
        SELECT (b.body::json ->> 'version')::bigint FROM log.event e JOIN log.body b USING (persona, seq)
        WHERE e.persona = %(persona)s AND e.type = '{TemplateApplied.TYPE}' ORDER BY e.seq DESC LIMIT 1
    )
"""
_CHANGING_TRAITS = [*TRAIT_EVENTS, LogErased.TYPE]


def offer_of(connection: Connection, parent: UUID, name: str) -> Offer:
    [version] = one_row(connection, _VERSION, {"parent": parent, "types": _CHANGING_TRAITS})
    held = {trait: each for trait, each in read_state(connection, parent).held.items() if trait not in _NOT_INHERITED}
    traits = {trait: [each.body for each in bodies] for trait, bodies in held.items()}
    for trait in traits:
        if trait.kind == "axiom":
            # Its other fields are positions in the parent's log.
            traits[trait] = [AxiomProposed(text=trait.name)]
    traits.setdefault(_OWN_NAME, [SettingChanged(key=_OWN_NAME.name, value=name)])
    return Offer(version, traits, originals={trait: [each.uid for each in bodies] for trait, bodies in held.items()})


def follow(connection: Connection, persona: UUID, parent: UUID, name: str) -> None:
    """Bring a user's persona level with its parent, but for what it has made its own."""
    if one_row(connection, _IS_LEVEL, {"persona": persona, "parent": parent, "types": _CHANGING_TRAITS})[0]:
        return
    with connection.transaction():
        users.hold(connection, parent)
        lock_stream(connection, persona)
        offer, state = offer_of(connection, parent, name), read_state(connection, persona)
        give(connection, persona, state, plan_for(state, offer.traits), offer)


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
        give(connection, persona, TraitState(), RolloutPlan(dict.fromkeys(offered.traits, "add")), offered, [created])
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
