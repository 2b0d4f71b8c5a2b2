"""One engine worker: it ticks its share of the personas, each at its own rate."""

import logging
import time
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from threading import Event
from uuid import UUID, uuid4

from memory_platform.config import Config
from memory_platform.errors import BusyError, ServiceError
from memory_platform.faculties.engine import leases
from memory_platform.faculties.engine.advancing import Advancer
from memory_platform.faculties.engine.faculty import advancer_of
from memory_platform.faculties.engine.journal import RunJournal
from memory_platform.faculties.engine.ticks import tick_due, ticked_together
from memory_platform.log.activity import Activity
from memory_platform.projection.failures import describe
from memory_platform.schemas.engine import StateSaved
from memory_platform.services.database import reusing_plans
from memory_platform.services.lock_watch import waiting_at_most
from memory_platform.services.process import give_way
from memory_platform.wiring import open_installation
from memory_platform.workers.scheduler import Chore, run_chores
from memory_platform.workers.supervisor import watching

logger = logging.getLogger(__name__)

# Reading news and ticking each stop after this long, so that the leases are renewed in time.
_SLICE_S = 0.8
_CALM_S, _LONGEST_UNREAD_S = 1.5, 5.0
_BATCH_PERSONAS = 128
_MOST_TICKS_AT_ONCE = 100
_PAUSE_AFTER_FAILURE_S = 60
# One thread ticks them all, so it soon leaves a persona that is locked.
_LOCK_WAIT_S = 0.5
_PAUSE_WHEN_LOCKED_S = 5


