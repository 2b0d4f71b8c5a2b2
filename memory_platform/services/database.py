"""Connections to the installation's database, embedded or not."""

import os
import re
import select
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from memory_platform.config import Config
from memory_platform.errors import InvalidInputError, ServiceError
from memory_platform.services.lock_watch import LockWatch, marked_name
from memory_platform.services.postgres import EmbeddedPostgres
from memory_platform.services.shares import Shares

Connection = psycopg.Connection[tuple[Any, ...]]

_MAX_CONNECTIONS = 32
_MAX_IDLE_CONNECTIONS = 8
_WAIT_S = 30
# A dead network is noticed within half a minute, not after the system's two hours.
_DEFAULTS = {
    "application_name": "memory-platform",
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# The server must notice too, or a host that is cut off would keep its locks, and block a persona's writes.
_SERVER_SIDE_LIMITS = """
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 30000
"""


_REUSING_PLANS = ContextVar("reusing_plans", default=False)
_SOLE_CONNECTION: ContextVar[tuple["Database", Connection] | None] = ContextVar("sole_connection", default=None)
_MOST_PLANS = 300
# Left to choose, Postgres plans most of our statements again for each call, which costs more than running them.
# A plan that scans a small table would outlive its smallness, and a change of the search path drops a plan.
_REUSE_PLANS = """
    SELECT set_config('plan_cache_mode', 'force_generic_plan', false), set_config('enable_seqscan', 'off', false),
        set_config('jit', 'off', false),
        set_config('search_path', 'projection, ' || current_setting('search_path'), false)
"""
_PLAN_AFRESH = "RESET plan_cache_mode; RESET enable_seqscan; RESET jit; RESET search_path"
# A plan made for a small table may not suit it for long. Work that takes this long has its plans made again.
_SLOW_S = 0.1
# But not too often: on a busy machine all work is slow, and planning would make it slower.
_LEAST_PLAN_LIFE_S = 20


@contextmanager
def reusing_plans(reuses: bool = True) -> Iterator[None]:
    """For short work that someone waits for, where planning would be most of Postgres' time."""
    before = _REUSING_PLANS.set(reuses)
    try:
        yield
    finally:
        _REUSING_PLANS.reset(before)


class Database:
    """A pool that connects in the caller's thread.

    psycopg_pool connects in the background, where a wrong password becomes a slow time-out, and it doesn't
    survive a fork.
    """

    def __init__(self, config: Config, prepare: Callable[[Connection], None] | None = None) -> None:
        """`prepare` sees each new connection first."""
        self.config = config
        self._prepare = prepare
        self._url = _as_libpq(config.database_url) if config.database_url else None
        self._is_pooled = False
        self._start_afresh()

    @property
    def url(self) -> str:
        """The admin's URL. Asking for it starts the embedded server."""
        with self.connection():
            assert self._url is not None
            return self._url

    @contextmanager
    def connection(self, share: Hashable = None) -> Iterator[Connection]:
        """In autocommit mode.

        Work that may wait for a lock names the `share` that it counts against: the persona that it writes to, or
        the job whose turn it takes. If the wait is given up, this raises BusyError.
        """
        if (sole := _SOLE_CONNECTION.get()) and sole[0] is self:
            with sole[1].transaction():
                yield sole[1]
            return
        if self._pid != os.getpid():
            self._start_afresh()
        with self._shares.one_of(share), self._borrowed() as connection, self._watch.watching(connection, share):
            reuses, taken_at = _REUSING_PLANS.get() and not self._is_pooled, time.monotonic()
            _set_reuse(connection, reuses)
            yield connection
            if reuses and time.monotonic() - taken_at > _SLOW_S:
                self._discard_plans(connection)

    @contextmanager
    def transaction(self, share: Hashable = None) -> Iterator[Connection]:
        with self.connection(share) as connection, connection.transaction():
            yield connection

    @contextmanager
    def all_or_nothing(self, share: Hashable) -> Iterator[None]:
        """All that this thread does meanwhile is one transaction. It must call no model, and take no snapshot."""
        with self.transaction(share) as connection:
            before = _SOLE_CONNECTION.set((self, connection))
            try:
                yield
            finally:
                _SOLE_CONNECTION.reset(before)
            # Projections switch it off for their own transactions.
            connection.execute("SET LOCAL synchronous_commit TO DEFAULT")

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A transaction that sees the database as it stood at its first query, and is rolled back."""
        with self.connection() as connection, connection.transaction(force_rollback=True):
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def close(self) -> None:
        while self._idle and self._pid == os.getpid():
            self._idle.pop().close()
        if self._pid == os.getpid():
            self._watch.close()

    def _discard_plans(self, connection: Connection) -> None:
        if time.monotonic() >= self._keeps_plans_until.get(connection, 0):
            self._keeps_plans_until[connection] = time.monotonic() + _LEAST_PLAN_LIFE_S
            # The work is done, so a failure here must not be taken for its own.
            with suppress(psycopg.Error):
                connection.execute("DISCARD PLANS", prepare=False)

    def _start_afresh(self) -> None:
        self._keeps_plans_until = WeakKeyDictionary[Connection, float]()
        self._pid = os.getpid()
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(_MAX_CONNECTIONS)
        self._shares = Shares()
        self._watch = LockWatch(self._connect, self._shares)

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        if not self._slots.acquire(timeout=_WAIT_S):
            raise ServiceError(f"All {_MAX_CONNECTIONS} database connections stayed busy. Use fewer threads at once.")
        try:
            with database_errors():
                connection = self._take()
                try:
                    yield connection
                finally:
                    self._give_back(connection)
        finally:
            self._slots.release()

    def _take(self) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._open()
            if _is_quiet(connection):
                return connection
            connection.close()

    def _give_back(self, connection: Connection) -> None:
        if connection.info.transaction_status == TransactionStatus.IDLE and len(self._idle) < _MAX_IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()

    def _open(self) -> Connection:
        if self._url is None or not self.config.database_url:
            self._url = EmbeddedPostgres(self.config).start()
        connection = self._connect()
        try:
            connection.execute(_SERVER_SIDE_LIMITS)
            # A pooler announces a process id of its own, and may not keep prepared statements.
            self._is_pooled |= one_row(connection, "SELECT pg_backend_pid()")[0] != connection.info.backend_pid
            connection.prepared_max = _MOST_PLANS
            if self._prepare:
                self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _connect(self) -> Connection:
        assert self._url is not None
        application = connection_options(self._url)["application_name"]
        return open_connection(self._url, application_name=marked_name(application))


def plan_afresh(connection: Connection) -> None:
    """Until it is given back. For work that makes tables grow many times over."""
    if connection.info.transaction_status == TransactionStatus.IDLE:
        _set_reuse(connection, False)
    else:
        connection.execute(
            "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_seqscan = on", prepare=False
        )


def _set_reuse(connection: Connection, reuses: bool) -> None:
    """Outside a transaction, since a rollback would undo it."""
    if reuses != (connection.prepare_threshold is not None):
        connection.execute(_REUSE_PLANS if reuses else _PLAN_AFRESH, prepare=False)
        connection.prepare_threshold = 1 if reuses else None


def connection_options(url: str, **overrides: str) -> dict[str, Any]:
    fixed = {"client_encoding": "UTF8", "autocommit": True, "prepare_threshold": None}
    return {**_DEFAULTS, **conninfo_to_dict(url), **fixed, **overrides}


def open_connection(url: str, **overrides: str) -> Connection:
    connection: Connection = psycopg.connect(**connection_options(url, **overrides))
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    return connection


def execute_afresh(connection: Connection, query: Any, parameters: Any) -> psycopg.Cursor[tuple[Any, ...]]:
    """With a plan for these very values, even where plans are reused. For a query whose best plan depends on them."""
    if connection.prepare_threshold is None:
        return connection.execute(query, parameters)
    return psycopg.ClientCursor(connection).execute(query, parameters, prepare=False)


def one_row(connection: Connection, query: Any, parameters: Any = None) -> tuple[Any, ...]:
    """For a query that always returns exactly one row."""
    [row] = connection.execute(query, parameters).fetchall()
    return row


def is_neon(connection: Connection) -> bool:
    return one_row(connection, "SELECT current_setting('neon.forward_ddl', true)")[0] is not None


def as_service_error(error: psycopg.Error) -> ServiceError:
    cause = error.diag.message_primary or " ".join(str(error).split())
    return ServiceError(f"The database failed: {cause.rstrip('.')}. Check it with: memory-platform doctor")


@contextmanager
def database_errors() -> Iterator[None]:
    try:
        yield
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction) as error:
        raise ServiceError(
            f"This database login may not do that: {error.diag.message_primary}. "
            "Set MEMORY_PLATFORM_DATABASE_URL to the URL of the database's owner."
        ) from error
    except (psycopg.OperationalError, psycopg.errors.InternalError_, psycopg.NotSupportedError) as error:
        # Poolers and hosts report their own refusals under the last two.
        raise as_service_error(error) from error


def _is_quiet(connection: Connection) -> bool:
    """A server says nothing on an idle connection, except that it is closing it."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return not poll.poll(0)


def _as_libpq(url: str) -> str:
    url = re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", url)
    try:
        conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # libpq's own message would quote the password.
        raise InvalidInputError(
            "The database URL cannot be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
        ) from None
    return url
