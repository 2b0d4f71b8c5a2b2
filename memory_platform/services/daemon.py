"""A background process that outlives the command which started it."""

import fcntl
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from memory_platform.config import Config
from memory_platform.errors import ServiceError

_POLL_S = 0.02
_MAX_LOG_BYTES = 10_000_000


class Daemon:
    """The process inherits a lock on its pid file, so a crash, a reboot or a reused pid never looks like life."""

    def __init__(self, config: Config, name: str) -> None:
        self.name = name
        self.log_path = config.folder("logs") / f"{name}.log"
        self._pid_path = config.folder("run") / f"{name}.pid"
        self._control = FileLock(self._pid_path.with_suffix(".lock"), mode=0o600)

    @contextmanager
    def controlling(self) -> Iterator[None]:
        """Keep every other process from starting or stopping this daemon meanwhile."""
        with self._control:
            yield

    def is_running(self) -> bool:
        try:
            with self._pid_path.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def pid(self) -> int | None:
        text = self._pid_path.read_text() if self.is_running() else ""
        return int(text) if text else None

    def start(self, command: Sequence[str | Path], *, env: Mapping[str, str] | None = None) -> None:
        with self.controlling():
            if self.is_running():
                return
            if self.log_path.exists() and self.log_path.stat().st_size > _MAX_LOG_BYTES:
                self.log_path.replace(self.log_path.with_suffix(".log.old"))
            with open(self._pid_path, "w", opener=_private) as pid, open(self.log_path, "ab", opener=_private) as log:
                fcntl.flock(pid, fcntl.LOCK_EX)
                process = subprocess.Popen(
                    command,
                    env=env,
                    cwd="/",
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[pid.fileno()],
                    start_new_session=True,
                    umask=0o077,
                )
                pid.write(str(process.pid))
            # A long-lived parent would otherwise keep a zombie, whose pid blocks the next start of Postgres.
            threading.Thread(target=process.wait, daemon=True).start()

    def wait_until(self, is_ready: Callable[[], bool], timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while not is_ready():
            if not self.is_running():
                raise ServiceError(f"{self.name} stopped while starting. {self.last_words()}")
            if time.monotonic() > deadline:
                raise ServiceError(f"{self.name} was not ready after {timeout_s:.0f} s. {self.last_words()}")
            time.sleep(_POLL_S)

    def stop(self, polite_signal: int = signal.SIGTERM, patience_s: float = 30) -> bool:
        """Returns whether it was running."""
        with self.controlling():
            pid = self.pid()
            if pid is None:
                return False
            with suppress(ProcessLookupError):
                os.kill(pid, polite_signal)
            if not self._ends_within(patience_s):
                with suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGKILL)
                if not self._ends_within(patience_s):
                    raise ServiceError(f"{self.name} (process {pid}) does not stop. {self.last_words()}")
            return True

    def last_words(self) -> str:
        lines = self.log_path.read_text(errors="replace").strip().splitlines()
        return "\n  ".join([f"The end of {self.log_path}:", *lines[-5:]])

    def _ends_within(self, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        return not self.is_running()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
