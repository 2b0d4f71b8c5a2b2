"""Openness, and the three knobs that it turns."""

from dataclasses import dataclass

from memory_platform.faculties.emotion.dynamics import clamp
from memory_platform.schemas.emotion import Affect, Mode

LEAST, MOST = 0.25, 0.8
# The arousal of a plain statement, and of an even temperament.
PLAIN_AROUSAL = 0.35
MOST_HOPS = 3

_AT_REST = 0.6
_SLOPE = 0.4
_NARROW_BELOW = 0.45
_WIDE_FROM = 0.65
_INTUITIVE_FROM = 0.74


@dataclass(frozen=True)
class Openness:
    value: float

    @classmethod
    def of(cls, state: Affect) -> "Openness":
        return cls(clamp(_AT_REST + _SLOPE * (state.valence - (state.arousal - PLAIN_AROUSAL)), LEAST, MOST))

    @property
    def threshold(self) -> float:
        """The salience that a fragment needs to be heard."""
        return 1 - self.value

    @property
    def breadth(self) -> float:
        """The widest that a card may ask for."""
        return (self.value - LEAST) / (MOST - LEAST)

    @property
    def modes(self) -> tuple[Mode, ...]:
        """Those that a card may ask for. The first is the state's own."""
        if self.value < _NARROW_BELOW:
            return "falsify", "recall"
        if self.value < _WIDE_FROM:
            return "recall", "falsify", "analogy", "intuition"
        return ("analogy", "intuition") if self.value < _INTUITIVE_FROM else ("intuition", "analogy")


def hops_for(breadth: float) -> int:
    return min(MOST_HOPS, 1 + int(breadth * MOST_HOPS))
