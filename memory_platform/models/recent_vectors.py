"""The results of a model's latest inputs, so that a text which several parts want is run once."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Vector = NDArray[np.float32]

# A turn's message is wanted for its appraisal, as a question and for the cache. This many last through busy turns.
_KEPT = 256


class RecentVectors(Generic[T]):
    """It holds an input's digest, and never the input, which may be erased meanwhile."""

    def __init__(self) -> None:
        self._results: OrderedDict[bytes, Future[Vector]] = OrderedDict()
        self._changing = threading.Lock()

    def get(self, inputs: Sequence[T], compute: Callable[[list[T]], Iterable[Vector]]) -> Vector:
        """A row for each input. `compute` gets those that no thread has run or is running."""
        keys = [hashlib.blake2b(ascii(each).encode(), digest_size=16).digest() for each in inputs]
        results: dict[bytes, Future[Vector]] = {}
        own: dict[bytes, T] = {}
        with self._changing:
            for key, each in zip(keys, inputs, strict=True):
                if key not in self._results:
                    self._results[key], own[key] = Future(), each
                self._results.move_to_end(key)
                results[key] = self._results[key]
            while len(self._results) > _KEPT:
                self._results.popitem(last=False)
        try:
            for key, vector in zip(own, compute(list(own.values())) if own else (), strict=True):
                # A copy, since a row would keep its whole batch alive.
                results[key].set_result(vector.copy())
        except BaseException as error:
            with self._changing:
                for key in own:
                    if not results[key].done():
                        self._results.pop(key, None)
                        results[key].set_exception(error)
            raise
        return np.array([results[key].result() for key in keys], dtype=np.float32)
