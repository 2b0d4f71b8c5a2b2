"""What a process keeps in memory for later. Each cache has a bound, and lets go of what has long been idle.

So a process's size follows its recent work, and not its age.
"""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Any, Generic, Protocol, TypeVar, cast
from weakref import WeakSet

from memory_platform.services.process import trim_heap

IDLE_S = 300
_SWEEP_S = 60
# However idle they are, this share of a cache's entries stay, so that a small installation is always warm.
_KEPT_SHARE = 1 / 16

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])


class Releasing(Protocol):
    def release_idle(self, now: float) -> None:
        """`now` is by `time.monotonic`."""


_caches: WeakSet[Releasing] = WeakSet()
_registering = threading.Lock()
_sweeping_pid = 0


def register(cache: Releasing) -> None:
    with _registering:
        _caches.add(cache)


def release_idle(now: float) -> None:
    with _registering:
        caches = list(_caches)
    for cache in caches:
        cache.release_idle(now)


def keep_sweeping() -> None:
    """Starts the process's one thread for that."""
    global _sweeping_pid

    def sweep() -> None:
        while True:
            time.sleep(_SWEEP_S)
            release_idle(time.monotonic())
            trim_heap()

    with _registering:
        if _sweeping_pid != os.getpid():
            _sweeping_pid = os.getpid()
            threading.Thread(target=sweep, name="cache sweeper", daemon=True).start()


class RecentlyUsed(Generic[Key, Value]):
    """At most so many values, each until it has been idle for IDLE_S. Threads can share it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._held: OrderedDict[Key, tuple[float, Value]] = OrderedDict()
        self._changing = threading.Lock()
        register(self)

    def get(self, key: Key) -> Value | None:
        with self._changing:
            held = self._held.pop(key, None)
            if held is None:
                return None
            self._held[key] = time.monotonic(), held[1]
        return held[1]

    def among(self, keys: Iterable[Key]) -> dict[Key, Value]:
        return {key: value for key in keys if (value := self.get(key)) is not None}

    def put(self, key: Key, value: Value) -> None:
        with self._changing:
            self._held.pop(key, None)
            self._held[key] = time.monotonic(), value
            if len(self._held) > self._most:
                self._held.popitem(last=False)

    def release_idle(self, now: float) -> None:
        with self._changing:
            while len(self._held) > self._most * _KEPT_SHARE and now - next(iter(self._held.values()))[0] >= IDLE_S:
                self._held.popitem(last=False)


class _Memos:
    """`lru_cache` is several times faster than RecentlyUsed, but knows no times. So these are emptied whole."""

    def __init__(self) -> None:
        self.clears: list[Callable[[], None]] = []
        self._cleared_at = time.monotonic()

    def release_idle(self, now: float) -> None:
        if now - self._cleared_at >= IDLE_S:
            self._cleared_at = time.monotonic()
            for clear in self.clears:
                clear()


_memos = _Memos()
register(_memos)


def remembered(most: int) -> Callable[[Function], Function]:
    """An `lru_cache` that is emptied every IDLE_S, for a quick function of users' words."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(maxsize=most)(function)
        _memos.clears.append(cached.cache_clear)
        return cast(Function, cached)

    return decorate
