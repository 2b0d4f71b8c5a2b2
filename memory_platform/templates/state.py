"""A persona's traits, and which of them it has made its own.

They are read straight from the log, so that a rollout needs no projection of thousands of personas to be current.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import UUID

from memory_platform.faculties.thoughts import registry
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.users import COPY
from memory_platform.schemas.axioms import AxiomApproved, AxiomProposed
from memory_platform.schemas.events import EventRetracted, SettingChanged
from memory_platform.schemas.identity import AnchorSet, AnchorsRetired
from memory_platform.schemas.templates import TemplateApplied
from memory_platform.schemas.thoughts import (
    ProposalDecided,
    RoleDefined,
    RoleRemoved,
    RoleTuned,
    TypeDefined,
    TypeRemoved,
)
from memory_platform.services.database import Connection
from memory_platform.templates.traits import Giving, TemplateTrait, digest_of, trait_of

_BODIES = (AnchorSet, AnchorsRetired, AxiomProposed, AxiomApproved, EventRetracted, SettingChanged, TemplateApplied)
TRAIT_EVENTS = [*(body.TYPE for body in _BODIES), *registry.EVENTS]


class HeldTrait(NamedTuple):
    seq: int
    uid: UUID
    body: Giving


class TraitState:
    def __init__(self, events: Sequence[Event] = ()) -> None:
        self.events = events
        self.held: dict[TemplateTrait, list[HeldTrait]] = {}
        # Digests, since of a forgotten trait nothing else is left.
        self._own: set[str] = set()
        self._proposed: dict[int, HeldTrait] = {}
        self._given: dict[int, str | None] = {}
        for event in events:
            if applied := event.body(TemplateApplied):
                self._given.update(enumerate(applied.traits, start=event.seq - len(applied.traits)))
        for event in events:
            # A copy of a parent's trait is erased with the original, which is no choice of this persona's.
            if event.json is None and event.actor != COPY and (forgotten := self._given.get(event.seq)):
                self._own.add(forgotten)
            self._take_in(event)

    def bodies(self, trait: TemplateTrait) -> list[Giving]:
        return [each.body for each in self.held.get(trait, ())]

    def is_own(self, trait: TemplateTrait) -> bool:
        """It has given itself this, or has changed, removed or forgotten what the template gave."""
        return digest_of(trait) in self._own or any(each.seq not in self._given for each in self.held.get(trait, ()))

    def _take_in(self, event: Event) -> None:
        if setting := event.body(SettingChanged):
            # Going back to the default hands a setting back to the template.
            self._own.discard(digest_of(trait_of(setting)))
            self.held.pop(trait_of(setting), None)
            if setting.value is not None:
                self._add(HeldTrait(event.seq, event.uid, setting))
        elif anchor := event.body(AnchorSet):
            if not anchor.one_of_many:
                self._end(event, lambda old: _fills_same_field(old.body, anchor))
            self._add(HeldTrait(event.seq, event.uid, anchor))
        elif event.type in (AnchorsRetired.TYPE, AxiomApproved.TYPE):
            self._end(event, lambda old: old.uid in event.saw)
            if (approval := event.body(AxiomApproved)) and (proposal := self._proposed.pop(approval.seq, None)):
                self._add(proposal)
        elif axiom := event.body(AxiomProposed):
            if axiom.text is not None:
                self._proposed[event.seq] = HeldTrait(event.seq, event.uid, axiom)
        elif retraction := event.body(EventRetracted):
            self._end(event, lambda old: old.seq == retraction.seq and isinstance(old.body, AxiomProposed))
        else:
            self._take_in_role(event)

    def _take_in_role(self, event: Event) -> None:
        if (role := event.body(RoleDefined)) and role.proposed:
            self._proposed[event.seq] = HeldTrait(event.seq, event.uid, role.model_copy(update={"proposed": False}))
        elif definition := role or event.body(TypeDefined):
            self._replace(HeldTrait(event.seq, event.uid, definition))
        elif tuning := event.body(RoleTuned):
            self._add(HeldTrait(event.seq, event.uid, tuning))
        elif removal := event.body(RoleRemoved) or event.body(TypeRemoved):
            self.held.pop(trait_of(removal), None)
        elif (decision := event.body(ProposalDecided)) and decision.approved and decision.seq in self._proposed:
            self._replace(self._proposed.pop(decision.seq))

    def _add(self, held: HeldTrait) -> None:
        self.held.setdefault(trait_of(held.body), []).append(held)

    def _replace(self, held: HeldTrait) -> None:
        self.held[trait_of(held.body)] = [held]

    def _end(self, event: Event, is_ended: Callable[[HeldTrait], bool]) -> None:
        for trait, held in list(self.held.items()):
            for ended in [each for each in held if is_ended(each)]:
                held.remove(ended)
                if ended.seq in self._given and event.seq not in self._given:
                    self._own.add(digest_of(trait))
            if not held:
                del self.held[trait]


def read_state(connection: Connection, persona: UUID) -> TraitState:
    return TraitState(read.of_types(connection, persona, TRAIT_EVENTS))


def _fills_same_field(old: Giving, new: AnchorSet) -> bool:
    return isinstance(old, AnchorSet) and (old.type, old.origin) == (new.type, new.origin)
