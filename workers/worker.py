"""One worker process."""

import logging
from contextlib import closing, suppress
from threading import Event, Thread
from uuid import uuid4

import dramatiq

from memory_platform.access.logins import enforce_limits
from memory_platform.config import Config
from memory_platform.errors import ServiceError
from memory_platform.projection import presence
from memory_platform.services.broker import open_broker
from memory_platform.services.process import collect_seldom, give_way
from memory_platform.wiring import open_installation
from memory_platform.workers.actors import ASKING, DERIVING, PROJECTING, THINKING, Actors
from memory_platform.workers.scheduler import Chore, run_chores
from memory_platform.workers.supervisor import watching
from memory_platform.workers.sweeper import Sweeper
from memory_platform.workers.upkeep import UPKEEP, Upkeep

logger = logging.getLogger(__name__)

# Separate threads for each queue, so that a slow model holds up nothing that doesn't need it.
_THREADS = {PROJECTING: 2, DERIVING: 1, ASKING: 2, THINKING: 1, UPKEEP: 1}
_STOP_PATIENCE_MS = 5_000


def run_worker(config: Config, stopping: Event, supervisor_pid: int | None = None) -> None:
    """Work until `stopping` is set, or the supervisor is gone."""
    identity = uuid4()
    with (
        closing(open_installation(config)) as installation,
        closing(open_broker(config, installation.database.url)) as broker,
    ):

        def show_life() -> None:
            with installation.database.connection() as connection:
                presence.show_life(connection, identity)

        def limit_apps() -> None:
            with installation.database.connection() as connection:
                enforce_limits(connection)

        actors, upkeep = Actors(installation, broker), Upkeep(installation, broker)
        # Not sooner, or an embedded Postgres that this process started would inherit it.
        give_way()
        collect_seldom()
        # Each consumer adds its own middleware to the broker, which Dramatiq takes for a mistake.
        broker.logger.addFilter(lambda record: "same type twice" not in record.getMessage())
        consumers = [
            dramatiq.Worker(broker, queues={queue}, worker_threads=threads, worker_timeout=500)
            for queue, threads in _THREADS.items()
        ]
        for consumer in consumers:
            consumer.start()
        logger.info("Worker %s is ready", identity)
        # In a thread of their own, so that a slow audit store doesn't hold up the sweeper.
        Thread(target=run_chores, args=(upkeep.chores(), stopping), daemon=True).start()
        sweeping = Sweeper(installation.runtime, actors).chores()
        own_chores = [Chore(2, show_life), Chore(10, limit_apps)]
        run_chores([*watching(supervisor_pid, stopping), *own_chores, *sweeping], stopping)
        for consumer in consumers:
            consumer.stop(_STOP_PATIENCE_MS)
        installation.sign_heads()
        with suppress(ServiceError), installation.database.connection() as connection:
            presence.leave(connection, identity)
