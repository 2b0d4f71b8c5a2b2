"""Setting up a long-running process: its memory, its priority and its log lines.

The C allocator is kept from hoarding freed memory, and background work yields the processor to live turns. Log lines
are JSON for a collector, and plain text on a terminal.
"""

import ctypes
import gc
import json
import logging
import os
import platform
import sys
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from memory_platform.config import usable_cores
from memory_platform.errors import InvalidInputError

_M_ARENA_MAX = -8
_ARENAS = 2


def limit_arenas() -> None:
    """Call it before threads start.

    glibc gives each thread an arena, and each arena keeps as much as it has ever needed. Requests land on any thread,
    so a server would creep up by its largest request for each of them.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)


def trim_heap() -> None:
    """Hand back the free pages that lie between those in use. By itself, glibc returns only those at the end."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


# A turn makes tens of thousands of objects, and counting frees nearly all of them.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def collect_seldom() -> None:
    """Call it once the modules are loaded. The collector of cycles then passes over them, and runs less often."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


_BACKGROUND_NICENESS = 10


def give_way() -> None:
    """For the calling thread, and those that it goes on to start. Only on Linux has a thread a priority of its own."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(max(0, _BACKGROUND_NICENESS - os.nice(0)))


_MAY_WIDEN = ContextVar("may_widen", default=True)


def keep_to_one_core() -> None:
    """For a thread that works beside another, which is idle only for moments."""
    _MAY_WIDEN.set(False)


def may_take_another_core() -> bool:
    """Whether one is idle at this instant, and the calling thread is not background work. Only Linux tells."""
    if sys.platform != "linux" or not _MAY_WIDEN.get():
        return False
    try:
        running = int(Path("/proc/loadavg").read_bytes().split()[3].partition(b"/")[0])
    except (OSError, IndexError, ValueError):
        return False
    # The caller is one of those that run. A sandbox that counts none knows nothing.
    return 0 < running < usable_cores() and os.getpriority(os.PRIO_PROCESS, 0) < _BACKGROUND_NICENESS


_PLAIN = "%(asctime)s %(levelname)s [%(process)d] %(name)s: %(message)s"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        # An exception's own message may quote a user.
        if record.exc_info and record.exc_info[0]:
            line["exception"] = record.exc_info[0].__name__
        return json.dumps(line)


def start_logging(log_format: str | None) -> None:
    if log_format not in (None, "json", "text"):
        raise InvalidInputError(f'log_format is "{log_format}". Set it to json or text.')
    is_plain = log_format == "text" or (log_format is None and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(_PLAIN) if is_plain else _Json())
    logging.getLogger("memory_platform").handlers.clear()
    logging.basicConfig(handlers=[handler])
