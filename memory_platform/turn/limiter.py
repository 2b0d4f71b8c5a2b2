"""A few turns prepare at a time, in the order that they came.

Preparing keeps a core busy. All at once, each turn of a burst would be as late as the last, and they would use up the
database's connections waiting for each other.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from memory_platform.services.shares import when_held_up

_AT_ONCE = 4
# A turn that takes longer is waiting for something, and no longer holds up the next.
_LONGEST_S = 2.0


class Limiter:
    def __init__(self, at_once: int = _AT_ONCE, longest_s: float = _LONGEST_S) -> None:
        self._at_once, self._longest_s = at_once, longest_s
        self._changed = threading.Condition()
        self._waiting: deque[int] = deque()
        self._ends_at: dict[int, float] = {}

    @contextmanager
    def in_order(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            self._waiting.append(thread)
            try:
                while (wait_s := self._until_room()) or self._waiting[0] != thread:
                    self._changed.wait(wait_s or None)
                self._ends_at[thread] = time.monotonic() + self._longest_s
            finally:
                self._waiting.remove(thread)
                self._changed.notify_all()
        try:
            with when_held_up(partial(self._make_room, thread)):
                yield
        finally:
            self.step_aside()

    @property
    def is_idle(self) -> bool:
        return not self._ends_at

    def step_aside(self) -> None:
        """For a turn that is about to wait for a model."""
        self._make_room(threading.get_ident())

    def _make_room(self, thread: int) -> None:
        with self._changed:
            if self._ends_at.pop(thread, None):
                self._changed.notify_all()

    def _until_room(self) -> float:
        now = time.monotonic()
        left = [end - now for end in self._ends_at.values() if end > now]
        return min(left) if len(left) >= self._at_once else 0


# The cores are the whole process's.
LIMITER = Limiter()
