"""Keeps the indexes and vectors of the personas last asked, up to a size, and loads only what they lack."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar
from uuid import UUID

_LOCKS = 64
# For the objects around the arrays, so that a great many tiny personas count too.
_OVERHEAD_BYTES = 8_000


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
        self._changing = threading.Lock()
        # So that threads which want the same persona load it once.
        self._loading = [threading.Lock() for _ in range(_LOCKS)]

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

    def put(self, persona: UUID, generation: Hashable, through: int, copy: Copy) -> None:
        self._put(persona, _Held(generation, through, copy, copy.nbytes + _OVERHEAD_BYTES))

    def _put(self, persona: UUID, held: _Held) -> None:
        with self._changing:
            if persona in self._held:
                self.nbytes -= self._held.pop(persona).nbytes
            self._held[persona] = held
            self.nbytes += held.nbytes
            while self.nbytes > self._budget_bytes and len(self._held) > 1:
                self.nbytes -= self._held.popitem(last=False)[1].nbytes
