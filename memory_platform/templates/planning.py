"""What would bring one persona level with its template, and leave alone what is its own."""

from dataclasses import dataclass, field

from memory_platform.faculties.thoughts.registry import Registry, entry_of, registry_after
from memory_platform.schemas.limits import MAX_AXIOM_CHARS, MAX_ROLES
from memory_platform.schemas.templates import Action, Why
from memory_platform.schemas.thoughts import RoleDefined, RoleRemoved, TypeDefined, TypeRemoved
from memory_platform.templates.state import TraitState
from memory_platform.templates.traits import TemplateTrait, Traits


@dataclass
class RolloutPlan:
    actions: dict[TemplateTrait, Action] = field(default_factory=dict)
    kept: dict[TemplateTrait, Why] = field(default_factory=dict)


def plan_for(state: TraitState, wanted: Traits) -> RolloutPlan:
    plan = RolloutPlan()
    for trait in wanted | state.held:
        if state.bodies(trait) == wanted.get(trait, []):
            continue
        if state.is_own(trait):
            plan.kept[trait] = "own"
        else:
            plan.actions[trait] = "add" if trait not in state.held else "change" if trait in wanted else "remove"
    for trait in [*_axioms_over_limit(state, plan), *_roles_over_limit(state, plan, wanted)]:
        del plan.actions[trait]
        plan.kept[trait] = "no room"
    return plan


def _axioms_over_limit(state: TraitState, plan: RolloutPlan) -> list[TemplateTrait]:
    staying = (trait for trait in state.held if trait.kind == "axiom" and trait not in plan.actions)
    room, over = MAX_AXIOM_CHARS - sum(len(trait.name) * len(state.held[trait]) for trait in staying), []
    for trait in (trait for trait, action in plan.actions.items() if trait.kind == "axiom" and action != "remove"):
        if len(trait.name) > room:
            over.append(trait)
        else:
            room -= len(trait.name)
    return over


def _roles_over_limit(state: TraitState, plan: RolloutPlan, wanted: Traits) -> list[TemplateTrait]:
    touched = [trait for trait in plan.actions if trait.kind in ("role", "type")]
    if not touched:
        return []
    registry, over = registry_after(state.events), []
    for trait in (trait for trait in touched if trait not in wanted):
        registry.remove(removal_of(trait))
    for trait in touched:
        trial = Registry(dict(registry.roles), dict(registry.types))
        for body in wanted.get(trait, ()):
            if isinstance(body, RoleDefined | TypeDefined):
                trial.admit(entry_of(body, None))
        if max(len(trial.roles), len(trial.types)) > MAX_ROLES and trait in wanted:
            over.append(trait)
        else:
            registry = trial
    return over


def removal_of(trait: TemplateTrait) -> RoleRemoved | TypeRemoved:
    return RoleRemoved(name=trait.name) if trait.kind == "role" else TypeRemoved(name=trait.name)
