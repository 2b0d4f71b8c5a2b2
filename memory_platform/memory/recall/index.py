"""The index that recall searches: what ranking needs to know of each memory, in columns, with none of the text.

An entry describes one memory, and postings say which memories hold each term. Extending an index makes another, so
readers need no lock. A timeline is the part that one recall may see, in the order that it was said, so that neighbours
lie side by side.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.language import language_of
from memory_platform.memory.text.grammar import asks, leaning_of, only_asks
from memory_platform.memory.text.terms import term_id, terms
from memory_platform.memory.text.times import named_periods
from memory_platform.schemas.results import Memory

# One pattern, whose group is empty for the second person.
_PERSON = re.compile(r"(?=[imwoy我你您妳])(?:(\b(?:i|me|my|we|our)\b|我)|\byour?\b|[你您妳])")


class IndexEntry(NamedTuple):
    seq: int
    at: datetime
    kind: str
    conversation: str | None
    speaker: str | None
    role: str | None
    # Days are ordinals of the speaker's own calendar.
    day: int
    # In hundredths, from -100 if it is all about the listener to 100 if it is all about the speaker.
    self_reference: int
    asks: bool
    only_asks: bool
    is_chinese: bool
    leans: int
    terms: list[int]
    # The first and last day of each period that the text names.
    periods: list[int]


def entry_of(memory: Memory, *, southern: bool = False) -> IndexEntry:
    persons = _PERSON.findall(memory.text.lower())
    second = persons.count("")
    first = len(persons) - second
    periods = named_periods(memory.text, memory.at.date(), southern=southern)
    days = [day.toordinal() for period in periods for day in period]
    is_question = asks(memory.text)
    return IndexEntry(
        seq=memory.seq,
        at=memory.at,
        kind=memory.kind,
        conversation=memory.conversation,
        speaker=memory.speaker,
        role=memory.role,
        day=memory.at.toordinal(),
        self_reference=100 * (first - second) // (first + second + 1),
        asks=is_question,
        only_asks=is_question and only_asks(memory.text),
        is_chinese=language_of(memory.text) == "zh",
        leans=int(leaning_of(memory.text)),
        terms=list(map(term_id, terms(memory.text))),
        periods=days,
    )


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


Labels = dict[str | None, int]

# Entries arrive in Postgres' own binary forms, since an object for each value would cost a cold start a second.
PACKED_ENTRY = np.dtype(
    [
        ("seq", ">i8"),
        ("at_s", ">f8"),
        ("day", ">i4"),
        ("self_reference", ">i2"),
        ("asks", "?"),
        ("only_asks", "?"),
        ("is_chinese", "?"),
        ("leans", ">i2"),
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
    "only_asks": np.bool_,
    "is_chinese": np.bool_,
    "leans": np.int8,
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
class Index:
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


Scores = NDArray[np.float32]

# A messenger's export is one conversation of years. One longer than this is cut at its pauses, and at this length.
_LONGEST_STRETCH = 64
_PAUSE_S = 3 * 3600


class Timeline:
    """A *place* is a position in it. A *stretch* is a conversation, or one sitting of a long one."""

    def __init__(self, index: Index, visible: NDArray[np.bool_]) -> None:
        self.index = index
        self.rows = index.spoken_order[visible[index.spoken_order]]
        self._place_of = np.full(len(index), len(self.rows))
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
        values: NDArray[Any] = self.index[column][self.rows]
        return values

    def labelled(self, column: str, wanted: list[str]) -> NDArray[np.bool_]:
        return self.index.labelled(column, wanted)[self.rows]

    def places_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Rows of the index that aren't visible are left out."""
        places: NDArray[np.int64] = self._place_of[rows]
        return places[places < len(self)]

    def places_with(self, term_id: int) -> NDArray[np.int64]:
        """A place comes once for each time that it has the term."""
        return self.places_of(self.index.postings.rows_with(term_id))

    def holds(self, word: str) -> bool:
        return all(len(self.places_with(term_id(term))) for term in terms(word))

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
