"""Dramatiq's broker: the database itself, or Redis."""

import dramatiq
from dramatiq_postgres import PostgresBroker
from psycopg_pool import ConnectionPool

from memory_platform.config import Config
from memory_platform.errors import InvalidInputError, ServiceError
from memory_platform.services.database import connection_options

# A killed worker's messages come back after about this long.
_SILENCE_S = 10
_MAX_CONNECTIONS = 16
_POLL_S = 0.2


class _DatabaseBroker(PostgresBroker):  # type: ignore[misc]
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
        poll_interval=_POLL_S,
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
    return RedisBroker(  # type: ignore[no-untyped-call]
        client=client, middleware=[], namespace="memory-platform", heartbeat_timeout=1000 * _SILENCE_S
    )
