"""A persona's entries as columns in memory. Extending one makes another, so readers need no lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.entry import PACKED_INTEGER, Entry, unpack_integers
from memory_platform.memory.recall.postings import Postings

Labels = dict[str | None, int]

_LABELLED = ("kind", "conversation", "speaker", "role")
_COLUMNS: dict[str, type] = {
    "seq": np.int64,
    "at_s": np.float64,
    "day": np.int32,
    "self_reference": np.int8,
    "asks": np.bool_,
    "length": np.int32,
} | dict.fromkeys(_LABELLED, np.int32)
_BYTES_PER_LABEL = 200


@dataclass(frozen=True)
class Catalog:
    # In the order of the log. The labelled columns hold codes, and code 0 stands for None.
    columns: dict[str, NDArray[Any]] = field(default_factory=lambda: {n: np.empty(0, t) for n, t in _COLUMNS.items()})
    labels: dict[str, Labels] = field(default_factory=lambda: {name: {None: 0} for name in _LABELLED})
    postings: Postings = field(default_factory=Postings)
    # For each period that a text names: the memory's row, the first day and the last.
    periods: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 3), np.int64))

    def __len__(self) -> int:
        return len(self.columns["seq"])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]

    def extended(self, entries: Sequence[tuple[Any, ...]]) -> Self:
        """Each tuple has the fields of an Entry."""
        if not entries:
            return self
        new: dict[str, Any] = dict(zip(Entry._fields, zip(*entries, strict=True), strict=True))
        labels = {name: dict(codes) for name, codes in self.labels.items()}
        for name, codes in labels.items():
            new[name] = [codes.setdefault(label, len(codes)) for label in new[name]]
        rows = np.arange(len(self), len(self) + len(entries))
        term_ids, new["length"] = _unpacked(new["terms"])
        days, day_counts = _unpacked(new["periods"])
        return type(self)(
            {name: np.concatenate([old, np.array(new[name], old.dtype)]) for name, old in self.columns.items()},
            labels,
            self.postings.extended(term_ids, rows.repeat(new["length"])),
            np.concatenate([self.periods, np.column_stack([rows.repeat(day_counts // 2), days.reshape(-1, 2)])]),
        )

    def labelled(self, column: str, wanted: Iterable[str | None]) -> NDArray[np.bool_]:
        """Which rows have one of these labels."""
        codes = self.labels[column]
        chosen = np.zeros(len(codes), dtype=np.bool_)
        chosen[[codes[label] for label in wanted if label in codes]] = True
        matches: NDArray[np.bool_] = chosen[self[column]]
        return matches

    @property
    def speakers(self) -> list[str]:
        return [speaker for speaker in self.labels["speaker"] if speaker]

    @cached_property
    def spoken_order(self) -> NDArray[np.int64]:
        """The rows by conversation, and within one by time, which an import need not have followed."""
        return np.lexsort((self["at_s"], self["conversation"]))

    @property
    def nbytes(self) -> int:
        columns = sum(column.nbytes for column in self.columns.values()) + 8 * len(self)
        labels = _BYTES_PER_LABEL * sum(map(len, self.labels.values()))
        return columns + labels + self.postings.nbytes + self.periods.nbytes


def _unpacked(arrays: Sequence[bytes]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """All the values in one array, and how many came from each."""
    sizes = np.fromiter(map(len, arrays), np.int64, len(arrays))
    return unpack_integers(b"".join(arrays)), sizes // PACKED_INTEGER.itemsize
