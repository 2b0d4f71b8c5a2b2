"""Keeps a number of workers running, one engine, and perhaps the server."""

import logging
import os
import subprocess
import sys
from contextlib import closing
from threading import Event

from memory_platform.config import Config, as_environment
from memory_platform.services.broker import open_broker
from memory_platform.wiring import open_installation
from memory_platform.workers.scheduler import Chore

logger = logging.getLogger(__name__)

_CHECK_EVERY_S = 1.0
_STOP_PATIENCE_S = 20


def supervise(config: Config, count: int, stopping: Event, address: tuple[str, int] | None = None) -> None:
    # A wrong address should stop us here with its message, not make the workers crash for ever.
    with closing(open_installation(config)) as installation:
        open_broker(config, installation.database.url).close()
    kinds = [*[["worker"]] * count, ["engine"]]
    if address:
        kinds.append(["serve", "--workers", "0", "--host", address[0], "--port", str(address[1])])
    workers = [_start(config, kind) for kind in kinds]
    try:
        while not stopping.wait(_CHECK_EVERY_S):
            for place, worker in enumerate(workers):
                if worker.poll() is not None:
                    logger.warning(
                        "The %s process %d ended with status %d; starting another",
                        kinds[place][0],
                        worker.pid,
                        worker.returncode,
                    )
                    workers[place] = _start(config, kinds[place])
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            try:
                worker.wait(_STOP_PATIENCE_S)
            except subprocess.TimeoutExpired:
                worker.kill()


def watching(supervisor_pid: int | None, stopping: Event) -> list[Chore]:
    """For a supervised process, the chore that stops it once its supervisor is gone."""

    def watch_supervisor() -> None:
        if os.getppid() != supervisor_pid:
            stopping.set()

    return [] if supervisor_pid is None else [Chore(2, watch_supervisor)]


def _start(config: Config, kind: list[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "memory_platform", *kind, "--supervisor", str(os.getpid())]
    return subprocess.Popen(command, env=os.environ | as_environment(config))
