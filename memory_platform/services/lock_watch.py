"""Finds out whom this process's connections are waiting for, and ends the waits that lead nowhere.

A plain `lock_timeout` can't tell an app's forgotten transaction from an erasure or a restore, which are worth waiting
for. So a thread looks at the statements that take long, and asks Postgres who is in their way.
"""

import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import psycopg
from psycopg.pq import TransactionStatus

from memory_platform.errors import BusyError
from memory_platform.schemas.limits import APP_BLOCKING_TRANSACTION_S, APP_LOCK_WAIT_S, SILENT_HOLDER_S
from memory_platform.services.shares import Shares

logger = logging.getLogger(__name__)

Connection = psycopg.Connection[tuple[Any, ...]]

_LOOK_EVERY_S = 0.1
# After a look that found no wait, it rests for so many times as long as that took.
_SPARING, _LONGEST_REST_S = 30, 0.4
_PAUSE_AFTER_FAILURE_S = 1.0
# Behind one transaction for this long, a wait is more than the usual queue of writers.
_HELD_UP_S = 0.5
_REMEMBERED_S = 120
# With nothing to look at for this long, the thread ends and its connection is closed.
_LINGER_S = 2.0
# Postgres keeps 63 bytes of an application's name.
_LONGEST_NAME_CHARS = 48

# What another role's session is doing is null, unless we have that role's rights.
_SESSIONS = """
    SELECT pid, application_name, usename, app.name IS NOT NULL,
        app.name IS NULL AND application_name ~ ' #[0-9a-f]{12}',
        coalesce(xact_start::text, backend_xid::text),
        coalesce(date_part('epoch', now() - xact_start), 0),
        CASE WHEN state LIKE 'idle%' THEN date_part('epoch', now() - state_change) ELSE 0 END,
        CASE WHEN wait_event_type = 'Lock' OR state IS NULL THEN pg_blocking_pids(pid) ELSE '{}' END,
        wait_event IS NOT DISTINCT FROM 'tuple'
    FROM pg_stat_activity LEFT JOIN access.login app ON app.name = usename
    WHERE datname = current_database() AND usename IS NOT NULL
"""
_CANCEL = """
    SELECT pg_cancel_backend(pid) FROM pg_stat_get_activity(%s) WHERE application_name = %s AND wait_event_type = 'Lock'
"""

_PATIENCE_S = ContextVar("patience_s", default=math.inf)


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """For a thread that serves many personas in turn. It gives up on a lock with BusyError, whoever holds it."""
    before = _PATIENCE_S.set(seconds)
    try:
        yield
    finally:
        _PATIENCE_S.reset(before)


def marked_name(application: str) -> str:
    """A name that marks one connection as the platform's. Unlike a process id, it passes through a pooler."""
    return f"{application.encode('ascii', 'replace').decode()[:_LONGEST_NAME_CHARS]} #{secrets.token_hex(6)}"


class _Session(NamedTuple):
    pid: int
    application: str
    login: str
    is_granted: bool
    is_ours: bool
    transaction: str | None
    open_s: float
    idle_s: float
    blockers: list[int]
    # It waits behind another session that wants the same row.
    is_queued: bool


@dataclass(eq=False)
class _Use:
    connection: Connection
    application: str | None
    share: Hashable
    patience_s: float = field(default_factory=_PATIENCE_S.get)
    began_at: float = field(default_factory=time.monotonic)
    # Why its statement was cancelled.
    refusal: str | None = None


