"""The memories that a recall may see, in the order that they were said, so that neighbours lie side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.catalog import Catalog

Scores = NDArray[np.float32]

# A messenger's export is one conversation of years. One longer than this is cut at its pauses, and at this length.
_LONGEST_STRETCH = 64
_PAUSE_S = 3 * 3600


class Timeline:
    """A *place* is an index into it. A *stretch* is a conversation, or one sitting of a long one."""

    def __init__(self, catalog: Catalog, visible: NDArray[np.bool_]) -> None:
        self.catalog = catalog
        self.rows = catalog.spoken_order[visible[catalog.spoken_order]]
        self._place_of = np.full(len(catalog), len(self.rows))
        self._place_of[self.rows] = np.arange(len(self.rows))
        conversations = self["conversation"]
        begins = (np.diff(conversations, prepend=-1) != 0) | (conversations == 0)
        self._thread = begins.cumsum()
        is_long = np.bincount(self._thread)[self._thread] > _LONGEST_STRETCH
        self.opens = begins | (is_long & (np.diff(self["at_s"], prepend=0) > _PAUSE_S))
        places = np.arange(len(self.rows))
        since_opening = places - np.maximum.accumulate(np.where(self.opens, places, 0))
        self._stretch_starts = np.flatnonzero(since_opening % _LONGEST_STRETCH == 0)
        self._linked: dict[int, NDArray[np.bool_]] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        values: NDArray[Any] = self.catalog[column][self.rows]
        return values

    def labelled(self, column: str, wanted: list[str]) -> NDArray[np.bool_]:
        return self.catalog.labelled(column, wanted)[self.rows]

    def places_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Rows of the catalog that aren't visible are left out."""
        places: NDArray[np.int64] = self._place_of[rows]
        return places[places < len(self)]

    def places_with(self, term_id: int) -> NDArray[np.int64]:
        """A place comes once for each time that it has the term."""
        return self.places_of(self.catalog.postings.rows_with(term_id))

    def tally(self, places: NDArray[np.int64]) -> Scores:
        return np.bincount(places, minlength=len(self)).astype(np.float32)

    def neighbour(self, values: Scores, offset: int) -> Scores:
        """Each place gets the value of the message `offset` later in its conversation, or 0 if there is none."""
        distance = abs(offset)
        if distance not in self._linked:
            self._linked[distance] = self._thread[distance:] == self._thread[:-distance]
        shifted = np.zeros_like(values)
        earlier, later = slice(None, -distance), slice(distance, None)
        source, target = (later, earlier) if offset > 0 else (earlier, later)
        np.multiply(values[source], self._linked[distance], out=shifted[target])
        return shifted

    def stretches_of(self, places: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._stretch_starts.searchsorted(places, side="right")

    def best_in_stretch(self, values: Scores) -> Scores:
        sizes = np.diff(self._stretch_starts, append=len(self))
        best: Scores = np.maximum.reduceat(values, self._stretch_starts).repeat(sizes)
        return best
