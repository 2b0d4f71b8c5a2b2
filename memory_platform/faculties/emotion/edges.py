"""Edges: which memories one joins, and how activation spreads along them.

Making edges is all whole numbers, so a replay makes the same ones on any machine.

A new memory chooses among the open ends near it in the plane of valence and arousal. Each cell of the plane holds
a bounded number of those, so the cost of adding a memory doesn't grow with the number there are.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

# In thousandths, as the appraisals are.
REACH = 400
APART_S = 86_400
# A memory makes up to so many edges, and later ones may add so many more.
MADE, TAKEN = 3, 5
_MADE_IF_FLAT = 1
_FLAT_BELOW = 200
_STIRRED_FROM = 500
_CELL, _ROW = 200, 6
_ENDS_IN_A_CELL = 32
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


@lru_cache(maxsize=10_000)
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


@dataclass
class OpenEnds:
    cells: dict[int, list[End]] = field(default_factory=dict)
    changed: set[int] = field(default_factory=set)

    def partners(self, new: End) -> list[tuple[End, int]]:
        """The ends that it would join, each with the edge's strength. A flat memory never takes a felt one's room."""
        _, now_s, v, a, _ = new
        own = intensity(v, a)
        is_flat = own < _FLAT_BELOW
        wanted = _MADE_IF_FLAT if is_flat else MADE
        found: list[tuple[int, End]] = []
        for ring in _rings(cell_of(new)):
            for cell in ring:
                for end in self.cells.get(cell, ()):
                    if abs(end[1] - now_s) >= APART_S and (distance := abs(end[2] - v) + abs(end[3] - a)) < REACH:
                        other = intensity(end[2], end[3])
                        if other < _FLAT_BELOW or not is_flat:
                            found.append((_strength(distance, min(own, other)), end))
            if len(found) >= wanted:
                break
        return [(end, strength) for strength, end in sorted(found, reverse=True)[:wanted]]

    def add(self, new: End) -> list[EmotionalEdge]:
        edges = []
        for end, strength in self.partners(new):
            edges.append(EmotionalEdge(new.seq, end.seq, strength))
            ends = self._changing(cell_of(end))
            place = ends.index(end)
            ends[place : place + 1] = [End(*end[:-1], end.room - 1)] if end.room > 1 else []
        ends = self._changing(cell_of(new))
        if len(ends) >= _ENDS_IN_A_CELL:
            ends.remove(_least_missed(ends))
        ends.append(new)
        return edges

    def remove(self, seqs: Collection[int]) -> None:
        for cell, ends in self.cells.items():
            if any(end.seq in seqs for end in ends):
                self._changing(cell)[:] = [end for end in ends if end.seq not in seqs]

    def _changing(self, cell: int) -> list[End]:
        self.changed.add(cell)
        return self.cells.setdefault(cell, [])


def _strength(distance: int, felt: int) -> int:
    """From half to all of it for closeness, times a tenth to nine tenths for how strongly the weaker end was felt."""
    return (2 * REACH - distance) * (1_000 + 8 * felt) // (20 * REACH)


def _least_missed(ends: list[End]) -> End:
    """Of the busiest day, so that one long day doesn't push all the others out: the most joined, then the oldest."""
    days = [end[1] // APART_S for end in ends]
    [(busiest, count)] = Counter(days).most_common(1)
    among: Iterable[End] = ends if count == 1 else (end for end, day in zip(ends, days, strict=True) if day == busiest)
    return min(among, key=lambda end: end[4])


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
