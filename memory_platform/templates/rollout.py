"""Bringing a template's personas level with it.

It keeps no place of its own. Each persona's log says what it has, so a rollout that was cut short is just run again.
"""

from collections import Counter
from collections.abc import Callable
from uuid import UUID

from psycopg.errors import QueryCanceled

from memory_platform.errors import BusyError, ConflictError, NotFoundError
from memory_platform.log import read, templates
from memory_platform.log.append import lock_stream
from memory_platform.schemas.templates import Action, Change, Kept, Rollout
from memory_platform.services.database import Connection
from memory_platform.templates.applying import give
from memory_platform.templates.planning import Plan, plan_for
from memory_platform.templates.state import read_state
from memory_platform.templates.traits import Trait
from memory_platform.templates.versions import Version, latest_version


def roll_out(
    connection: Connection, name: str, *, dry_run: bool, on_progress: Callable[[str, int, int], None] | None
) -> Rollout:
    template = templates.require(connection, name)
    version = latest_version(connection, template, name)
    # Listed after the version is read, so any persona that is missing here was made from that version or a later one.
    members = templates.personas_of(connection, template)
    counts: Counter[tuple[Trait, Action]] = Counter()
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


def _level(connection: Connection, persona: UUID, version: Version, *, dry_run: bool) -> Plan:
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
            return Plan()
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
