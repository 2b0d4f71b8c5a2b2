"""Running the driver: one step takes the stream as it stands, and makes at most one model call."""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.faculties.thoughts import driver, queries, spending
from memory_platform.faculties.thoughts.attention import MOST
from memory_platform.faculties.thoughts.derivers import Attending
from memory_platform.faculties.thoughts.firing import Firing
from memory_platform.faculties.thoughts.projector import THOUGHTS
from memory_platform.faculties.thoughts.prompts import PROPOSER, SCORER, Prompting, perceivable_types
from memory_platform.faculties.thoughts.registry import Registry, read_registry
from memory_platform.log.personas import SYSTEM
from memory_platform.log.settings import read_settings
from memory_platform.models.seats import GaveWayError, standing
from memory_platform.projection import spending as daily_cap
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.limits import MAX_OPEN_PROPOSALS
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.thoughts import Thought
from memory_platform.services.database import Connection

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall
    from memory_platform.models.language_model import LanguageModel

# The item's seq, and what to do with it.
_Task = tuple[int, Callable[[Firing], None]]


class StepResult(Enum):
    CALLED = "It made a call."
    OFF = "The thought stream is off. Switch it on with: memory-platform persona set thoughts on"
    SPENT = "Today's budget is spent. Raise it with: memory-platform persona set thought_calls NUMBER"
    IDLE = "No open item has the attention that a role needs. See: memory-platform thoughts"
    QUIETED = "K is too high for the items that are left. It falls within a minute of the last call."
    ASLEEP = "K at rest is too high for the open items. Lower it with: memory-platform persona set thought_k 0"
    WAITING = "A turn or another thought has the model. Try again in a moment."


class Thinker:
    def __init__(
        self,
        runtime: Runtime,
        attending: Attending,
        open_model: Callable[[], "LanguageModel"],
        open_recall: Callable[[], "Recall"],
    ) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._attending = attending
        self._open_model = open_model
        self._open_recall = open_recall

    def prompting(self, persona: UUID, settings: Settings, item: Thought) -> Prompting:
        return Prompting(self._database, self._open_recall, persona, settings, item)

    def step(self, persona: UUID, *, within_budget: bool = True) -> StepResult:
        """A model's failure is raised, and its call stays paid for."""
        with self._database.connection() as connection:
            # Read first: a call that ends after this is either in the rows below, or makes `begin_call` refuse.
            spent = spending.read_spent(connection, persona)
            settings, spent_by_all = read_settings(connection, persona), daily_cap.spent(connection)
        if not settings.thoughts:
            return StepResult.OFF
        cap = self._database.config.background_calls_per_day
        if within_budget and (spent.today >= settings.thought_calls or spent_by_all >= cap):
            return StepResult.SPENT
        if self._runtime.advance(persona, self._runtime.projectors, within_s=READ_WAIT_S).lag([THOUGHTS]):
            return StepResult.WAITING
        k = driver.k_of(settings, spent.recent_s, spent.now_s)
        with self._database.connection() as connection:
            registry = read_registry(connection, persona)
            items = queries.open_items(connection, persona, settings, spent.now_s)

            def task_at(k: float) -> _Task | None:
                return self._task(connection, persona, settings, registry, items, k, spent.now_s)

            if (task := task_at(k)) is None:
                return (
                    StepResult.QUIETED
                    if task_at(settings.thought_k)
                    else StepResult.ASLEEP
                    if task_at(0)
                    else StepResult.IDLE
                )
            item = queries.items_at(connection, persona, [task[0]]).get(task[0])
        if item is None:
            return StepResult.WAITING
        return self.call(persona, settings, spent, item, task[1], cap if within_budget else None)

    def call(
        self,
        persona: UUID,
        settings: Settings,
        spent: spending.Spent,
        item: Thought,
        act: Callable[[Firing], None],
        cap: int | None = None,
    ) -> StepResult:
        model, k = self._open_model(), driver.k_of(settings, spent.recent_s, spent.now_s)
        with suppress(GaveWayError), standing("background"), model.seated():
            with self._database.connection() as connection:
                if spent.is_busy or not spending.begin_call(connection, persona, spent):
                    return StepResult.WAITING
                if cap is not None and not daily_cap.pay(connection, SYSTEM, cap):
                    spending.end_call(connection, persona)
                    return StepResult.SPENT
            try:
                act(Firing(model, self.prompting(persona, settings, item), k))
            finally:
                with self._database.connection() as connection:
                    spending.end_call(connection, persona)
            return StepResult.CALLED
        return StepResult.WAITING

    def _task(
        self,
        connection: Connection,
        persona: UUID,
        settings: Settings,
        registry: Registry,
        items: list[driver.StreamItem],
        k: float,
        now_s: float,
    ) -> _Task | None:
        """Scoring comes before the roles, and a proposal only when they have nothing to do."""
        if k >= MOST or not items:
            return None
        if settings.attention_by_model:
            perceived = perceivable_types(registry)
            for item in items:
                if not item.depth and item.type in perceived and SCORER not in item.fired:
                    return item.seq, lambda firing: firing.score(registry)
        if choice := driver.choose(items, registry.active_roles, k, settings, now_s):
            return choice.item.seq, lambda firing: firing.think(choice.role, choice.item.depth, self._attending)
        may_propose = settings.calls_per_proposal and len(registry.proposals) < MAX_OPEN_PROPOSALS
        if may_propose and queries.has_fired_since(connection, persona, PROPOSER, settings.calls_per_proposal):
            return items[0].seq, lambda firing: firing.propose(registry)
        return None
