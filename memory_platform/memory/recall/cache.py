"""Keeps the indexes and vectors of the personas last asked, up to a size, and loads only what they lack.

A persona that nobody asks any more is let go.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar
from uuid import UUID

from memory_platform.services.caches import IDLE_S, register

_LOCKS = 64
# For the objects around the arrays, so that a great many tiny personas count too.
_OVERHEAD_BYTES = 8_000
# A larger copy takes longer to load again, so it is kept for longer: ten more minutes for each megabyte.
_IDLE_S_PER_BYTE = 600 / 1_000_000
# However idle they are, so that a small installation is always warm.
_KEPT_PERSONAS = 8


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Copy = TypeVar("Copy", bound=_Sized)


class _Held(NamedTuple):
    generation: Hashable
    through: int
    copy: Any
    nbytes: int


class SizedCache(Generic[Copy]):
    def __init__(self, budget_bytes: int) -> None:
        self.nbytes = 0
        self._budget_bytes = budget_bytes
        self._held: OrderedDict[UUID, _Held] = OrderedDict()
        self._used_at: dict[UUID, float] = {}
        self._changing = threading.Lock()
        # So that threads which want the same persona load it once.
        self._loading = [threading.Lock() for _ in range(_LOCKS)]
        register(self)

    def get(
        self, persona: UUID, generation: Hashable, through: int, empty: Copy, load: Callable[[Copy, int, int], Copy]
    ) -> Copy:
        """A copy that reaches at least `through`. One of another generation may hold what was erased, and is dropped.

        `load` extends a copy by the rows after one position and through another.
        """
        with self._loading[persona.int % _LOCKS]:
            held = self._held.get(persona)
            if held is None or held.generation != generation:
                held = _Held(generation, 0, empty, _OVERHEAD_BYTES)
            if held.through < through:
                extended = load(held.copy, held.through, through)
                held = _Held(generation, through, extended, extended.nbytes + _OVERHEAD_BYTES)
            self._put(persona, held)
        copy: Copy = held.copy
        return copy

    def peek(self, persona: UUID) -> Copy | None:
        """Whatever is held, which may be out of date."""
        held = self._held.get(persona)
        return held.copy if held else None

    def put(self, persona: UUID, generation: Hashable, through: int, copy: Copy) -> None:
        self._put(persona, _Held(generation, through, copy, copy.nbytes + _OVERHEAD_BYTES))

    def release_idle(self, now: float) -> None:
        with self._changing:
            for persona, held in list(self._held.items())[:-_KEPT_PERSONAS]:
                if now - self._used_at[persona] >= IDLE_S + held.nbytes * _IDLE_S_PER_BYTE:
                    self._drop(persona)

    def _put(self, persona: UUID, held: _Held) -> None:
        with self._changing:
            if persona in self._held:
                self._drop(persona)
            self._held[persona], self._used_at[persona] = held, time.monotonic()
            self.nbytes += held.nbytes
            while self.nbytes > self._budget_bytes and len(self._held) > 1:
                self._drop(next(iter(self._held)))

    def _drop(self, persona: UUID) -> None:
        self.nbytes -= self._held.pop(persona).nbytes
        del self._used_at[persona]
