"""Keeps a persona's projections up with its log. Reads, `catch_up` and the workers all run this same code."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from uuid import UUID

import psycopg

from memory_platform.errors import BusyError, ModelError, ServiceError
from memory_platform.log import read
from memory_platform.log.append import lock_stream
from memory_platform.log.settings import read_settings
from memory_platform.projection import checkpoints, deriving, folding
from memory_platform.projection.checkpoints import Checkpoint
from memory_platform.projection.failures import describe
from memory_platform.projection.kinds import Cache, Deriver, Follower, Projector
from memory_platform.projection.reuse import ReusedAnswers
from memory_platform.services.database import Connection, Database, plan_afresh
from memory_platform.services.lock_watch import waiting_at_most

# How long a read works on a backlog before it answers with what there is.
READ_WAIT_S = 2.0
# Postgres takes brief locks of its own, as when a table grows. Those must not cost a read its one batch.
_LEAST_WAIT_MS = 100
BACKLOG_EVENTS = 200
_OVERLAPPED_BATCH = 128
_FILL_SLICE_S = 0.3

OnProgress = Callable[[str, int, int], None]


@dataclass
class Positions:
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

    def generations(self, followers: Sequence[Follower]) -> list[UUID | None]:
        """One changes whenever rows may have gone, as in a rebuild."""
        found = (self.checkpoints.get(follower.name) for follower in followers)
        return [checkpoint.generation if checkpoint else None for checkpoint in found]

    def has_work(self, follower: Follower) -> bool:
        checkpoint = self.checkpoints.get(follower.name)
        if follower.name in self.model_errors or (checkpoint and checkpoint.belongs_to(follower) and checkpoint.halted):
            return False
        if isinstance(follower, Projector):
            return self.position(follower) < self.head
        return self.position(follower) + follower.slack < min(self.head, *map(self.position, follower.follows))


_CAUGHT_UP: ContextVar[dict[UUID, Positions]] = ContextVar("caught_up")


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
        self.followers: tuple[Follower, ...] = (*self.projectors, *self.caches)
        self.answers = ReusedAnswers()
        self.register()

    def register(self) -> None:
        with self.database.connection() as connection:
            checkpoints.register(connection, self.followers)

    def advance(
        self,
        persona: UUID,
        followers: Sequence[Follower] | None = None,
        *,
        through: int = read.LAST_SEQ,
        within_s: float = math.inf,
        on_progress: OnProgress | None = None,
    ) -> Positions:
        """Work towards the head as it is now, or at least `through`.

        Projectors go first, then caches. The time is checked between batches.
        """
        deadline = time.monotonic() + within_s
        chosen = self.followers if followers is None else followers
        found = _CAUGHT_UP.get({}).get(persona)
        if found and through <= found.head:
            head, known = found.head, dict(found.checkpoints)
        else:
            with self.database.connection() as connection:
                head, known = checkpoints.read_with_head(connection, persona)
        standing = Positions(min(head, through), known)
        if not any(standing.has_work(follower) for follower in chosen):
            return standing
        # A share of its own, so that a read doesn't queue behind writers that wait for the stream.
        with self.database.connection((persona, "projections")) as connection:
            while due := [follower for follower in chosen if standing.has_work(follower)]:
                if standing.lag(due) > BACKLOG_EVENTS:
                    plan_afresh(connection)
                projectors = [each for each in due if isinstance(each, Projector)]
                # The one furthest behind sets the batch, so that the projectors stay level when time runs out.
                last = min(projectors, key=standing.position, default=due[0])
                batch_end = standing.position(last) + read.BATCH_EVENTS
                together = [each for each in projectors if standing.position(each) < batch_end]
                _step(connection, persona, together or last, standing, deadline)
                head, standing.checkpoints = checkpoints.read_with_head(connection, persona)
                # A restore can take events away meanwhile.
                standing.head = min(standing.head, head)
                if on_progress:
                    on_progress(last.name, standing.position(last), standing.head)
                if time.monotonic() >= deadline:
                    break
        if found:
            found.checkpoints = dict(standing.checkpoints)
        return standing

    @contextmanager
    def caught_up(self, persona: UUID, found: Positions, within_s: float) -> Iterator[None]:
        """Advance every projector to that head, and go on as `starting_from` does."""
        with self.starting_from(persona, found):
            self.advance(persona, self.projectors, through=found.head, within_s=within_s)
            yield

    @contextmanager
    def starting_from(self, persona: UUID, found: Positions) -> Iterator[None]:
        """Inside the block, an `advance` to that head starts from what was last found, and doesn't ask again."""
        before = _CAUGHT_UP.set({persona: found})
        try:
            yield
        finally:
            _CAUGHT_UP.reset(before)

    @contextmanager
    def holding_still(self, persona: UUID, projector: Projector) -> Iterator[Connection]:
        """As `level_and_locked`. What was appended is then folded too."""
        with self.level_and_locked(persona, projector) as connection:
            yield connection
        self.advance(persona, [projector])

    @contextmanager
    def level_and_locked(self, persona: UUID, projector: Projector, within_s: float = math.inf) -> Iterator[Connection]:
        """A transaction with the log locked and the projection level with it, so each check is on the latest rows."""
        standing = self.advance(persona, [projector], within_s=within_s)
        with self.database.transaction(persona) as connection:
            if lock_stream(connection, persona) != standing.position(projector):
                standing = Positions(*checkpoints.read_with_head(connection, persona))
                deadline = time.monotonic() + within_s
                # On this same connection: all the others may be waiting for the lock that it holds.
                while standing.has_work(projector) and time.monotonic() < deadline:
                    with folding.tables_in(connection, "projection"):
                        _fold(connection, persona, [projector])
                    standing = Positions(*checkpoints.read_with_head(connection, persona))
                if standing.lag([projector]):
                    state = "behind" if standing.has_work(projector) else "halted"
                    raise ServiceError(f"The projection of {projector.name} is {state}. See: memory-platform status")
            yield connection

    def catch_up(
        self, persona: UUID, on_progress: OnProgress | None = None, *, without: Sequence[Deriver] = ()
    ) -> Positions:
        """Everything but the work of the language model."""
        derivers = [each for each in self.derivers if each not in without]
        standing = self.advance(persona, self.projectors, on_progress=on_progress)
        for cache in self.caches:
            waiting = [each for each in derivers if each.waits_for is cache]
            if waiting and standing.has_work(cache) and standing.lag([cache]) > 2 * _OVERLAPPED_BATCH:
                self._derive_while_filling(persona, cache, waiting, standing, on_progress)
        while True:
            standing = self.advance(persona, on_progress=on_progress)
            if not self.derive(persona, daily_calls=0, among=derivers):
                return standing

    def _derive_while_filling(
        self, persona: UUID, cache: Cache, waiting: list[Deriver], standing: Positions, on_progress: OnProgress | None
    ) -> None:
        """Another thread fills the cache, which keeps the model busy while this one is in Python or in Postgres.

        Only full batches are taken, so the answers don't depend on which thread is the quicker.
        """
        derivers = [replace(each, batch_size=min(each.batch_size, _OVERLAPPED_BATCH)) for each in waiting]
        has_moved, stopping = threading.Event(), threading.Event()

        def fill() -> None:
            nonlocal standing
            while standing.has_work(cache) and not stopping.is_set():
                standing = self.advance(persona, [cache], through=standing.head, within_s=_FILL_SLICE_S)
                has_moved.set()

        with ThreadPoolExecutor(1) as pool:
            filling = pool.submit(copy_context().run, fill)
            filling.add_done_callback(lambda _: has_moved.set())
            try:
                while True:
                    has_moved.clear()
                    is_filled = filling.done()
                    if on_progress:
                        on_progress(cache.name, standing.position(cache), standing.head)
                    with self.database.connection() as connection:
                        full = [each for each in derivers if deriving.has_full_batch(connection, persona, each)]
                    if self.derive(persona, daily_calls=0, among=full):
                        self.advance(persona, self.projectors)
                    elif is_filled:
                        return filling.result()
                    else:
                        has_moved.wait()
            finally:
                stopping.set()

    def derive(
        self, persona: UUID, daily_calls: int, *, early: bool = False, among: Sequence[Deriver] | None = None
    ) -> bool:
        """One batch for each deriver. Returns whether any had something to do, or raises GaveWayError."""
        allowed = [each for each in (self.derivers if among is None else among) if daily_calls or not each.uses_llm]
        with self.database.connection() as connection:
            if not (due := deriving.with_work(connection, persona, allowed, early=early)):
                return False
            settings = read_settings(connection, persona)
        worked = False
        for deriver in due:
            if deriver.is_on(settings):
                hurried = early and not deriver.keeps_time
                worked |= deriving.derive_batch(self.database, persona, deriver, daily_calls, early=hurried)
        return worked

    def settle(
        self,
        persona: UUID,
        projectors: Sequence[Projector],
        *,
        within_s: float,
        early: bool = False,
        along: Sequence[Projector] = (),
    ) -> bool:
        """For a read of what derivers make without the language model. Returns whether they finished in time.

        It runs the derivers that these projectors find work for. With `early`, that is taken up before it is due.
        Those in `along` are folded with them, which costs far less than folding them apart.
        """
        own = [each for each in self.derivers if any(each.pending in projector.tables for projector in projectors)]
        folded = list(dict.fromkeys([*projectors, *along]))
        deadline = time.monotonic() + within_s
        while (left_s := deadline - time.monotonic()) > 0:
            if self.advance(persona, folded, within_s=left_s).lag(projectors):
                return False
            try:
                with waiting_at_most(within_s):
                    if not self.derive(persona, daily_calls=0, early=early, among=own):
                        return True
            except BusyError:
                # Nothing can be logged just now, so the read answers with what there is.
                return False
            early = False
        self.advance(persona, folded, within_s=0)
        return False


