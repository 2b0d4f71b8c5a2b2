"""Which memories hold each term, and how often."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Postings:
    # Each run is sorted, with a key for every occurrence: the term's id above the memory's row. A run is merged
    # with the one before when it nears its size, so there are few, and adding one message doesn't sort them all.
    runs: tuple[NDArray[np.int64], ...] = ()

    def extended(self, term_ids: NDArray[np.int32], rows: NDArray[np.int64]) -> Self:
        runs, run = list(self.runs), term_ids.astype(np.int64) << 32 | rows
        while runs and len(runs[-1]) <= 2 * len(run):
            run = np.concatenate([runs.pop(), run])
        run.sort()
        return type(self)((*runs, run))

    def rows_with(self, term_id: int) -> NDArray[np.int64]:
        """A row comes once for each time that it has the term."""
        first = term_id << 32
        found = [run[run.searchsorted(first) : run.searchsorted(first | 0xFFFFFFFF)] for run in self.runs]
        rows: NDArray[np.int64] = np.concatenate([np.empty(0, np.int64), *found]) - first
        return rows

    @property
    def nbytes(self) -> int:
        return sum(run.nbytes for run in self.runs)
