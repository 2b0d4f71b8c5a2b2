"""Bringing a template's personas level with it.

A plan is logged in a persona's stream, as the events that anchors, axioms, roles and settings always have. A rollout
keeps no place of its own. Each persona's log says what it has, so one that was cut short is just run again.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from psycopg.errors import QueryCanceled

from memory_platform.errors import BusyError, ConflictError, NotFoundError
from memory_platform.log import read, templates
from memory_platform.log.append import NewEvent, append, lock_stream
from memory_platform.log.users import COPY
from memory_platform.schemas.axioms import AxiomApproved, AxiomProposed
from memory_platform.schemas.events import SettingChanged
from memory_platform.schemas.identity import AnchorSet, AnchorsRetired
from memory_platform.schemas.templates import Action, Change, Kept, Rollout, TemplateApplied
from memory_platform.services.database import Connection
from memory_platform.templates.planning import RolloutPlan, plan_for, removal_of
from memory_platform.templates.state import TraitState, read_state
from memory_platform.templates.traits import Offer, TemplateTrait, digest_of
from memory_platform.templates.versions import Version, latest_version

_IDENTITY = TemplateTrait("setting", "identity")


class _Step(NamedTuple):
    draft: NewEvent
    # None if it takes something away.
    gives: TemplateTrait | None = None


def give(
    connection: Connection,
    persona: UUID,
    state: TraitState,
    plan: RolloutPlan,
    offer: Offer,
    first: Sequence[NewEvent] = (),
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


def _giving(trait: TemplateTrait, offer: Offer) -> Iterator[_Step]:
    originals = (offer.originals or {}).get(trait, [])
    for place, body in enumerate(offer.traits.get(trait, ())):
        yield _Step(NewEvent(body, saw=originals[place : place + 1]), trait)


def _undoing(state: TraitState, plan: RolloutPlan) -> Iterator[_Step]:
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


def roll_out(
    connection: Connection, name: str, *, dry_run: bool, on_progress: Callable[[str, int, int], None] | None
) -> Rollout:
    template = templates.require(connection, name)
    version = latest_version(connection, template, name)
    # Listed after the version is read, so any persona that is missing here was made from that version or a later one.
    members = templates.personas_of(connection, template)
    counts: Counter[tuple[TemplateTrait, Action]] = Counter()
    kept, locked, changed = [], [], 0
    for done, (persona, persona_name) in enumerate(members.items(), start=1):
        try:
            plan = _level(connection, persona, version, dry_run=dry_run)
        except QueryCanceled:
            # The wait for its lock was given up. The rest needn't go without.
            locked.append(persona_name)
            continue
        changed += bool(plan.actions)
        counts.update(plan.actions.items())
        kept += [Kept(persona_name, *trait, why) for trait, why in plan.kept.items()]
        if on_progress:
            on_progress("personas", done, len(members))
    if locked:
        raise BusyError(
            f'The template was applied to all but {len(locked):,} persona(s), such as "{locked[0]}", which an open '
            "transaction holds. Apply it again when that has ended."
        )
    changes = [Change(action, *trait, count) for (trait, action), count in sorted(counts.items())]
    return Rollout(name, version.number, len(members), changed, changes, kept, dry_run)


def _level(connection: Connection, persona: UUID, version: Version, *, dry_run: bool) -> RolloutPlan:
    """A persona that needs nothing is never locked."""
    head = 0 if dry_run else read.head(connection, persona)
    state = read_state(connection, persona)
    plan = plan_for(state, version.offer.traits)
    if dry_run or not plan.actions:
        return plan
    with connection.transaction():
        _require_latest(connection, version)
        try:
            has_moved = lock_stream(connection, persona) != head
        except NotFoundError:
            return RolloutPlan()
        if has_moved:
            state = read_state(connection, persona)
            plan = plan_for(state, version.offer.traits)
        if plan.actions:
            give(connection, persona, state, plan, version.offer)
    return plan


def _require_latest(connection: Connection, version: Version) -> None:
    """Or a slow rollout could undo a later one."""
    head = templates.hold(connection, version.template)
    if head != version.number and latest_version(connection, version.template, version.name) != version:
        raise ConflictError(f'The template "{version.name}" was updated while it was being applied. Apply it again.')