class LockWatch:
    def __init__(self, connect: Callable[[], Connection], shares: Shares) -> None:
        self._connect = connect
        self._shares = shares
        self._lock = threading.Lock()
        self._uses: set[_Use] = set()
        self._is_running = False
        # Held while the watch's own connection is in use.
        self._looking = threading.RLock()
        self._connection: Connection | None = None
        # When each transaction was first and last seen in the way.
        self._seen: dict[tuple[int, str | None], tuple[float, float]] = {}

    @contextmanager
    def watching(self, connection: Connection, share: Hashable) -> Iterator[None]:
        use = _Use(connection, connection.info.parameter_status("application_name"), share)
        with self._lock:
            self._uses.add(use)
            if not self._is_running:
                threading.Thread(target=self._run, daemon=True).start()
                self._is_running = True
        try:
            yield
        except psycopg.errors.QueryCanceled:
            if use.refusal:
                raise BusyError(use.refusal) from None
            raise
        finally:
            with self._lock:
                self._uses.remove(use)

    def close(self) -> None:
        with self._looking:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _run(self) -> None:
        looked_at = time.monotonic()
        while True:
            time.sleep(_LOOK_EVERY_S)
            now = time.monotonic()
            is_quiet = now - looked_at > _LINGER_S
            if is_quiet:
                self.close()
            with self._lock:
                if is_quiet and not self._uses:
                    self._is_running = False
                    return
                slow = [use for use in self._uses if now - use.began_at > _LOOK_EVERY_S and _is_active(use.connection)]
            if slow:
                looked_at = now
                try:
                    if not self._look(slow):
                        # They are only slow, as all is on a busy machine, and looking adds to that.
                        time.sleep(min(_SPARING * (time.monotonic() - now), _LONGEST_REST_S))
                except Exception as error:
                    # The waiters themselves report a database that is out of reach.
                    logger.debug("Cannot look at the locks: %s", type(error).__name__)
                    self.close()
                    time.sleep(_PAUSE_AFTER_FAILURE_S)

    def _look(self, uses: list[_Use]) -> bool:
        """Returns whether any of them waits for a lock."""
        held_up = set()
        with self._looking:
            if self._connection is None:
                self._connection = self._connect()
            sessions = {row[0]: _Session(*row) for row in self._connection.execute(_SESSIONS)}
            waiters = {each.application: each for each in sessions.values() if each.blockers and each.is_ours}
            for use in uses:
                waiter = waiters.get(use.application or "")
                if waiter and self._attend_to(self._connection, use, waiter, sessions):
                    held_up.add(use.share)
        for share in held_up:
            self._shares.hold_up(share)
        now = time.monotonic()
        self._seen = {key: times for key, times in self._seen.items() if now - times[1] < _REMEMBERED_S}
        return any((use.application or "") in waiters for use in uses)

    def _attend_to(self, connection: Connection, use: _Use, waiter: _Session, sessions: Mapping[int, _Session]) -> bool:
        """Returns whether it is held up."""
        is_held_up = False
        for holder in _holders(waiter, sessions):
            in_the_way_s = self._in_the_way_s(holder)
            is_held_up |= in_the_way_s >= _HELD_UP_S
            refusal = _refusal(use, holder, in_the_way_s)
            if refusal is None:
                continue
            is_overdue = holder.is_granted and holder.open_s >= APP_BLOCKING_TRANSACTION_S
            # Background work can wait, so it never costs an app its transaction.
            if is_overdue and use.patience_s == math.inf and _end(connection, holder):
                continue
            use.refusal = refusal
            connection.execute(_CANCEL, [waiter.pid, waiter.application])
        return is_held_up

    def _in_the_way_s(self, holder: _Session) -> float:
        now, key = time.monotonic(), (holder.pid, holder.transaction)
        first, _ = self._seen.get(key, (now, now))
        self._seen[key] = first, now
        return now - first


def _is_active(connection: Connection) -> bool:
    return connection.pgconn.transaction_status == TransactionStatus.ACTIVE


def _holders(waiter: _Session, sessions: Mapping[int, _Session]) -> list[_Session]:
    """Who is really in its way: not those that queue before it, nor an app that is itself kept waiting."""
    holders, passed, queue = [], {waiter.pid}, [waiter]
    while queue:
        session = queue.pop()
        for pid in session.blockers:
            if pid in passed or pid not in sessions:
                continue
            passed.add(pid)
            blocker = sessions[pid]
            if blocker.blockers and (session.is_queued or not blocker.is_ours):
                queue.append(blocker)
            else:
                holders.append(blocker)
    return holders


def _refusal(use: _Use, holder: _Session, in_the_way_s: float) -> str | None:
    """None while the wait should go on."""
    if not holder.is_ours and in_the_way_s >= APP_LOCK_WAIT_S:
        return (
            f'An open transaction of the SQL login "{holder.login}" holds a lock that this needs. Have that app commit '
            f"or roll back, and try again. An admin can end it with: SELECT pg_terminate_backend({holder.pid})"
        )
    # Only in a share: a job such as a drill keeps its turn on a connection that does nothing else.
    if use.share is not None and holder.idle_s >= SILENT_HOLDER_S and in_the_way_s >= APP_LOCK_WAIT_S:
        return (
            f"A process of memory-platform holds a lock that this needs, and has been silent for {holder.idle_s:.0f} s."
            f" Resume or stop it, and try again. An admin can end it with: SELECT pg_terminate_backend({holder.pid})"
        )
    if in_the_way_s >= use.patience_s:
        return "Other work holds a lock that this needs. Try again shortly."
    return None


def _end(connection: Connection, holder: _Session) -> bool:
    """Returns whether that transaction is over."""
    query = "SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity(%s) WHERE xact_start::text = %s"
    with suppress(psycopg.errors.InsufficientPrivilege):
        if connection.execute(query, [holder.pid, holder.transaction]).rowcount:
            logger.warning("Ended a transaction of the login %s, which kept others waiting", holder.login)
        return True
    return False
