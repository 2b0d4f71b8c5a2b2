"""A persona's entries as columns in memory. Extending one makes another, so readers need no lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.postings import Postings

Labels = dict[str | None, int]

# Entries arrive in Postgres' own binary forms, since an object for each value would cost a cold start a second.
PACKED_ENTRY = np.dtype(
    [
        ("seq", ">i8"),
        ("at_s", ">f8"),
        ("day", ">i4"),
        ("self_reference", ">i2"),
        ("asks", "?"),
        ("length", ">i4"),
        ("period_days", ">i4"),
    ]
)
PACKED_INTEGER = np.dtype([("size", ">i4"), ("value", ">i4")])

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


class EntryGroup(NamedTuple):
    """Entries that have the same labels, and their terms and periods end to end."""

    kind: str
    conversation: str | None
    speaker: str | None
    role: str | None
    entries: bytes
    terms: bytes
    periods: bytes


@dataclass(frozen=True)
class Catalog:
    # The rows are in no order. The labelled columns hold codes, and code 0 stands for None.
    columns: dict[str, NDArray[Any]] = field(default_factory=lambda: {n: np.empty(0, t) for n, t in _COLUMNS.items()})
    labels: dict[str, Labels] = field(default_factory=lambda: {name: {None: 0} for name in _LABELLED})
    postings: Postings = field(default_factory=Postings)
    # For each period that a text names: the memory's row, the first day and the last.
    periods: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 3), np.int64))

    def __len__(self) -> int:
        return len(self.columns["seq"])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]

    def extended(self, groups: Sequence[EntryGroup]) -> Self:
        if not groups:
            return self
        entries = np.frombuffer(b"".join(group.entries for group in groups), PACKED_ENTRY)
        new = {name: entries[name] for name in _COLUMNS if name not in _LABELLED}
        sizes = [len(group.entries) // PACKED_ENTRY.itemsize for group in groups]
        labels = {name: dict(codes) for name, codes in self.labels.items()}
        for name, codes in labels.items():
            new[name] = np.repeat([codes.setdefault(getattr(group, name), len(codes)) for group in groups], sizes)
        rows = np.arange(len(self), len(self) + len(entries))
        days = _integers(group.periods for group in groups).reshape(-1, 2)
        return type(self)(
            {name: np.concatenate([old, new[name].astype(old.dtype)]) for name, old in self.columns.items()},
            labels,
            self.postings.extended(_integers(group.terms for group in groups), rows.repeat(entries["length"])),
            np.concatenate([self.periods, np.column_stack([rows.repeat(entries["period_days"] // 2), days])]),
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
        return np.lexsort((self["seq"], self["at_s"], self["conversation"]))

    @property
    def nbytes(self) -> int:
        columns = sum(column.nbytes for column in self.columns.values()) + 8 * len(self)
        labels = _BYTES_PER_LABEL * sum(map(len, self.labels.values()))
        return columns + labels + self.postings.nbytes + self.periods.nbytes


def _integers(arrays: Iterable[bytes]) -> NDArray[np.int32]:
    return np.frombuffer(b"".join(arrays), PACKED_INTEGER)["value"].astype(np.int32)
