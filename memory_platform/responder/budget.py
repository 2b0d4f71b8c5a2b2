"""Fitting the context into its budget of characters, by priority. Cuts fall between whole items."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

# P0 gets this much before any P1 does, or this share of a smaller budget.
P0_FLOOR_CHARS = 1_200
_P0_FLOOR_SHARE = 0.6


class Priority(StrEnum):
    FIXED = "fixed"
    P0 = "P0"
    P1 = "P1"
    P2 = "P2"


@dataclass(frozen=True)
class Size:
    whole: int
    # Equal to `whole` for an item that is too short to need an excerpt.
    excerpt: int


@dataclass(frozen=True)
class Claim:
    priority: Priority
    # The most important first.
    sizes: Sequence[Size]
    # Paid for once, with the first item that is kept.
    heading: int = 0
    # If so, nothing is kept after an item that was cut: a conversation with a turn missing misleads.
    unbroken: bool = False


class Allocation:
    """For each claim, which items are kept, and whether each is whole."""

    def __init__(self, claims: Sequence[Claim], budget: int) -> None:
        self._claims = claims
        self.kept: list[dict[int, bool]] = [{} for _ in claims]
        self.used = 0
        self._take(Priority.FIXED, limit=None)
        self._take(Priority.P0, limit=budget, enough=self.used + min(P0_FLOOR_CHARS, int(budget * _P0_FLOOR_SHARE)))
        for priority in (Priority.P1, Priority.P0, Priority.P2):
            self._take(priority, limit=budget)
        self._make_whole(budget)

    def kept_chars(self, place: int) -> int:
        claim, kept = self._claims[place], self.kept[place]
        items = sum(claim.sizes[item].whole if whole else claim.sizes[item].excerpt for item, whole in kept.items())
        return items + claim.heading if kept else 0

    def _take(self, priority: Priority, limit: int | None, enough: int | None = None) -> None:
        for claim, kept in zip(self._claims, self.kept, strict=True):
            for item, size in enumerate(claim.sizes if claim.priority == priority else ()):
                if enough is not None and self.used >= enough:
                    return
                if item in kept:
                    continue
                cost = (size.whole if limit is None else size.excerpt) + (0 if kept else claim.heading)
                if limit is None or self.used + cost <= limit:
                    kept[item] = limit is None or size.excerpt == size.whole
                    self.used += cost
                elif claim.unbroken:
                    break

    def _make_whole(self, budget: int) -> None:
        for priority in (Priority.P0, Priority.P1, Priority.P2):
            for claim, kept in zip(self._claims, self.kept, strict=True):
                for item in sorted(kept) if claim.priority == priority else ():
                    extra = claim.sizes[item].whole - claim.sizes[item].excerpt
                    if not kept[item] and self.used + extra <= budget:
                        kept[item] = True
                        self.used += extra
