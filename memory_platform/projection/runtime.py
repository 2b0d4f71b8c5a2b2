"""Keeps a persona's projections up with its log. Reads, `catch_up` and the workers all run this same code."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

import psycopg

from memory_platform.errors import ModelError, ServiceError
from memory_platform.log import read
from memory_platform.log.append import lock_stream
from memory_platform.log.settings import read_settings
from memory_platform.projection import checkpoints, deriving, folding
from memory_platform.projection.checkpoints import Checkpoint
from memory_platform.projection.failures import describe
from memory_platform.projection.kinds import Cache, Deriver, Follower, Projector
from memory_platform.services.database import Connection, Database

# How long a read works on a backlog before it answers with what there is.
READ_WAIT_S = 2.0

OnProgress = Callable[[str, int, int], None]


@dataclass
class Standing:
    """Where some projections stood after an attempt to advance them."""

    head: int
    # A projection that is missing here has no rows that this version could use.
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)
    # Why a cache could not be filled, by its name.
    model_errors: dict[str, str] = field(default_factory=dict)

    def position(self, follower: Follower) -> int:
        checkpoint = self.checkpoints.get(follower.name)
        return checkpoint.seq if checkpoint and checkpoint.belongs_to(follower) else 0

    def lag(self, followers: Sequence[Follower]) -> int:
        return max([0, *(self.head - self.position(follower) for follower in followers)])

    def has_work(self, follower: Follower) -> bool:
        checkpoint = self.checkpoints.get(follower.name)
        if follower.name in self.model_errors or (checkpoint and checkpoint.belongs_to(follower) and checkpoint.halted):
            return False
        target = self.head if isinstance(follower, Projector) else min(self.head, self.position(follower.follows))
        return self.position(follower) < target


class Runtime:
    def __init__(
        self,
        database: Database,
        projectors: Sequence[Projector],
        caches: Sequence[Cache] = (),
        derivers: Sequence[Deriver] = (),
    ) -> None:
        self.database = database
        self.projectors = tuple(projectors)
        self.caches = tuple(caches)
        self.derivers = tuple(derivers)
        # Every lock on several checkpoints is taken in this order.
        self.followers: tuple[Follower, ...] = (*self.projectors, *self.caches)
        self.register()

    def register(self) -> None:
        with self.database.connection() as connection:
            checkpoints.register(connection, self.followers)

    def advance(
        self,
        persona: UUID,
        followers: Sequence[Follower] | None = None,
        *,
        within_s: float = math.inf,
        on_progress: OnProgress | None = None,
    ) -> Standing:
        """Work towards the head as it is now. Projectors go first, then caches; the time is checked between batches."""
        deadline = time.monotonic() + within_s
        chosen = self.followers if followers is None else followers
        with self.database.connection() as connection:
            standing = Standing(read.head(connection, persona), checkpoints.read_all(connection, persona))
            while due := [follower for follower in chosen if standing.has_work(follower)]:
                # The one furthest behind, so that the projectors stay level when time runs out.
                follower = min(due, key=lambda each: (not isinstance(each, Projector), standing.position(each)))
                self._step(connection, persona, follower, standing, deadline)
                standing.checkpoints = checkpoints.read_all(connection, persona)
                # A restore can take events away meanwhile.
                standing.head = min(standing.head, read.head(connection, persona))
                if on_progress:
                    on_progress(follower.name, standing.position(follower), standing.head)
                if time.monotonic() >= deadline:
                    break
        return standing

    @contextmanager
    def holding_still(self, persona: UUID, projector: Projector) -> Iterator[Connection]:
        """A transaction with the log locked and the projection level with it, so each check is on the latest rows."""
        self.advance(persona, [projector])
        with self.database.transaction() as connection:
            lock_stream(connection, persona)
            if self.advance(persona, [projector]).lag([projector]):
                raise ServiceError(f"The projection of {projector.name} is halted. See: memory-platform status")
            yield connection
        self.advance(persona, [projector])

    def catch_up(
        self, persona: UUID, on_progress: OnProgress | None = None, *, without: Sequence[Deriver] = ()
    ) -> Standing:
        """Everything but the work of the language model."""
        while True:
            standing = self.advance(persona, on_progress=on_progress)
            if not self.derive(persona, daily_calls=0, among=[each for each in self.derivers if each not in without]):
                return standing

    def derive(
        self, persona: UUID, daily_calls: int, *, early: bool = False, among: Sequence[Deriver] | None = None
    ) -> bool:
        """One batch for each deriver. Returns whether any had something to do."""
        with self.database.connection() as connection:
            settings = read_settings(connection, persona)
        worked = False
        for deriver in self.derivers if among is None else among:
            if (daily_calls or not deriver.uses_llm) and deriver.is_on(settings):
                hurried = early and not deriver.keeps_time
                worked |= deriving.derive_batch(self.database, persona, deriver, daily_calls, early=hurried)
        return worked

    def settle(self, persona: UUID, projectors: Sequence[Projector], *, within_s: float, early: bool = False) -> bool:
        """For a read of what derivers make without the language model. Returns whether they finished in time.

        It runs the derivers that these projectors find work for. With `early`, that is taken up before it is due.
        """
        own = [each for each in self.derivers if any(each.pending in projector.tables for projector in projectors)]
        deadline = time.monotonic() + within_s
        while (left_s := deadline - time.monotonic()) > 0:
            if self.advance(persona, projectors, within_s=left_s).lag(projectors):
                return False
            if not self.derive(persona, daily_calls=0, early=early, among=own):
                return True
            early = False
        self.advance(persona, projectors, within_s=0)
        return False

    def _step(
        self, connection: Connection, persona: UUID, follower: Follower, standing: Standing, deadline: float
    ) -> None:
        try:
            with connection.transaction():
                if deadline < math.inf:
                    wait_ms = max(1, round(1000 * (deadline - time.monotonic())))
                    connection.execute("SELECT set_config('lock_timeout', %s, true)", [str(wait_ms)])
                # All of it can be made again, so it needn't wait for the disk.
                connection.execute("SET LOCAL synchronous_commit = off")
                checkpoint = checkpoints.lock(connection, persona, follower)
                if not isinstance(follower, Projector):
                    _fill(connection, persona, follower, checkpoint, standing)
                elif not checkpoint.belongs_to(follower):
                    folding.rebuild(connection, persona, follower)
                elif not checkpoint.halted:
                    folding.advance(connection, persona, follower, checkpoint.seq)
        except psycopg.errors.LockNotAvailable:
            return


def _fill(connection: Connection, persona: UUID, cache: Cache, checkpoint: Checkpoint, standing: Standing) -> None:
    after = checkpoint.seq
    if not checkpoint.belongs_to(cache):
        if checkpoint.version != cache.version:
            cache.purge(connection, persona, None)
        after = 0
        checkpoints.move(connection, persona, cache, after, afresh=True)
    # Read again under the lock: an erasure or a restore may have come in between.
    through = Standing(standing.head, checkpoints.read_all(connection, persona)).position(cache.follows)
    if after >= through:
        return
    try:
        with connection.transaction():
            checkpoints.move(connection, persona, cache, cache.fill(connection, persona, after, through))
    except ModelError as error:
        standing.model_errors[cache.name] = str(error)
        checkpoints.note_failure(connection, persona, cache, None, describe(error))
