"""Activation spreading along edges."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

# Gives every edge at these memories as (this end, other end, weight).
EdgesAt = Callable[[Collection[int]], Iterable[tuple[int, int, float]]]

_KEPT_EACH_HOP = 0.9
_WIDEST_FRONT = 24


class Reached(NamedTuple):
    activation: float
    hops: int
    via: int


def spread(seeds: Mapping[int, Reached], hops: int, edges_at: EdgesAt) -> dict[int, Reached]:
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
                reached[there] = Reached(activation, hop + 1, here)
    return reached
