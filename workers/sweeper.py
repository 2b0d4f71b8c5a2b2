"""Finds the personas that lag, and tells the queues. Writers tell nobody, so an append costs only itself."""

from memory_platform.projection import deriving
from memory_platform.projection.runtime import Runtime
from memory_platform.thoughts.queries import thinkers
from memory_platform.workers import notices
from memory_platform.workers.actors import DERIVING, PROJECTING, THINKING, Actors
from memory_platform.workers.scheduler import Chore

# A rollout gives thousands of personas news at once. Queued together, most would wait so long that they were taken
# for lost and sent again, and sending them would keep the worker from showing life.
_MOST_UNDER_WAY = 200


class Sweeper:
    def __init__(self, runtime: Runtime, actors: Actors) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._actors = actors

    def chores(self) -> list[Chore]:
        return [Chore(0.2, self._send_news), Chore(1, self._send_pending), Chore(10, self._find_other_lag)]

    def _send_news(self) -> None:
        with self._database.connection() as connection:
            personas = notices.claim_due(connection, PROJECTING, most=_MOST_UNDER_WAY)
        for persona in personas:
            self._actors.send(PROJECTING, persona)

    def _send_pending(self) -> None:
        with self._database.connection() as connection:
            waiting = set().union(*(deriving.personas_with_work(connection, each) for each in self._runtime.derivers))
            personas = notices.claim_due(connection, DERIVING, waiting) if waiting else []
            thinking = notices.claim_due(connection, THINKING, among) if (among := thinkers(connection)) else []
        for persona in personas:
            self._actors.send(DERIVING, persona)
        for persona in thinking:
            self._actors.send(THINKING, persona)

    def _find_other_lag(self) -> None:
        with self._database.connection() as connection:
            notices.reopen_lagging(connection, PROJECTING)
            for deriver in self._runtime.derivers:
                deriving.drop_stale_attempts(connection, deriver)
