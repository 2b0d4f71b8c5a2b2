"""The Dramatiq actors. A message holds a persona's id and nothing else."""

import logging
from collections.abc import Callable
from uuid import UUID

import dramatiq

from memory_platform.errors import BusyError
from memory_platform.faculties.thoughts.faculty import thinker_of
from memory_platform.faculties.thoughts.thinker import StepResult
from memory_platform.installation import Installation
from memory_platform.models.seats import GaveWayError
from memory_platform.projection.failures import describe
from memory_platform.services.lock_watch import waiting_at_most
from memory_platform.workers import notices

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


class Actors:
    def __init__(self, installation: Installation, broker: dramatiq.Broker) -> None:
        self._installation = installation
        self._runtime = installation.runtime
        works = {PROJECTING: self._project, DERIVING: self._derive, ASKING: self._ask, THINKING: self._think}
        self._actors = {
            queue: dramatiq.actor(actor_name=queue, queue_name=queue, broker=broker)(self._guarded(queue, work))
            for queue, work in works.items()
        }

    def send(self, queue: str, persona: UUID) -> None:
        self._actors[queue].send(str(persona))

    def _project(self, persona: UUID) -> float | None:
        standing = self._runtime.advance(persona, within_s=_SLICE_S)
        if any(standing.has_work(follower) for follower in self._runtime.followers):
            return _AT_ONCE
        # The error isn't logged, since the model's server may have quoted a message in it.
        for cache in standing.model_errors:
            logger.warning("The %s of persona %s must wait. See: memory-platform doctor", cache, persona)
        return _MODEL_PAUSE_S if standing.model_errors else None

    def _derive(self, persona: UUID) -> float:
        self._runtime.advance(persona, self._runtime.projectors, within_s=_SLICE_S)
        return _AT_ONCE if self._runtime.derive(persona, daily_calls=0) else _MODEL_PAUSE_S

    def _ask(self, persona: UUID) -> float:
        if not (daily_calls := self._installation.background_calls(persona)):
            return _NO_BUDGET_PAUSE_S
        self._runtime.advance(persona, self._runtime.projectors, within_s=_SLICE_S)
        asking = [deriver for deriver in self._runtime.derivers if deriver.uses_llm]
        try:
            return _AT_ONCE if self._runtime.derive(persona, daily_calls, among=asking) else _MODEL_PAUSE_S
        except GaveWayError:
            return _BUSY_PAUSE_S

    def _think(self, persona: UUID) -> float | None:
        return _THINK_AGAIN_IN_S.get(thinker_of(self._installation).step(persona))

    def _guarded(self, queue: str, work: Callable[[UUID], float | None]) -> Callable[[str], None]:
        """`work` says how soon it wants the persona again."""

        def run(persona_id: str) -> None:
            persona = UUID(persona_id)
            try:
                repeat_in_s = _unless_locked(queue, work, persona)
                with self._installation.database.connection() as connection:
                    if repeat_in_s == _AT_ONCE:
                        notices.extend(connection, queue, persona)
                        self.send(queue, persona)
                    else:
                        notices.settle(connection, queue, persona, repeat_in_s)
            except Exception as error:
                # Dramatiq would log the error's own message, which may quote a user.
                logger.error("%s failed for persona %s, and will be repeated: %s", queue, persona, describe(error))

        return run


def _unless_locked(queue: str, work: Callable[[UUID], float | None], persona: UUID) -> float | None:
    """The threads serve every persona, so none may wait long for one."""
    try:
        with waiting_at_most(_LOCK_WAIT_S[queue]):
            return work(persona)
    except BusyError:
        return _LOCKED_PAUSE_S[queue]
