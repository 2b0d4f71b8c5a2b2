"""Fitting the context into its budget of characters, by priority. Cuts fall between whole items."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from memory_platform.schemas.settings import Settings

# P0 gets this much before any P1 does, or this share of a smaller budget.
P0_FLOOR_CHARS = 1_200
_P0_FLOOR_SHARE = 0.6
# Each call pays for the whole prompt, and past this size the memories that are added seldom bear on the turn.
CEILING_CHARS = 16_000
# So many of the best memories are served before anything that the engine or the mood has to say.
EVIDENCE = 10
_CHARS_PER_MEMORY = 100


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
    # So many of its items are served before the other items of that priority.
    urgent: int = 0
    # For items that read as one text, the size of the mark that shows a gap. They leave one only to fill spare room.
    gap: int | None = None
    # Its items after the urgent ones only fill room: they wait for all that isn't a summary of the past.
    fills: bool = False
    is_summary: bool = False

    @property
    def chars(self) -> int:
        return sum(size.whole for size in self.sizes) + self.heading if self.sizes else 0


def budget_for(settings: Settings, window_tokens: int | None) -> int:
    """Half a character for each token, so that even Chinese leaves half of the window free."""
    if window_tokens is None or "context_chars" in settings.model_fields_set:
        return settings.context_chars
    return max(settings.context_chars, min(window_tokens // 2_000 * 1_000, CEILING_CHARS))


def memories_for(settings: Settings, budget_chars: int) -> int:
    """How many are worth looking for."""
    if "memories_per_turn" in settings.model_fields_set:
        return settings.memories_per_turn
    return min(settings.memories_per_turn, max(EVIDENCE, budget_chars // _CHARS_PER_MEMORY))


def left_by_supplement(budget_chars: int, supplement_chars: int) -> int:
    return max(budget_chars // 2, budget_chars - supplement_chars)


class Allocation:
    """For each claim, which items are kept, and whether each is whole."""

    def __init__(self, claims: Sequence[Claim], budget: int) -> None:
        self._claims = claims
        self.kept: list[dict[int, bool]] = [{} for _ in claims]
        self._order = {priority: list(self._in_turn(priority)) for priority in Priority}
        self.used = 0
        self._take(Priority.FIXED, math.inf)
        self._make_whole(Priority.FIXED, math.inf)
        floor = self.used + min(P0_FLOOR_CHARS, int(budget * _P0_FLOOR_SHARE))
        self._take(Priority.P0, budget, enough=floor)
        self._make_whole(Priority.P0, budget, enough=floor)
        if any(claim.fills and len(claim.sizes) > claim.urgent for claim in claims):
            for priority in (Priority.P1, Priority.P0, Priority.P2):
                self._take(priority, budget, before_filling=True)
        for priority in (Priority.P1, Priority.P0, Priority.P2):
            self._take(priority, budget)
        for priority in (Priority.P1, Priority.P0, Priority.P2):
            self._make_whole(priority, budget)
        # An item that closes a gap frees the room of its mark, which another may then use.
        while self._fill_gaps(budget):
            pass

    def kept_chars(self, place: int) -> int:
        claim, kept = self._claims[place], self.kept[place]
        items = sum(claim.sizes[item].whole if whole else claim.sizes[item].excerpt for item, whole in kept.items())
        gaps = sum(item > 0 and item - 1 not in kept for item in kept)
        return items + claim.heading + gaps * (claim.gap or 0) if kept else 0

    def _take(
        self,
        priority: Priority,
        limit: float,
        enough: float = math.inf,
        *,
        with_gaps: bool = False,
        before_filling: bool = False,
    ) -> None:
        for place, item, is_urgent in self._order[priority]:
            claim, kept = self._claims[place], self.kept[place]
            if self.used >= enough and not is_urgent:
                return
            if before_filling and (claim.is_summary or (claim.fills and not is_urgent)):
                continue
            follows_on = claim.gap is None or item == 0 or item - 1 in kept
            if item not in kept and (follows_on or with_gaps):
                marks = (not follows_on) - (item + 1 in kept)
                cost = claim.sizes[item].excerpt + (0 if kept else claim.heading) + marks * (claim.gap or 0)
                if self.used + cost <= limit:
                    kept[item] = claim.sizes[item].excerpt == claim.sizes[item].whole
                    self.used += cost

    def _make_whole(self, priority: Priority, limit: float, enough: float = math.inf) -> None:
        for place, item, _ in self._order[priority]:
            if self.used < enough and self.kept[place].get(item) is False:
                size = self._claims[place].sizes[item]
                if self.used + size.whole - size.excerpt <= limit:
                    self.kept[place][item] = True
                    self.used += size.whole - size.excerpt

    def _fill_gaps(self, budget: int) -> bool:
        before = sum(map(len, self.kept))
        for priority in (Priority.P0, Priority.P1, Priority.P2):
            self._take(priority, budget, with_gaps=True)
            self._make_whole(priority, budget)
        return sum(map(len, self.kept)) > before

    def _in_turn(self, priority: Priority) -> Iterator[tuple[int, int, bool]]:
        claims = [(place, claim) for place, claim in enumerate(self._claims) if claim.priority == priority]
        for place, claim in claims:
            yield from ((place, item, True) for item in range(min(claim.urgent, len(claim.sizes))))
        for place, claim in claims:
            yield from ((place, item, False) for item in range(claim.urgent, len(claim.sizes)))
