"""Edges: which memories one joins, and how activation spreads along them.

Making edges is all whole numbers, so a replay makes the same ones on any machine.

A new memory makes offers to the best of the ends that are pooled near it in the plane of valence and arousal, and
an end takes the first few that it gets. Each cell of the plane has a fixed number of slots, and each slot holds the
latest memory that fell into it. So the cost of adding a memory doesn't grow with the number there are, and nor does
that of erasing one: no choice depends on an earlier choice.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from memory_platform.services.caches import remembered

# In thousandths, as the appraisals are.
REACH = 400
APART_S = 86_400
# A memory makes up to so many edges, and later ones may add so many more.
MADE, TAKEN = 3, 5
_MADE_IF_FLAT = 1
_FLAT_BELOW = 200
_STIRRED_FROM = 500
_CELL, _ROW = 200, 6
# A day's memories have a share of a cell's slots, so that one long day doesn't push all the others out.
_DAYS, _SLOTS_A_DAY = 4, 8
_SLOTS = _DAYS * _SLOTS_A_DAY
_SHARE_GAINED = 5


class End(NamedTuple):
    seq: int
    at_s: int
    valence: int
    arousal: int
    room: int = TAKEN


class EmotionalEdge(NamedTuple):
    later: int
    earlier: int
    strength: int


@remembered(10_000)
def intensity(valence: int, arousal: int) -> int:
    return min(1_000, abs(valence) + max(0, arousal - _STIRRED_FROM))


def strengthened(strength: int, times: int) -> int:
    """Each time, an edge gains a fifth of what it lacks."""
    for _ in range(min(times, 100)):
        strength += -(-(1_000 - strength) // _SHARE_GAINED)
    return strength


def cell_of(end: End) -> int:
    return (end.valence + 1_000) // _CELL * _ROW + end.arousal // _CELL


def cells_near(end: End) -> list[int]:
    return [cell for ring in _rings(cell_of(end)) for cell in ring]


def slot_of(end: End) -> int:
    # Multiplying scatters the seqs, which in a chat come at a fixed distance.
    scattered = end.seq * 2_654_435_761 % 2**32 * _SLOTS_A_DAY >> 32
    return cell_of(end) * _SLOTS + end.at_s // APART_S % _DAYS * _SLOTS_A_DAY + scattered


def slots_in(cell: int) -> range:
    return range(cell * _SLOTS, (cell + 1) * _SLOTS)


class Offers(NamedTuple):
    # Each with the strength that the edge would have.
    ends: list[tuple[End, int]]
    # Whether its own cell had too few.
    looked_around: bool


def offers_of(new: End, ends_in: Callable[[Sequence[int]], Iterable[End]]) -> Offers:
    """`ends_in` gives what is pooled in some cells. A flat memory never takes a felt one's room."""
    _, now_s, v, a, _ = new
    own = intensity(v, a)
    is_flat = own < _FLAT_BELOW
    wanted = _MADE_IF_FLAT if is_flat else MADE
    found: list[tuple[int, End]] = []
    rings = _rings(cell_of(new))
    for ring in rings:
        for end in ends_in(ring):
            if abs(end[1] - now_s) >= APART_S and (distance := abs(end[2] - v) + abs(end[3] - a)) < REACH:
                other = intensity(end[2], end[3])
                if other < _FLAT_BELOW or not is_flat:
                    found.append((_strength(distance, min(own, other)), end))
        if len(found) >= wanted:
            break
    return Offers([(end, strength) for strength, end in sorted(found, reverse=True)[:wanted]], ring != rings[0])


def first_strength(one: End, other: End) -> int:
    distance = abs(one.valence - other.valence) + abs(one.arousal - other.arousal)
    return _strength(distance, min(intensity(one.valence, one.arousal), intensity(other.valence, other.arousal)))


@dataclass
class OpenEnds:
    """The pool: for each cell, the end in each slot."""

    cells: dict[int, dict[int, End]] = field(default_factory=dict)
    changed: set[int] = field(default_factory=set)

    def ends_in(self, cells: Sequence[int]) -> list[End]:
        return [end for cell in cells if cell in self.cells for end in self.cells[cell].values()]

    def add(self, new: End, offers: Offers | None = None) -> list[EmotionalEdge]:
        edges = []
        for end, strength in (offers or offers_of(new, self.ends_in)).ends:
            if end.room:
                edges.append(EmotionalEdge(new.seq, end.seq, strength))
                self._put(End(*end[:-1], end.room - 1))
        self._put(new)
        return edges

    def close(self, seq: int) -> None:
        for end in self.ends_in(list(self.cells)):
            if end.seq == seq:
                self._put(end._replace(room=0))

    def _put(self, end: End) -> None:
        cell = cell_of(end)
        self.changed.add(cell)
        self.cells.setdefault(cell, {})[slot_of(end)] = end


def _strength(distance: int, felt: int) -> int:
    """From half to all of it for closeness, times a tenth to nine tenths for how strongly the weaker end was felt."""
    return (2 * REACH - distance) * (1_000 + 8 * felt) // (20 * REACH)


@cache
def _rings(cell: int) -> tuple[tuple[int, ...], ...]:
    """The cell, then those that touch it, then the rest within reach."""
    column, row = divmod(cell, _ROW)
    steps = range(-(REACH // _CELL), REACH // _CELL + 1)
    near = [(across, up) for across in steps for up in steps if 0 <= row + up < _ROW and column + across >= 0]
    return tuple(
        tuple(cell + across * _ROW + up for across, up in near if max(abs(across), abs(up)) == ring)
        for ring in range(steps.stop)
    )


# Gives every edge at these memories as (this end, other end, weight).
EdgesAt = Callable[[Collection[int]], Iterable[tuple[int, int, float]]]

_KEPT_EACH_HOP = 0.9
_WIDEST_FRONT = 24


class Activated(NamedTuple):
    activation: float
    hops: int
    via: int


def spread(seeds: Mapping[int, Activated], hops: int, edges_at: EdgesAt) -> dict[int, Activated]:
    """Everything within so many hops, seeds included, each by its strongest path.

    A seed that is already some hops out has that many fewer to go.
    """
    reached = dict(seeds)
    for hop in range(hops):
        front = sorted((seq for seq in reached if reached[seq].hops == hop), key=lambda seq: -reached[seq].activation)
        if not front:
            continue
        carried = {seq: reached[seq].activation for seq in front[:_WIDEST_FRONT]}
        for here, there, weight in sorted(edges_at(carried)):
            # A path is as strong as its weakest edge. A product would leave nothing for the second hop.
            activation = _KEPT_EACH_HOP * min(carried[here], weight) if hop else carried[here] * weight
            if there not in reached or (reached[there].hops > 0 and activation > reached[there].activation):
                reached[there] = Activated(activation, hop + 1, here)
    return reached