class Ticker:
    def __init__(self, engine: Advancer, calm_s: float = 0) -> None:
        """It leaves a persona's news until no event has come for `calm_s`, since a turn feeds the field itself."""
        self.id = uuid4()
        self._engine = engine
        self._calm_s = calm_s
        self._shares: leases.Shares | None = None
        self._leasing, self._reading = Activity(), Activity()
        # Where the log of each persona that it holds has come to.
        self._held: dict[UUID, tuple[int, int]] = {}
        # The position at which each persona's news was last read, and the runs that aren't at rest.
        self._seen: dict[UUID, tuple[int, int]] = {}
        self._moving: dict[UUID, RunJournal] = {}
        # Those with news, and when it is read at the latest.
        self._unread: dict[UUID, float] = {}
        self._paused_until: dict[UUID, float] = {}
        # Those that have logged a state since their statements were last compared with their anchors.
        self._unreviewed: dict[UUID, None] = {}

    def renew(self) -> None:
        with self._engine.database.connection() as connection:
            moment = self._leasing.begin(connection)
            known, self._shares = self._shares, None
            if shares := leases.renew(connection, self.id, known, self._leasing.since):
                held = leases.held_by(connection, self.id).positions
                for persona in self._held.keys() - held.keys():
                    self._drop(persona)
                    del self._held[persona], self._unread[persona]
                self._note(held)
        self._shares = shares or known
        self._leasing.has_read(moment)

    def release(self) -> None:
        with self._engine.database.connection() as connection:
            leases.release(connection, self.id)

    @waiting_at_most(_LOCK_WAIT_S)
    def work(self, now: datetime | None = None) -> bool:
        """One round. Returns whether work is left over."""
        with self._engine.database.connection() as connection:
            moment = self._reading.begin(connection)
            active = leases.held_by(connection, self.id, self._reading.since)
        self._note(active.positions)
        self._reading.has_read(moment)
        stirring = {persona for persona, calm_s in active.calm_s.items() if 0 <= calm_s < self._calm_s}
        has_news_left = self._read_news(self._held, stirring, now or active.now)
        is_behind = self._tick(self._held, now or active.now)
        return self._review(self._held) or is_behind or has_news_left

    def _note(self, positions: dict[UUID, tuple[int, int]]) -> None:
        self._held |= positions
        for persona, position in positions.items():
            if self._seen.get(persona) != position:
                self._unread.setdefault(persona, time.monotonic() + _LONGEST_UNREAD_S)

    def _read_news(self, positions: dict[UUID, tuple[int, int]], stirring: Collection[UUID], now: datetime) -> bool:
        started = time.monotonic()
        self._paused_until = {persona: until for persona, until in self._paused_until.items() if until > started}
        # Those longest unread come first, and a persona that was never read comes last: someone may be talking.
        for persona in sorted(self._unread, key=lambda each: each not in self._seen):
            if persona in self._paused_until or (persona in stirring and started < self._unread[persona]):
                continue
            if time.monotonic() - started > _SLICE_S:
                return True
            try:
                with reusing_plans():
                    journal, level = self._engine.informed(persona, self._moving.get(persona), now)
                self._drop(persona)
                self._seen[persona] = level, positions[persona][1]
                if level >= positions[persona][0]:
                    del self._unread[persona]
                if journal.run and journal.run.intake:
                    self._keep(persona, journal)
            except Exception as error:
                self._pause(persona, error)
        return False

    def _tick(self, positions: dict[UUID, tuple[int, int]], now: datetime) -> bool:
        started = time.monotonic()
        # One whose news is unread waits, or its inputs would come at a later tick than they did.
        due = {
            persona: (run, target)
            for persona, journal in self._moving.items()
            if (run := journal.run)
            and (target := tick_due(run.clock, run.tuning, now)) > run.tick
            and self._seen[persona][0] >= positions[persona][0]
        }
        waiting, is_behind = iter(due), False
        while batch := list(islice(waiting, _BATCH_PERSONAS)):
            if time.monotonic() - started > _SLICE_S:
                return True
            runs = [due[persona][0] for persona in batch]
            targets = [min(due[persona][1], due[persona][0].tick + _MOST_TICKS_AT_ONCE) for persona in batch]
            for persona, run in zip(batch, ticked_together(runs, targets), strict=True):
                is_behind |= run.tick < due[persona][1] and not run.at_rest
                try:
                    self._keep(persona, replace(self._moving.pop(persona), run=run))
                except Exception as error:
                    self._pause(persona, error)
        return is_behind

    def _review(self, held: Collection[UUID]) -> bool:
        started = time.monotonic()
        while self._unreviewed and time.monotonic() - started < _SLICE_S:
            self._unreviewed.pop(persona := next(iter(self._unreviewed)))
            try:
                if persona in held:
                    self._engine.review(persona)
            except Exception as error:
                self._pause(persona, error)
        return bool(self._unreviewed)

    def _keep(self, persona: UUID, journal: RunJournal) -> None:
        logged = self._engine.log(persona, journal, holder=self.id)
        if logged is None:
            self._drop(persona)
            return
        if journal.run and journal.run.unlogged:
            self._pass_over(persona, len(journal.run.unlogged), logged.mark.link_seq)
        if journal.run and any(isinstance(link, StateSaved) for link in journal.run.unlogged):
            self._unreviewed[persona] = None
        if logged.run and not logged.run.at_rest:
            self._moving[persona] = logged

    def _pass_over(self, persona: UUID, count: int, through: int) -> None:
        """Its own events are no news, unless others came in between."""
        level, epoch = self._seen[persona]
        if level + count == through and self._held[persona] == (level, epoch):
            self._seen[persona] = self._held[persona] = through, epoch
        else:
            self._unread[persona] = 0

    def _pause(self, persona: UUID, error: Exception) -> None:
        """One persona's trouble must not stop the others."""
        self._drop(persona)
        if isinstance(error, ServiceError):
            raise error
        if isinstance(error, BusyError):
            self._paused_until[persona] = time.monotonic() + _PAUSE_WHEN_LOCKED_S
            return
        self._paused_until[persona] = time.monotonic() + _PAUSE_AFTER_FAILURE_S
        logger.warning("The field of persona %s must wait: %s", persona, describe(error))

    def _drop(self, persona: UUID) -> None:
        self._seen.pop(persona, None)
        self._moving.pop(persona, None)
        self._unread.setdefault(persona, 0)


def run_engine(config: Config, stopping: Event, supervisor_pid: int | None = None) -> None:
    """Work until `stopping` is set, or the supervisor is gone."""
    with closing(open_installation(config)) as installation:
        ticker = Ticker(advancer_of(installation), _CALM_S)
        ticker.renew()
        give_way()
        logger.info("Engine %s is ready", ticker.id)

        def tick() -> None:
            while ticker.work() and not stopping.is_set():
                ticker.renew()

        run_chores([Chore(2, ticker.renew), Chore(1, tick), *watching(supervisor_pid, stopping)], stopping)
        installation.sign_heads()
        with suppress(ServiceError):
            ticker.release()
