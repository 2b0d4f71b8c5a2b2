"""Finds the personas that lag, and tells the queues. Writers tell nobody, so an append costs only itself."""

from collections.abc import Collection
from uuid import UUID

from memory_platform.faculties.thoughts.queries import thinkers
from memory_platform.projection import deriving
from memory_platform.projection.runtime import Runtime
from memory_platform.workers import notices
from memory_platform.workers.actors import ASKING, DERIVING, PROJECTING, THINKING, Actors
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
        self._send(PROJECTING, None)

    def _send_pending(self) -> None:
        waiting: dict[str, set[UUID]] = {DERIVING: set(), ASKING: set()}
        with self._database.connection() as connection:
            for deriver in self._runtime.derivers:
                waiting[ASKING if deriver.uses_llm else DERIVING] |= deriving.personas_with_work(connection, deriver)
            waiting[THINKING] = set(thinkers(connection))
        for queue, among in waiting.items():
            if among:
                self._send(queue, among)

    def _send(self, queue: str, among: Collection[UUID] | None) -> None:
        with self._database.connection() as connection:
            personas = notices.claim_due(connection, queue, among, most=_MOST_UNDER_WAY)
        for persona in personas:
            self._actors.send(queue, persona)

    def _find_other_lag(self) -> None:
        with self._database.connection() as connection:
            notices.reopen_lagging(connection, PROJECTING)
            for deriver in self._runtime.derivers:
                deriving.drop_stale_attempts(connection, deriver)
