"""The scheduled backup, audit and drill, the signing of heads, and the clearing of erased text."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import dramatiq

from memory_platform.audit.signing import sign_heads
from memory_platform.erasure import scrubbing
from memory_platform.errors import MemoryPlatformError
from memory_platform.installation import Installation
from memory_platform.log.activity import Activity
from memory_platform.log.mutex import take_turn
from memory_platform.log.upkeep import latest_outcomes
from memory_platform.operations import upkeep
from memory_platform.operations.clearing import clear_files
from memory_platform.projection.failures import describe
from memory_platform.schemas.results import Outcome
from memory_platform.services.database import Connection
from memory_platform.workers.scheduler import Chore

logger = logging.getLogger(__name__)

UPKEEP = "upkeep"

# Periods are counted from this hour of the host's local time, so that a daily job runs at night.
_NIGHT = datetime(2000, 1, 2, 3)  # noqa: DTZ001
_RETRY_AFTER = timedelta(hours=1)
# A scrub rewrites whole tables. Erasures that come after one share the next, so that it takes a hundredth of the time.
_PAUSE_PER_SCRUB = 100
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 60, 8 * 3_600


def is_due(every_hours: int, latest: Outcome | None, now: datetime) -> bool:
    if every_hours == 0 or latest is None:
        return every_hours > 0
    if not latest.ok:
        return now - latest.at >= _RETRY_AFTER

    def period(moment: datetime) -> int:
        return (moment.astimezone().replace(tzinfo=None) - _NIGHT) // timedelta(hours=every_hours)

    return period(now) > period(latest.at)


class Upkeep:
    def __init__(self, installation: Installation, broker: dramatiq.Broker) -> None:
        self._installation = installation
        self._actor = dramatiq.actor(actor_name=UPKEEP, queue_name=UPKEEP, broker=broker)(self._run_what_is_due)
        self._scrubber = dramatiq.actor(actor_name="scrub", queue_name=UPKEEP, broker=broker)(self._scrub)
        self._rewriter = dramatiq.actor(actor_name="rewrite", queue_name=UPKEEP, broker=broker)(self._rewrite_backups)
        self._next_scrub = 0.0
        self._signing = Activity()
        self._jobs: dict[str, Callable[[], object]] = {
            "backup": lambda: upkeep.back_up(installation, None, scheduled=True),
            "audit": lambda: upkeep.audit(installation),
            "drill": lambda: upkeep.drill(installation, None),
        }

    def chores(self) -> list[Chore]:
        return [
            Chore(3_600, self._enforce_ledger),
            Chore(3_600, self._catch_up_backups),
            Chore(5, self._send_if_unscrubbed),
            Chore(3_600, self._installation.sign_heads),
            Chore(30, self._sign_active_heads),
            Chore(15, self._send_if_due),
        ]

    def _sign_active_heads(self) -> None:
        installation = self._installation
        with installation.database.connection() as connection:
            moment = self._signing.begin(connection)
        try:
            sign_heads(installation.database, installation.audit_store, installation.signer, since=self._signing.since)
        except (MemoryPlatformError, OSError) as error:
            logger.warning("The heads are not signed: %s", error)
        else:
            self._signing.has_read(moment)

    def _enforce_ledger(self) -> None:
        if erased := upkeep.enforce_ledger(self._installation):
            logger.warning("%d forgotten event(s) were back in the database, and have been erased again", erased)

    def _catch_up_backups(self) -> None:
        self._rewriter.send()

    def _send_if_unscrubbed(self) -> None:
        if time.monotonic() < self._next_scrub:
            return
        with self._installation.database.transaction() as connection:
            if not scrubbing.is_due(connection) or not take_turn(connection, "files", wait=False):
                return
            pause_s = _PAUSE_PER_SCRUB * scrubbing.expected_s(connection, self._installation.runtime)
        self._next_scrub = time.monotonic() + min(max(pause_s, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)
        self._scrubber.send()

    def _scrub(self) -> None:
        try:
            for note in clear_files(self._installation).pending:
                logger.warning("%s", note)
        except Exception as error:
            logger.error("Clearing erased text failed, and will be repeated: %s", describe(error))

    def _rewrite_backups(self) -> None:
        try:
            upkeep.catch_up_backups(self._installation)
        except Exception as error:
            logger.error("Rewriting the backups failed, and will be repeated: %s", describe(error))

    def _send_if_due(self) -> None:
        with self._installation.database.transaction() as connection:
            is_wanted = self._next_job(connection) and take_turn(connection, "upkeep", wait=False)
        if is_wanted:
            self._actor.send()

    def _run_what_is_due(self) -> None:
        try:
            with self._installation.database.transaction() as connection:
                for _ in self._jobs if take_turn(connection, "upkeep", wait=False) else ():
                    if job := self._next_job(connection):
                        # A failure is logged as the job's outcome, which `status` shows.
                        with suppress(Exception):
                            self._jobs[job]()
        except Exception as error:
            logger.error("The upkeep failed, and will be repeated: %s", describe(error))

    def _next_job(self, connection: Connection) -> str | None:
        if not connection.execute("SELECT FROM memory.personas LIMIT 1").rowcount:
            return None
        outcomes, now = latest_outcomes(connection), datetime.now(UTC)
        has_backup = "backup" in outcomes and outcomes["backup"].ok
        due = (
            job for job, hours in self._installation.config.schedule.items() if is_due(hours, outcomes.get(job), now)
        )
        return next((job for job in due if job != "drill" or has_backup), None)
