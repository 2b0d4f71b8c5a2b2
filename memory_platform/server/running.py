"""The server's process: its socket, its workers, and how it stops."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import uvicorn

from memory_platform.access.listening import has_tokens, listen
from memory_platform.api.platform import Platform
from memory_platform.config import Config
from memory_platform.errors import MemoryPlatformError, ServiceError
from memory_platform.installation import Installation
from memory_platform.projection.presence import live_workers
from memory_platform.server.app import create_app
from memory_platform.services.addresses import advertising
from memory_platform.services.process import limit_arenas
from memory_platform.workers.scheduler import run_chores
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
    """Until `stopping` is set. With `workers` None, it runs one unless some are up already."""
    limit_arenas()
    with closing(Platform(config)) as platform:
        installation, app = platform._installation, create_app(platform, host, stopping)
        with installation.database.connection() as connection:
            listener = listen(connection, host, port)
            workers = int(not live_workers(connection)) if workers is None else workers
            if not has_tokens(connection):
                logger.warning("There are no tokens yet. Make one with: memory-platform token create")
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
        server = uvicorn.Server(settings)
        count = workers
        with (
            listener,
            advertising(config, _url_of(listener)),
            _beside(stopping, lambda: supervise(config, count, stopping) if count else stopping.wait()),
            _beside(stopping, lambda: server.run([listener])),
        ):
            try:
                _warm_up(installation)
                announce(_url_of(listener))
                run_chores(watching(supervisor_pid, stopping), stopping)
            finally:
                server.should_exit = True
        app.state.shared.turns.wait_until_empty(_STOP_PATIENCE_S / 5)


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


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
