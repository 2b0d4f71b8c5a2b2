"""Dramatiq's broker: the database itself, or Redis."""

import threading
import time
from typing import Any

import dramatiq
from dramatiq_postgres import PostgresBroker
from dramatiq_postgres.broker import PostgresConsumer
from psycopg_pool import ConnectionPool

from memory_platform.config import Config
from memory_platform.errors import InvalidInputError, ServiceError
from memory_platform.services.database import connection_options

# A killed worker's messages come back after about this long.
_SILENCE_S = 10
_MAX_CONNECTIONS = 16
# A worker hears at once of the messages that it sends itself. It looks this often for those of the others.
_POLL_S = 2.0


class _Consumer(PostgresConsumer):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.may_have_work = threading.Event()
        self._polls_at = 0.0

    def __next__(self) -> Any:
        if not self.buffer:
            if not self.may_have_work.wait(self.timeout_s) and time.monotonic() < self._polls_at:
                return None
            self.may_have_work.clear()
            self._polls_at = time.monotonic() + _POLL_S
        return super().__next__()

    def ack(self, message: dramatiq.MessageProxy) -> None:
        super().ack(message)
        self.may_have_work.set()


class _DatabaseBroker(PostgresBroker):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._consumers: dict[str, _Consumer] = {}

    def consume(self, queue_name: str, prefetch: int = 1, timeout: int = 30_000) -> _Consumer:
        self._consumers[queue_name] = _Consumer(broker=self, queue_name=queue_name, prefetch=prefetch, timeout=timeout)
        return self._consumers[queue_name]

    def enqueue(self, message: Any, *, delay: int | None = None) -> Any:
        sent = super().enqueue(message, delay=delay)
        if consumer := self._consumers.get(message.queue_name):
            consumer.may_have_work.set()
        return sent

    def get_declared_delay_queues(self) -> set[str]:
        """No message is ever delayed, and each such queue would be polled too."""
        return set()

    def close(self) -> None:
        super().close()
        self.pool.close()


def open_broker(config: Config, database_url: str) -> dramatiq.Broker:
    """It has no middleware: the sweeper repeats lost work, and so retries would only add noise."""
    if config.broker_url:
        return _redis_broker(config.broker_url)
    pool = ConnectionPool(
        database_url,
        min_size=0,
        max_size=_MAX_CONNECTIONS,
        open=True,
        kwargs=connection_options(database_url, application_name="memory-platform broker"),
    )
    return _DatabaseBroker(
        pool=pool,
        schema="memory_queue",
        middleware=[],
        results=False,
        # NOTIFY takes a lock on the whole server, and doesn't pass through PgBouncer.
        listen=False,
        notify=False,
        # The consumers do their own waiting.
        poll_interval=0,
        heartbeat_interval=_SILENCE_S / 5,
        heartbeat_ttl=_SILENCE_S,
        maintenance_interval=_SILENCE_S / 2,
    )


def _redis_broker(url: str) -> dramatiq.Broker:
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise InvalidInputError("The broker URL must start with redis://. Leave it unset to queue in the database.")
    try:
        import redis
        from dramatiq.brokers.redis import RedisBroker
    except ImportError:
        raise ServiceError('Redis needs an extra. In the project folder, run: pip install ".[redis]"') from None
    try:
        client = redis.Redis.from_url(url, socket_connect_timeout=10, socket_timeout=30)
        client.ping()
    except (redis.RedisError, ValueError) as error:
        raise ServiceError(f"Cannot reach Redis: {error} Check MEMORY_PLATFORM_BROKER_URL.") from error
    broker = RedisBroker(  # type: ignore[no-untyped-call]
        client=client, middleware=[], namespace="memory-platform", heartbeat_timeout=1000 * _SILENCE_S
    )
    broker.get_declared_delay_queues = set  # type: ignore[method-assign]
    return broker
