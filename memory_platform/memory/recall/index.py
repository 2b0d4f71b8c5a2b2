"""The index that recall searches: what ranking needs to know of each memory, in columns, with none of the text.

An entry describes one memory, and postings say which memories hold each term. Extending an index makes another, so
readers need no lock. A timeline is the part that one recall may see, in the order that it was said, so that neighbours
lie side by side.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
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


_ROW = 0xFFFFFFFF
_NO_ROWS = np.empty(0, np.int64)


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
        found = [run[run.searchsorted(first) : run.searchsorted(first | _ROW)] for run in self.runs]
        return np.concatenate([_NO_ROWS, *found]) & _ROW

    def occurrences(self, term_ids: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each time that one of these terms occurs: its place among them, and the row."""
        firsts = np.array(term_ids, np.int64) << 32
        numbers, keys = [_NO_ROWS], [_NO_ROWS]
        for run in self.runs:
            starts, ends = run.searchsorted(firsts), run.searchsorted(firsts | _ROW)
            if (sizes := ends - starts).any():
                numbers.append(np.arange(len(firsts)).repeat(sizes))
                keys += [
                    run[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True) if end > start
                ]
        return np.concatenate(numbers), np.concatenate(keys) & _ROW

    def counts(self, term_ids: Sequence[int]) -> NDArray[np.int64]:
        """How often each term occurs."""
        firsts = np.array(term_ids, np.int64) << 32
        counts = (run.searchsorted(firsts | _ROW) - run.searchsorted(firsts) for run in self.runs)
        return sum(counts, np.zeros(len(firsts), np.int64))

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
# Up to so many new rows are put into their places one by one, which is quicker than sorting all.
_MOST_INSERTED = 100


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
    # The rows are in the order of the log. The labelled columns hold codes, and code 0 stands for None.
    columns: dict[str, NDArray[Any]] = field(default_factory=lambda: {n: np.empty(0, t) for n, t in _COLUMNS.items()})
    labels: dict[str, Labels] = field(default_factory=lambda: {name: {None: 0} for name in _LABELLED})
    postings: Postings = field(default_factory=Postings)
    # For each period that a text names: the memory's row, the first day and the last.
    periods: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 3), np.int64))
    # The spoken order of the first so many rows, if an index that this one extends had worked that out.
    earlier_order: NDArray[np.int64] | None = None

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
        by_seq = np.argsort(new["seq"])
        rows = len(self) + np.argsort(by_seq)
        days = _integers(group.periods for group in groups).reshape(-1, 2)
        return type(self)(
            {name: np.concatenate([old, new[name][by_seq].astype(old.dtype)]) for name, old in self.columns.items()},
            labels,
            self.postings.extended(_integers(group.terms for group in groups), rows.repeat(entries["length"])),
            np.concatenate([self.periods, np.column_stack([rows.repeat(entries["period_days"] // 2), days])]),
            vars(self).get("spoken_order", self.earlier_order),
        )

    def rows_of(self, seqs: Collection[int]) -> NDArray[np.int64]:
        """A seq that isn't in the index is left out."""
        if not (len(seqs) and len(self)):
            return _NO_ROWS
        wanted = np.fromiter(seqs, np.int64, len(seqs))
        rows: NDArray[np.int64] = np.minimum(self["seq"].searchsorted(wanted), len(self) - 1)
        return rows.compress(self["seq"][rows] == wanted)

    def labelled(self, column: str, wanted: Iterable[str | None]) -> NDArray[np.bool_]:
        """Which rows have one of these labels."""
        return _coded(self[column], self.labels[column], wanted)

    @property
    def speakers(self) -> list[str]:
        return [speaker for speaker in self.labels["speaker"] if speaker]

    @cached_property
    def spoken_order(self) -> NDArray[np.int64]:
        """The rows by conversation, and within one by time, which an import need not have followed."""
        order, conversations, times = self.earlier_order, self["conversation"], self["at_s"]
        if order is None or len(self) - len(order) > _MOST_INSERTED:
            return np.lexsort((times, conversations))

        def key(row: int) -> tuple[int, float]:
            return conversations[row], times[row]

        new = sorted(range(len(order), len(self)), key=key)
        return np.insert(order, [bisect_right(order, key(row), key=key) for row in new], new)

    @property
    def nbytes(self) -> int:
        columns = sum(column.nbytes for column in self.columns.values()) + 16 * len(self)
        labels = _BYTES_PER_LABEL * sum(map(len, self.labels.values()))
        return columns + labels + self.postings.nbytes + self.periods.nbytes


def _coded(values: NDArray[np.int32], codes: Labels, wanted: Iterable[str | None]) -> NDArray[np.bool_]:
    matches = np.zeros(len(values), np.bool_)
    for label in wanted:
        if label in codes:
            matches |= values == codes[label]
    return matches


def _integers(arrays: Iterable[bytes]) -> NDArray[np.int32]:
    return np.frombuffer(b"".join(arrays), PACKED_INTEGER)["value"].astype(np.int32)


Scores = NDArray[np.float32]

# A messenger's export is one conversation of years. One longer than this is cut at its pauses, and at this length.
_LONGEST_STRETCH = 64
_PAUSE_S = 3 * 3600
_TIMELINE_BYTES_PER_ROW = 64


class Timeline:
    """A *place* is a position in it. A *stretch* is a conversation, or one sitting of a long one."""

    def __init__(self, index: Index, visible: NDArray[np.bool_]) -> None:
        self.index, self.visible = index, visible
        order = index.spoken_order
        self.rows = order[visible.take(order)]
        self._columns: dict[str, NDArray[Any]] = {}
        self._place_of = np.full(len(index), len(self))
        self._place_of[self.rows] = np.arange(len(self))
        conversations, times = self["conversation"], self["at_s"]
        # Whether each place begins a conversation. What belongs to none stands alone.
        self.begins = conversations == 0
        self.begins[:1] = True
        self.begins[1:] |= conversations[1:] != conversations[:-1]
        sizes = np.diff(np.flatnonzero(self.begins), append=len(self))
        self.opens = self.begins.copy()
        self.opens[1:] |= (sizes > _LONGEST_STRETCH).repeat(sizes)[1:] & (np.diff(times) > _PAUSE_S)
        self._stretch_starts = _cut(np.flatnonzero(self.opens), len(self), _LONGEST_STRETCH)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        """It is shared, so nobody may change it."""
        if column not in self._columns:
            self._columns[column] = self.index[column].take(self.rows)
        return self._columns[column]

    @property
    def nbytes(self) -> int:
        """With its index, which it keeps alive, and with every column that it may come to hold."""
        return self.index.nbytes + _TIMELINE_BYTES_PER_ROW * len(self.index)

    def floats(self, column: str) -> Scores:
        """NumPy would widen an integer to float64, which doubles the time of all that is computed from it."""
        return self[column].astype(np.float32)

    def labelled(self, column: str, wanted: list[str]) -> NDArray[np.bool_]:
        return _coded(self[column], self.index.labels[column], wanted)

    def among(self, seqs: Collection[int]) -> NDArray[np.bool_]:
        """Which places hold one of these."""
        chosen = np.zeros(len(self), np.bool_)
        chosen[self.places_of(self.index.rows_of(seqs))] = True
        return chosen

    def places_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Rows of the index that aren't visible are left out."""
        places: NDArray[np.int64] = self._place_of[rows]
        return places[places < len(self)]

    def places_with(self, term_id: int) -> NDArray[np.int64]:
        """A place comes once for each time that it has the term."""
        return self.places_of(self.index.postings.rows_with(term_id))

    def occurrences(self, term_ids: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The same for several terms. Each place comes with the number of its term among them."""
        numbers, rows = self.index.postings.occurrences(term_ids)
        places = self._place_of.take(rows)
        is_visible = places < len(self)
        return numbers[is_visible], places[is_visible]

    def holds(self, word: str) -> bool:
        return all(len(self.places_with(term_id(term))) for term in terms(word))

    @cached_property
    def mean_length(self) -> float:
        return int(self["length"].sum()) / max(len(self), 1)

    def tally(self, places: NDArray[np.int64], weights: NDArray[np.floating] | None = None) -> Scores:
        totals = np.zeros(len(self), np.float32)
        np.add.at(totals, places, np.float32(1) if weights is None else weights.astype(np.float32, copy=False))
        return totals

    def before(self, values: Scores) -> Scores:
        """Each place gets the value of the message before it in its conversation, or 0 if there is none."""
        shifted = np.zeros_like(values)
        np.multiply(values[:-1], ~self.begins[1:], out=shifted[1:])
        return shifted

    def stretches_of(self, places: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._stretch_starts.searchsorted(places, side="right")

    def best_in_stretch(self, values: Scores) -> Scores:
        sizes = np.diff(self._stretch_starts, append=len(self))
        best: Scores = np.maximum.reduceat(values, self._stretch_starts).repeat(sizes)
        return best


def _cut(starts: NDArray[np.int64], end: int, longest: int) -> NDArray[np.int64]:
    """The starts of stretches, with more of them wherever one would be too long."""
    pieces = -(-np.diff(starts, append=end) // longest)
    numbers = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
    cut: NDArray[np.int64] = starts.repeat(pieces) + longest * numbers
    return cut
