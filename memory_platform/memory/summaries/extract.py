"""Choosing the statements that stand for the rest."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from memory_platform.memory.summaries.statements import Rarity, Statement, emphasis, information, merit, size

# A statement is a repeat when less than this share of it is new.
_LEAST_NEW = 0.3
# Room that is left over isn't filled with what is worth less than this share of the best.
_LEAST_WORTH = 0.08


class Candidate(NamedTuple):
    text: str
    adds: Mapping[str, float]
    emphasis: float


def candidates_of(statements: Sequence[Statement], rarity: Rarity, speakers: Collection[str]) -> list[Candidate]:
    return [
        Candidate(each.text, information(each.text, rarity, speakers), emphasis(each, in_dialogue=len(speakers) > 1))
        for each in statements
    ]


def choose(candidates: Sequence[Candidate], budget_bytes: int, most: int, overhead_bytes: int = 0) -> list[int]:
    """Their places, best first. Each is the one that adds most to those before it; the first may overrun the budget."""
    covered: set[str] = set()

    def worth(place: int) -> float:
        candidate = candidates[place]
        return candidate.emphasis * merit(candidate.adds, covered, candidate.text)

    # Worth only falls as more is covered, so one that is still on top after another look is the best.
    queue = sorted((-worth(place), place) for place in range(len(candidates)))
    least = -_LEAST_WORTH * queue[0][0] if queue else 0
    chosen: list[int] = []
    while queue and len(chosen) < most:
        _, place = heapq.heappop(queue)
        if queue and (entry := (-worth(place), place)) > queue[0]:
            heapq.heappush(queue, entry)
            continue
        if worth(place) < least:
            break
        text, adds, _ = candidates[place]
        new = sum(weight for word, weight in adds.items() if word not in covered)
        cost = size(text) + overhead_bytes
        if not chosen or (new > _LEAST_NEW * sum(adds.values()) and cost / 2 <= budget_bytes):
            chosen.append(place)
            covered.update(adds)
            budget_bytes -= cost
    return chosen