def _step(
    connection: Connection, persona: UUID, work: Sequence[Projector] | Follower, standing: Positions, deadline: float
) -> None:
    wait_ms = None if deadline == math.inf else str(max(_LEAST_WAIT_MS, round(1000 * (deadline - time.monotonic()))))
    with suppress(psycopg.errors.LockNotAvailable), connection.transaction():
        # All of it can be made again, so it needn't wait for the disk.
        connection.execute(
            """
            SELECT set_config('synchronous_commit', 'off', true),
                set_config('lock_timeout', coalesce(%s, current_setting('lock_timeout')), true),
                CASE WHEN %s AND current_schema() IS DISTINCT FROM 'projection'
                    THEN set_config('search_path', 'projection', true)
                END
            """,
            [wait_ms, isinstance(work, Sequence)],
        )
        if isinstance(work, Sequence):
            _fold(connection, persona, work)
        else:
            assert not isinstance(work, Projector)
            _fill(connection, persona, work, standing)


def _fold(connection: Connection, persona: UUID, projectors: Sequence[Projector]) -> None:
    locked = dict(zip(projectors, checkpoints.lock(connection, persona, *projectors), strict=True))
    if outdated := [projector for projector, checkpoint in locked.items() if not checkpoint.belongs_to(projector)]:
        folding.rebuild(connection, persona, *outdated)
    elif positions := {projector: checkpoint.seq for projector, checkpoint in locked.items() if not checkpoint.halted}:
        folding.advance(connection, persona, positions)


def _fill(connection: Connection, persona: UUID, cache: Cache, standing: Positions) -> None:
    [checkpoint] = checkpoints.lock(connection, persona, cache)
    after = checkpoint.seq
    if not checkpoint.belongs_to(cache):
        if checkpoint.version != cache.version:
            cache.purge(connection, persona, None)
        after = 0
        checkpoints.move(connection, persona, after, cache, afresh=True)
    # Read again under the lock: an erasure or a restore may have come in between.
    through = min(map(Positions(*checkpoints.read_with_head(connection, persona)).position, cache.follows))
    if after >= through:
        return
    try:
        with connection.transaction():
            checkpoints.move(connection, persona, cache.fill(connection, persona, after, through), cache)
    except ModelError as error:
        standing.model_errors[cache.name] = str(error)
        checkpoints.note_failure(connection, persona, cache, None, describe(error))
