"""Lets background work yield the processor to live turns."""

import os
import sys
from contextlib import suppress

_BACKGROUND_NICENESS = 10


def give_way() -> None:
    """For the calling thread, and those that it goes on to start. Only on Linux has a thread a priority of its own."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(max(0, _BACKGROUND_NICENESS - os.nice(0)))
