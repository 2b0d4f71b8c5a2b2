"""Templates: their events, and what callers get back."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from pydantic import JsonValue

from memory_platform.schemas.events import Body
from memory_platform.schemas.identity import Anchor, AnchorSet
from memory_platform.schemas.thoughts import ItemType, Role, RoleDefined, RoleTuned, TypeDefined

Kind = Literal["anchor", "axiom", "type", "role", "setting"]
Action = Literal["add", "change", "remove"]
Why = Literal["own", "no room"]


class TemplateDefined(Body):
    """All that a template holds from here on, in its own log. The event's seq is the version."""

    TYPE = "template.defined"

    anchors: tuple[AnchorSet, ...] = ()
    # The origins of those of a card's anchors that make up the identity setting, unless that is set.
    portrait: tuple[str, ...] = ()
    axioms: tuple[str, ...] = ()
    types: tuple[TypeDefined, ...] = ()
    roles: tuple[RoleDefined, ...] = ()
    tunings: tuple[RoleTuned, ...] = ()
    settings: dict[str, JsonValue] = {}  # noqa: RUF012  (pydantic copies it)


class TemplateApplied(Body):
    """In a persona's log, it ends the events that came from its template."""

    TYPE = "template.applied"
    CAN_BE_CHOSEN = False

    version: int
    # One for each of those events: a digest of the trait that it gives, or null if it takes one away.
    # So a trait that the persona has forgotten is still known, and is not given again.
    traits: tuple[str | None, ...]


@dataclass(frozen=True)
class TemplateSummary:
    name: str
    id: UUID
    personas: int


@dataclass(frozen=True)
class Template:
    name: str
    id: UUID
    personas: int
    version: int
    anchors: list[Anchor]
    axioms: list[str]
    # Those that differ from what every persona starts with.
    roles: list[Role]
    types: list[ItemType]
    settings: dict[str, JsonValue]


@dataclass(frozen=True)
class Change:
    action: Action
    kind: Kind
    name: str
    personas: int


@dataclass(frozen=True)
class Kept:
    """Where a persona goes on differing from its template."""

    persona: str
    kind: Kind
    name: str
    # It changed that for itself, or its own axioms or roles leave no room for the template's.
    why: Why


@dataclass(frozen=True)
class Rollout:
    template: str
    version: int
    personas: int
    changed: int
    changes: list[Change]
    kept: list[Kept]
    dry_run: bool
