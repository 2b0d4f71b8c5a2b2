"""Finds the personas with news or with work that has come due, and tells the queues.

Writers tell nobody, so an append costs only itself. Once started, nothing here reads every persona.
"""

import time
from uuid import UUID

from memory_platform.faculties.thoughts.queries import thinkers
from memory_platform.log.activity import Activity
from memory_platform.projection import deriving
from memory_platform.projection.runtime import Runtime
from memory_platform.workers import notices
from memory_platform.workers.actors import ASKING, DERIVING, PROJECTING, THINKING, Actors
from memory_platform.workers.scheduler import Chore

# A rollout gives thousands of personas news at once. Queued together, most would wait so long that they were taken
# for lost and sent again, and sending them would keep the worker from showing life.
_MOST_UNDER_WAY = 200
# Events come in runs, and one job for a run costs little more than a job for each event of it.
_CALM_S, _LONGEST_HELD_S = 0.3, 2.0
_MOVE_ON_EVERY_S = 5
_PATROL_EVERY_S, _SHORTEST_ROUND_S = 5, 20


class Sweeper:
    def __init__(self, runtime: Runtime, actors: Actors) -> None:
        self._runtime = runtime
        self._database = runtime.database
        self._actors = actors
        self._activity = Activity()
        self._moves_on_at = 0.0
        # When each persona's news was first seen and left for later.
        self._held_since: dict[UUID, float] = {}
        self._registry: list[tuple[object, ...]] | None = None
        self._patrolled: UUID | None = None
        self._next_round_at = time.monotonic() + _SHORTEST_ROUND_S

    def chores(self) -> list[Chore]:
        return [Chore(10, self._find_other_work), Chore(0.2, self._sweep), Chore(_PATROL_EVERY_S, self._patrol)]

    def _sweep(self) -> None:
        now = time.monotonic()
        with self._database.connection() as connection:
            moment = self._activity.begin(connection) if now >= self._moves_on_at else None
            news = notices.with_news(connection, PROJECTING, self._activity.since)
            held = self._held_since = {persona: self._held_since.get(persona, now) for persona in news}
            ripe = [each for each, calm_s in news.items() if calm_s >= _CALM_S or now - held[each] >= _LONGEST_HELD_S]
            if ripe:
                notices.note_news(connection, PROJECTING, ripe)
            if moment:
                self._activity.has_read(moment)
                self._moves_on_at = now + _MOVE_ON_EVERY_S
            for queue in notices.due_queues(connection):
                for persona in notices.claim_due(connection, queue, most=_MOST_UNDER_WAY):
                    held.pop(persona, None)
                    self._actors.send(queue, persona)

    def _find_other_work(self) -> None:
        """What no new event explains: a new projector, version or embedder, or this worker's own model and budget."""
        with self._database.connection() as connection:
            deriving.drop_stale_attempts(connection, self._runtime.derivers)
            registry = connection.execute("SELECT * FROM projection.registry ORDER BY name").fetchall()
            if registry == self._registry:
                return
            lagging = connection.execute(
                "SELECT DISTINCT persona FROM projection.progress WHERE seq < head AND NOT halted"
            ).fetchall()
            found = [(persona, PROJECTING) for (persona,) in lagging]
            found += [(persona, THINKING) for persona in thinkers(connection)]
            for deriver in self._runtime.derivers:
                queue = ASKING if deriver.uses_llm else DERIVING
                found += [(persona, queue) for persona in deriving.personas_with_subjects(connection, deriver)]
            notices.wake(connection, dict.fromkeys(found, 0.0))
        self._registry = registry

    def _patrol(self) -> None:
        """One persona at a time gets a job for no reason. That mends whatever was changed by hand, or missed."""
        if self._patrolled is None:
            if time.monotonic() < self._next_round_at:
                return
            self._next_round_at = time.monotonic() + _SHORTEST_ROUND_S
        query = "SELECT persona FROM log.stream WHERE persona > %s AND name IS NOT NULL ORDER BY persona LIMIT 1"
        with self._database.connection() as connection:
            row = connection.execute(query, [self._patrolled or UUID(int=0)]).fetchone()
            if row:
                notices.wake(connection, {(row[0], PROJECTING): 0.0})
        self._patrolled = row[0] if row else None
