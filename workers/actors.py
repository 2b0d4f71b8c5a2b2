"""The Dramatiq actors. A message holds a persona's id and nothing else."""

import logging
import math
import time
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
# So few events are talk, which leaves the tables about as they were. One job then does all that is quick about it.
_FEW_EVENTS = 200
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


class CaughtUp(NamedTuple):
    standing: Positions
    waits_s: dict[Deriver, float]
    is_cut_short: bool


class Actors:
    def __init__(self, installation: Installation, broker: dramatiq.Broker) -> None:
        self._installation = installation
        self._runtime = installation.runtime
        self._asking = [deriver for deriver in self._runtime.derivers if deriver.uses_llm]
        self._deriving = [deriver for deriver in self._runtime.derivers if not deriver.uses_llm]
        self._quick = [deriver for deriver in self._deriving if not deriver.is_slow]
        works = {PROJECTING: self._project, DERIVING: self._derive, ASKING: self._ask, THINKING: self._think}
        self._actors = {
            queue: dramatiq.actor(actor_name=queue, queue_name=queue, broker=broker)(self._guarded(queue, work))
            for queue, work in works.items()
        }

    def send(self, queue: str, persona: UUID) -> None:
        self._actors[queue].send(str(persona))

    def _project(self, persona: UUID) -> Done:
        is_talk = self._is_talk(persona)
        with reusing_plans() if is_talk else nullcontext():
            standing, waits_s, is_cut_short = self._catch_up(persona, self._quick if is_talk else ())
            self._hand_on(persona, waits_s)
        if is_cut_short and any(map(standing.has_work, self._runtime.followers)):
            return Done(_AT_ONCE)
        # The error isn't logged, since the model's server may have quoted a message in it.
        for cache in standing.model_errors:
            logger.warning("The %s of persona %s must wait. See: memory-platform doctor", cache, persona)
        return Done(_MODEL_PAUSE_S if standing.model_errors else None, standing.head)

    def _derive(self, persona: UUID) -> Done:
        if not self._is_talk(persona):
            self._runtime.advance(persona, self._runtime.projectors, within_s=_SLICE_S)
            has_derived = self._runtime.derive(persona, daily_calls=0)
            return Done(_AT_ONCE) if has_derived else self._rest(persona, self._deriving)
        with reusing_plans():
            standing, waits_s, is_cut_short = self._catch_up(persona, self._deriving)
            if is_cut_short:
                return Done(_AT_ONCE)
            # All that a job of the other queue would do about these answers is done here.
            self._hand_on(persona, {deriver: wait_s for deriver, wait_s in waits_s.items() if deriver.uses_llm})
            with self._installation.database.connection() as connection:
                if not standing.model_errors:
                    notices.pass_over(connection, PROJECTING, persona, standing.head)
                own = (wait_s for deriver, wait_s in waits_s.items() if not deriver.uses_llm)
                return Done(planning.soonest_s(connection, persona, own))

    def _is_talk(self, persona: UUID) -> bool:
        with self._installation.database.connection() as connection:
            return notices.count_news(connection, PROJECTING, persona) <= _FEW_EVENTS

    def _catch_up(self, persona: UUID, derivers: Sequence[Deriver]) -> CaughtUp:
        """For one slice: folds the news, runs those of these derivers that are due, and folds what they log."""
        runtime, database, deadline = self._runtime, self._installation.database, math.inf
        while True:
            standing = runtime.advance(persona, within_s=_SLICE_S)
            waits_s = planning.waits_s(self._installation, persona, runtime.derivers)
            due = [deriver for deriver in derivers if waits_s.get(deriver) == 0]
            if any(map(standing.has_work, runtime.followers)) or (due and time.monotonic() > deadline):
                return CaughtUp(standing, waits_s, is_cut_short=True)
            deadline = min(deadline, time.monotonic() + _SLICE_S)
            if not any([deriving.derive_batch(database, persona, each, 0) for each in due]):  # noqa: C419
                return CaughtUp(standing, waits_s, is_cut_short=False)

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
            return Done(planning.soonest_s(connection, persona, waits_s))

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


def _unless_locked(queue: str, work: Callable[[UUID], Done], persona: UUID) -> Done:
    """The threads serve every persona, so none may wait long for one."""
    try:
        with waiting_at_most(_LOCK_WAIT_S[queue]):
            return work(persona)
    except BusyError:
        return Done(_LOCKED_PAUSE_S[queue])
