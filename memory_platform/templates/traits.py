"""A trait is what a template gives, and a persona can make its own, as a whole: one setting, axiom, role or anchor."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from pydantic import JsonValue

from memory_platform.schemas.axioms import AxiomProposed
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.identity import AnchorSet
from memory_platform.schemas.limits import MAX_IDENTITY_CHARS, MAX_NAME_CHARS
from memory_platform.schemas.templates import Kind, TemplateDefined
from memory_platform.schemas.thoughts import RoleDefined, RoleRemoved, RoleTuned, TypeDefined, TypeRemoved

Giving = AnchorSet | AxiomProposed | TypeDefined | RoleDefined | RoleTuned | SettingChanged

# Settings that say whose memory one persona holds, and so suit no other.
NOT_PASSED_ON = ("shared_memory", "earlier_speaker", "user_name")


class TemplateTrait(NamedTuple):
    kind: Kind
    name: str


Traits = dict[TemplateTrait, list[Giving]]


@dataclass(frozen=True)
class Offer:
    """All that a template or a parent gives, at one version."""

    version: int
    traits: Traits
    # The origins of the anchors that the identity setting is a copy of.
    portraying: tuple[str, ...] = ()
    # From a parent: the event that each body is a copy of.
    originals: dict[TemplateTrait, list[UUID]] | None = None


def trait_of(body: Giving | RoleRemoved | TypeRemoved) -> TemplateTrait:
    if isinstance(body, AnchorSet):
        # The names go together, since the first is the one that it answers to.
        if body.type == "name":
            return TemplateTrait("anchor", "name")
        return TemplateTrait("anchor", f"{body.type}: {body.content if body.one_of_many else body.origin}")
    if isinstance(body, AxiomProposed):
        return TemplateTrait("axiom", body.text or "")
    if isinstance(body, SettingChanged):
        return TemplateTrait("setting", body.key)
    return TemplateTrait("type" if isinstance(body, TypeDefined | TypeRemoved) else "role", body.name)


@lru_cache(maxsize=1_024)
def digest_of(trait: TemplateTrait) -> str:
    return sha256(f"{trait.kind} {trait.name}".encode()).hexdigest()[:16]


def settings_of(name: str, template: TemplateDefined) -> dict[str, JsonValue]:
    """With those that follow from the rest. A generated name is no name for a persona to call itself by."""
    portrait = "\n\n".join(each.content for each in template.anchors if each.origin in template.portrait)
    implied: dict[str, JsonValue] = {"identity": portrait[:MAX_IDENTITY_CHARS].strip()} if portrait else {}
    names = [each.content[:MAX_NAME_CHARS] for each in template.anchors if each.type == "name"]
    return implied | template.settings | {"own_name": names[0] if names else template.settings.get("own_name") or name}


def traits_of(name: str, template: TemplateDefined) -> Traits:
    bodies: list[Giving] = [*template.anchors, *(AxiomProposed(text=text) for text in template.axioms)]
    bodies += [*template.types, *template.roles, *template.tunings]
    bodies += [SettingChanged(key=key, value=value) for key, value in settings_of(name, template).items()]
    traits: Traits = {}
    for body in bodies:
        traits.setdefault(trait_of(body), []).append(body)
    return traits
