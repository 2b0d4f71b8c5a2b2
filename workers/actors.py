"""The Dramatiq actors. A message holds a persona's id and nothing else."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple
from uuid import UUID

import dramatiq

from memory_platform.errors import BusyError
from memory_platform.faculties.thoughts.faculty import thinker_of
from memory_platform.faculties.thoughts.queries import is_thinker
from memory_platform.faculties.thoughts.thinker import StepResult
from memory_platform.installation import Installation
from memory_platform.models.seats import GaveWayError
from memory_platform.projection import deriving
from memory_platform.projection.failures import describe
from memory_platform.projection.kinds import Deriver
from memory_platform.projection.runtime import Positions
from memory_platform.services.database import reusing_plans
from memory_platform.services.lock_watch import waiting_at_most
from memory_platform.workers import notices, planning

logger = logging.getLogger(__name__)

PROJECTING = "projecting"
DERIVING = "deriving"
ASKING = "asking"
THINKING = "thinking"

# After this long a persona goes to the back of the queue, so that one import doesn't starve the others.
_SLICE_S = 2.0
_MODEL_PAUSE_S = 60.0
_BUSY_PAUSE_S = 3.0
_NO_BUDGET_PAUSE_S = 600.0
_AT_ONCE = 0.0
# So few events are talk. One job then does all that they need without a model, in so many rounds of deriving.
_FEW_EVENTS, _ROUNDS = 200, 3
# How long each queue waits for a persona's lock, and then leaves that persona alone. A model's answer has been paid
# for, so it is worth a longer wait, and the next one isn't asked for so soon.
_LOCK_WAIT_S = {PROJECTING: 1.0, DERIVING: 1.0, ASKING: 10.0, THINKING: 10.0}
_LOCKED_PAUSE_S = {PROJECTING: _BUSY_PAUSE_S, DERIVING: _BUSY_PAUSE_S, ASKING: _MODEL_PAUSE_S, THINKING: _MODEL_PAUSE_S}
# After any other step, only news brings the persona back.
_THINK_AGAIN_IN_S = {
    StepResult.CALLED: _AT_ONCE,
    StepResult.WAITING: 1.0,
    StepResult.QUIETED: 3.0,
    StepResult.SPENT: _NO_BUDGET_PAUSE_S,
}


class Done(NamedTuple):
    # With None, only news brings the persona back.
    again_in_s: float | None
    # Later events are news. With None, it is the head.
    through: int | None = None


class Actors:
    def __init__(self, installation: Installation, broker: dramatiq.Broker) -> None:
        self._installation = installation
        self._runtime = installation.runtime
        self._asking = [deriver for deriver in self._runtime.derivers if deriver.uses_llm]
        self._deriving = [deriver for deriver in self._runtime.derivers if not deriver.uses_llm]
        works = {PROJECTING: self._project, DERIVING: self._derive, ASKING: self._ask, THINKING: self._think}
        self._actors = {
            queue: dramatiq.actor(actor_name=queue, queue_name=queue, broker=broker)(self._guarded(queue, work))
            for queue, work in works.items()
        }

    def send(self, queue: str, persona: UUID) -> None:
        self._actors[queue].send(str(persona))

    def _project(self, persona: UUID) -> Done:
        with self._installation.database.connection() as connection:
            is_talk = notices.count_news(connection, PROJECTING, persona) <= _FEW_EVENTS
        with reusing_plans() if is_talk else nullcontext():
            for rounds_left in reversed(range(_ROUNDS + 1 if is_talk else 1)):
                standing = self._runtime.advance(persona, within_s=_SLICE_S)
                is_behind = any(standing.has_work(follower) for follower in self._runtime.followers)
                waits_s = planning.waits_s(self._installation, persona, self._runtime.derivers)
                due = [deriver for deriver in self._deriving if waits_s.get(deriver) == 0]
                if is_behind or not rounds_left or not self._derive_each(persona, due):
                    break
            self._hand_on(persona, waits_s)
        return Done(_AT_ONCE) if is_behind else _after_projecting(persona, standing)

    def _derive_each(self, persona: UUID, derivers: Sequence[Deriver]) -> bool:
        try:
            worked = [deriving.derive_batch(self._installation.database, persona, each, 0) for each in derivers]
        except BusyError:
            return False
        return any(worked)

    def _hand_on(self, persona: UUID, waits_s: dict[Deriver, float]) -> None:
        soonest: dict[tuple[UUID, str], float] = {}
        for deriver, wait_s in waits_s.items():
            key = persona, ASKING if deriver.uses_llm else DERIVING
            soonest[key] = min(wait_s, soonest.get(key, wait_s))
        with self._installation.database.connection() as connection:
            if is_thinker(connection, persona):
                soonest[persona, THINKING] = 0.0
            if soonest:
                notices.wake(connection, soonest)

    def _derive(self, persona: UUID) -> Done:
        self._runtime.advance(persona, self._runtime.projectors, within_s=_SLICE_S)
        return Done(_AT_ONCE) if self._runtime.derive(persona, daily_calls=0) else self._rest(persona, self._deriving)

    def _ask(self, persona: UUID) -> Done:
        if not (daily_calls := self._installation.background_calls(persona)):
            return Done(None)
        self._runtime.advance(persona, self._runtime.projectors, within_s=_SLICE_S)
        try:
            has_asked = self._runtime.derive(persona, daily_calls, among=self._asking)
        except GaveWayError:
            return Done(_BUSY_PAUSE_S)
        return Done(_AT_ONCE) if has_asked else self._rest(persona, self._asking)

    def _rest(self, persona: UUID, derivers: Sequence[Deriver]) -> Done:
        """After a job that found nothing it could do."""
        waits_s = planning.waits_s(self._installation, persona, derivers).values()
        with self._installation.database.connection() as connection:
            return Done(min((wait_s or planning.pause_s(connection, persona) for wait_s in waits_s), default=None))

    def _think(self, persona: UUID) -> Done:
        return Done(_THINK_AGAIN_IN_S.get(thinker_of(self._installation).step(persona)))

    def _guarded(self, queue: str, work: Callable[[UUID], Done]) -> Callable[[str], None]:
        def run(persona_id: str) -> None:
            persona = UUID(persona_id)
            try:
                done = _unless_locked(queue, work, persona)
                with self._installation.database.connection() as connection:
                    if done.again_in_s == _AT_ONCE:
                        notices.extend(connection, queue, persona)
                        self.send(queue, persona)
                    else:
                        notices.settle(connection, queue, persona, *done)
            except Exception as error:
                # Dramatiq would log the error's own message, which may quote a user.
                logger.error("%s failed for persona %s, and will be repeated: %s", queue, persona, describe(error))

        return run


def _after_projecting(persona: UUID, standing: Positions) -> Done:
    # The error isn't logged, since the model's server may have quoted a message in it.
    for cache in standing.model_errors:
        logger.warning("The %s of persona %s must wait. See: memory-platform doctor", cache, persona)
    return Done(_MODEL_PAUSE_S if standing.model_errors else None, standing.head)


def _unless_locked(queue: str, work: Callable[[UUID], Done], persona: UUID) -> Done:
    """The threads serve every persona, so none may wait long for one."""
    try:
        with waiting_at_most(_LOCK_WAIT_S[queue]):
            return work(persona)
    except BusyError:
        return Done(_LOCKED_PAUSE_S[queue])
