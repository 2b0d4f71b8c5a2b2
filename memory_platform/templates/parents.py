"""A persona as the template of its users' personas. They follow it by themselves, each when it is next used."""

from uuid import UUID

from memory_platform.log import users
from memory_platform.log.append import lock_stream
from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.events import LogErased, SettingChanged
from memory_platform.schemas.templates import TemplateApplied
from memory_platform.services.database import Connection, one_row
from memory_platform.templates.applying import give
from memory_platform.templates.planning import plan_for
from memory_platform.templates.state import TRAIT_EVENTS, read_state
from memory_platform.templates.traits import NOT_PASSED_ON, Offer, Trait

_NOT_INHERITED = [Trait("setting", key) for key in NOT_PASSED_ON]
_OWN_NAME = Trait("setting", "own_name")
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
