"""The server's processes: their socket, their workers, and how they stop."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn

from memory_platform import arguments
from memory_platform.access.listening import has_tokens, listen
from memory_platform.api.platform import Platform
from memory_platform.config import Config
from memory_platform.errors import MemoryPlatformError, ServiceError
from memory_platform.installation import Installation
from memory_platform.projection.presence import live_workers
from memory_platform.schemas.limits import MAX_SERVER_PROCESSES
from memory_platform.server.app import create_app
from memory_platform.server.balancing import SharingServer
from memory_platform.server.siblings import Siblings
from memory_platform.server.spawning import Spawner, most_by_default
from memory_platform.services.addresses import advertising
from memory_platform.services.process import collect_seldom, limit_arenas
from memory_platform.workers.scheduler import Chore, run_chores
from memory_platform.workers.supervisor import supervise, watching

logger = logging.getLogger(__name__)

# Turns that are under way get this long to finish. A supervisor waits a little longer.
_STOP_PATIENCE_S = 15
# Longer than clients keep an idle connection, or they would now and then write to one that is closing.
_KEEP_ALIVE_S = 75


def serve(
    config: Config,
    host: str,
    port: int,
    workers: int | None,
    stopping: threading.Event,
    announce: Callable[[str], None],
    supervisor_pid: int | None = None,
) -> None:
    """The first process, until `stopping` is set. With `workers` None, it runs one unless some are up already."""
    limit_arenas()
    chosen = arguments.whole_number(config.server_processes, "setting server_processes", 0, MAX_SERVER_PROCESSES)
    with closing(Platform(config)) as platform:
        installation, siblings = platform._installation, Siblings()
        with installation.database.connection() as connection:
            listener = listen(connection, host, port)
            count = int(not live_workers(connection)) if workers is None else workers
            most = chosen or most_by_default(config, connection)
            if not has_tokens(connection):
                logger.warning("There are no tokens yet. Make one with: memory-platform token create")
        spawner, url = Spawner(config, host, listener, siblings, chosen, most), _url_of(listener)
        with (
            listener,
            advertising(config, url),
            _beside(stopping, lambda: supervise(config, count, stopping) if count else stopping.wait()),
            _beside(stopping, lambda: spawner.run(stopping)),
            _answering(platform, host, listener, siblings, stopping) as chores,
        ):
            _warm_up(installation)
            announce(url)
            run_chores([*chores, *watching(supervisor_pid, stopping)], stopping)


def serve_beside(
    config: Config, host: str, place: int, descriptors: tuple[int, int], stopping: threading.Event
) -> None:
    """A further process, on the first one's socket."""
    limit_arenas()

    def watch_the_first() -> None:
        with suppress(OSError):
            os.read(0, 1)
        stopping.set()

    threading.Thread(target=watch_the_first, daemon=True).start()
    with closing(Platform(config)) as platform, socket.socket(fileno=descriptors[0]) as listener:
        # Until this is done, the others answer sooner.
        _warm_up(platform._installation)
        with _answering(platform, host, listener, Siblings(place, descriptors[1]), stopping) as chores:
            run_chores(chores, stopping)


@contextmanager
def _answering(
    platform: Platform, host: str, listener: socket.socket, siblings: Siblings, stopping: threading.Event
) -> Iterator[list[Chore]]:
    """Requests are answered meanwhile. Yields what the block must keep doing."""
    app = create_app(platform, host, stopping, siblings)
    settings = uvicorn.Config(
        app,
        ws="none",
        log_config=None,
        # A path or a query may hold a user's text.
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_STOP_PATIENCE_S,
    )
    server, shared = SharingServer(settings, listener, siblings), app.state.shared
    with _beside(stopping, server.run):
        try:
            yield [Chore(1, shared.metrics.tell_siblings)]
        finally:
            server.should_exit = True
    shared.turns.wait_until_empty(_STOP_PATIENCE_S / 5)


@contextmanager
def _beside(stopping: threading.Event, work: Callable[[], object]) -> Iterator[None]:
    """In a thread. If it ends, all else stops too."""
    failures: list[BaseException] = []

    def run() -> None:
        try:
            work()
        except BaseException as error:
            failures.append(error)
        finally:
            stopping.set()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
    for failure in failures:
        raise failure if isinstance(failure, Exception) else ServiceError("The server did not start. See above.")


def _warm_up(installation: Installation) -> None:
    """So that the first user doesn't wait for what every turn needs."""
    try:
        installation.pipeline  # noqa: B018
        installation.embeddings.embedder.embed(["Hello there."])
    except MemoryPlatformError as error:
        logger.warning("%s", error)
    collect_seldom()


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
