"""Keeps the C allocator from hoarding freed memory."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8
_ARENAS = 2


def limit_arenas() -> None:
    """Call it before threads start.

    glibc gives each thread an arena, and each arena keeps as much as it has ever needed. Requests land on any thread,
    so a server would creep up by its largest request for each of them.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)
