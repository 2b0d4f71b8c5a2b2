"""How many processes a server may have, and keeping those beyond the first running."""

import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Event

from memory_platform.config import Config, as_environment, usable_cores
from memory_platform.server.siblings import Siblings
from memory_platform.services.database import Connection, one_row

logger = logging.getLogger(__name__)

_MOST_BY_DEFAULT = 4
# With its caches full, and leaving as much again to Postgres, the workers and the machine's other work.
_BYTES_EACH = 2_000_000_000
# At their busiest: a server process, and a worker with an engine.
_CONNECTIONS_EACH, _CONNECTIONS_OF_OTHERS = 33, 60
_CGROUP = Path("/sys/fs/cgroup")

_CHECK_EVERY_S = 1.0
# Starting a process costs seconds of a core, which a short burst wouldn't pay back.
_BUSY_CHECKS, _BUSY_CORES, _BUSY_WAITING = 3, 0.5, 2
_STOP_PATIENCE_S = 19


def most_by_default(config: Config, connection: Connection) -> int:
    """The embedded model answers far more slowly than one process asks."""
    if not config.llm_url:
        return 1
    [connections] = one_row(connection, "SELECT current_setting('max_connections')::integer")
    return room_for(_cores(), _memory_bytes(), connections)


def room_for(cores: float, memory_bytes: float, connections: int) -> int:
    by_connections = (connections - _CONNECTIONS_OF_OTHERS) / _CONNECTIONS_EACH
    return max(1, int(min(_MOST_BY_DEFAULT, cores, memory_bytes / _BYTES_EACH, by_connections)))


def _cores() -> float:
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        return min(usable_cores(), quota / period)
    return usable_cores()


def _memory_bytes() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        return min(physical, int((_CGROUP / "memory.max").read_text()))
    return physical


class Spawner:
    """It runs in the first process. The counts include that one."""

    def __init__(
        self, config: Config, host: str, listener: socket.socket, siblings: Siblings, least: int, most: int
    ) -> None:
        self._config = config
        self._host = host
        self._listener = listener
        self._siblings = siblings
        self._least, self._most = least, most
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def run(self, stopping: Event) -> None:
        try:
            for place in range(1, self._least):
                self._start(place)
            busy_checks, used_s = 0, time.process_time()
            while not stopping.wait(_CHECK_EVERY_S):
                self._replace_the_dead()
                before_s, used_s = used_s, time.process_time()
                busy_checks = busy_checks + 1 if self._is_busy((used_s - before_s) / _CHECK_EVERY_S) else 0
                if busy_checks >= _BUSY_CHECKS and len(self._processes) + 1 < self._most:
                    self._start(len(self._processes) + 1)
        finally:
            self._stop()

    def _is_busy(self, own_cores: float) -> bool:
        waiting = self._siblings.waiting()
        are_all_there = len(waiting) > len(self._processes)
        return are_all_there and own_cores >= _BUSY_CORES and sum(waiting.values()) >= _BUSY_WAITING * len(waiting)

    def _replace_the_dead(self) -> None:
        for place, process in self._processes.items():
            if process.poll() is not None:
                logger.warning(
                    "The server process %d ended with status %d; starting another", process.pid, process.returncode
                )
                _dismiss(process)
                self._start(place)

    def _start(self, place: int) -> None:
        """It stops when its standard input ends, and so also if this process is killed."""
        descriptors = self._listener.fileno(), self._siblings.descriptor
        command = [sys.executable, "-P", "-m", "memory_platform", "serve", "--host", self._host]
        command += ["--sibling", *map(str, (place, *descriptors))]
        self._processes[place] = subprocess.Popen(
            command,
            env=os.environ | as_environment(self._config),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=descriptors,
        )

    def _stop(self) -> None:
        deadline = time.monotonic() + _STOP_PATIENCE_S
        for process in self._processes.values():
            _dismiss(process)
        for process in self._processes.values():
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _dismiss(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin is not None
    process.stdin.close()
