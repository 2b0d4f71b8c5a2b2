"""Keeps a number of workers running."""

import logging
import os
import subprocess
import sys
from contextlib import closing
from threading import Event

from memory_platform.api.installation import Installation
from memory_platform.config import Config, as_environment
from memory_platform.services.broker import open_broker

logger = logging.getLogger(__name__)

_CHECK_EVERY_S = 1.0
_STOP_PATIENCE_S = 20


def supervise(config: Config, count: int, stopping: Event) -> None:
    # A wrong address should stop us here with its message, not make the workers crash for ever.
    with closing(Installation(config)) as installation:
        open_broker(config, installation.database.url).close()
    command = [sys.executable, "-P", "-m", "memory_platform", "worker", "--supervisor", str(os.getpid())]
    environment = os.environ | as_environment(config)
    workers = [subprocess.Popen(command, env=environment) for _ in range(count)]
    try:
        while not stopping.wait(_CHECK_EVERY_S):
            for place, worker in enumerate(workers):
                if worker.poll() is not None:
                    logger.warning(
                        "Worker process %d ended with status %d; starting another", worker.pid, worker.returncode
                    )
                    workers[place] = subprocess.Popen(command, env=environment)
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            try:
                worker.wait(_STOP_PATIENCE_S)
            except subprocess.TimeoutExpired:
                worker.kill()
