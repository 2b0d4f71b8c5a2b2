"""Logging a plan in a persona's stream, as the events that anchors, axioms, roles and settings always have."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from memory_platform.log.append import NewEvent, append
from memory_platform.log.users import COPY
from memory_platform.schemas.axioms import AxiomApproved, AxiomProposed
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.identity import AnchorSet, AnchorsRetired
from memory_platform.schemas.templates import TemplateApplied
from memory_platform.services.database import Connection
from memory_platform.templates.planning import Plan, removal_of
from memory_platform.templates.state import TraitState
from memory_platform.templates.traits import Offer, Trait, digest_of

_IDENTITY = Trait("setting", "identity")


class _Step(NamedTuple):
    draft: NewEvent
    # None if it takes something away.
    gives: Trait | None = None


def give(
    connection: Connection, persona: UUID, state: TraitState, plan: Plan, offer: Offer, first: Sequence[NewEvent] = ()
) -> None:
    """The caller holds the stream. It takes two appends, since an event's sources must be in the log before it."""
    actor = None if offer.originals is None else COPY
    new = [step for trait in plan.actions for step in _giving(trait, offer)]
    steps = [*_undoing(state, plan), *(step for step in new if step.gives != _IDENTITY)]
    drafts = [*first, *(step.draft for step in steps)]
    logged = list(zip(drafts, append(connection, persona, drafts, actor=actor), strict=True))

    staying = [each for trait, held in state.held.items() if trait not in plan.actions for each in held]
    anchors = [*((each.body, each.uid) for each in staying), *((draft.body, each.uid) for draft, each in logged)]
    later = []
    for step, (draft, appended) in zip(steps, logged[len(first) :], strict=True):
        if isinstance(draft.body, AxiomProposed):
            ended = [each.uid for held in state.held.values() for each in held if each.seq == draft.body.replaces]
            later.append(
                _Step(NewEvent(AxiomApproved(seq=appended.seq), sources=[appended.uid], saw=ended), step.gives)
            )
    for step in (step for step in new if step.gives == _IDENTITY):
        # Erasing an anchor must erase its copy in the identity setting too.
        copied = [uid for body, uid in anchors if isinstance(body, AnchorSet) and body.origin in offer.portraying]
        later.append(_Step(replace(step.draft, sources=copied), _IDENTITY))
    traits = tuple(step.gives and digest_of(step.gives) for step in (*steps, *later))
    applied = TemplateApplied(version=offer.version, traits=traits)
    append(connection, persona, [*(step.draft for step in later), NewEvent(applied)], actor=actor)


def _giving(trait: Trait, offer: Offer) -> Iterator[_Step]:
    originals = (offer.originals or {}).get(trait, [])
    for place, body in enumerate(offer.traits.get(trait, ())):
        yield _Step(NewEvent(body, saw=originals[place : place + 1]), trait)


def _undoing(state: TraitState, plan: Plan) -> Iterator[_Step]:
    old = {trait: state.held[trait] for trait, action in plan.actions.items() if action != "add"}
    if anchors := [each.uid for trait, held in old.items() if trait.kind == "anchor" for each in held]:
        yield _Step(NewEvent(AnchorsRetired(), saw=anchors))
    for trait, held in old.items():
        if trait.kind == "axiom":
            yield from (_Step(NewEvent(AxiomProposed(text=None, replaces=each.seq))) for each in held)
        elif trait.kind in ("role", "type"):
            yield _Step(NewEvent(removal_of(trait)))
        elif trait.kind == "setting" and plan.actions[trait] == "remove":
            yield _Step(NewEvent(SettingChanged(key=trait.name, value=None)))
