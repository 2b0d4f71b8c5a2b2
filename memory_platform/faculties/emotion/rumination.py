"""Noticing that recall keeps circling the same memories, and holding those down."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from memory_platform.schemas.results import Memory

WINDOW_TURNS = 10
# A memory this many places further down is worth half as much.
_PLACES = 10
_CIRCLING_FROM_TURNS = 5


@dataclass(frozen=True)
class Rumination:
    # For each memory, in how many of the latest turns it was recalled.
    counts: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, latest_turns: Sequence[Collection[int]]) -> "Rumination":
        return cls(Counter(seq for turn in latest_turns[:WINDOW_TURNS] for seq in set(turn)))

    @property
    def circled(self) -> list[int]:
        """The most often recalled first."""
        return [seq for seq, count in self.counts.most_common() if count >= _CIRCLING_FROM_TURNS]

    def reordered(self, memories: Sequence[Memory], damping: float) -> list[Memory]:
        """They come best first. Each one's place counts, not its score, which may be of either sign."""
        worth = {
            memory.seq: self.damped(memory.seq, damping) / (place + _PLACES) for place, memory in enumerate(memories)
        }
        return sorted(memories, key=lambda memory: -worth[memory.seq])

    def damped(self, seq: int, damping: float) -> float:
        """The factor on a memory's score. While any is circled, each recent recall costs, or two would take turns."""
        if max(self.counts.values(), default=0) < _CIRCLING_FROM_TURNS:
            return 1
        return 1 - damping * min(1, self.counts[seq] / _CIRCLING_FROM_TURNS)
