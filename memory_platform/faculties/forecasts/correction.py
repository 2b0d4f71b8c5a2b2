"""Correcting a probability by a track record: a straight line, fitted for the Brier score and doubted by its noise.

The line needs only a few whole-number sums and no logarithm, so a projector gets the same result on any processor.
"""

from typing import NamedTuple

MILLION = 1_000_000
# From here on, the 95% interval of a share is at most about 17 points to either side.
ENOUGH_OUTCOMES = 30

# How firmly a forecaster is first taken to be right: about 0.1 either way in level, and 0.5 in slope.
_LEVEL_PRIOR = 25
_SLOPE_PRIOR = 1
# Chance alone lets a line of two terms explain about twice the variance of one outcome. It must beat twice that.
_CHANCE_GAIN = 4
_NEAREST_TO_CERTAIN = 0.01


class Record(NamedTuple):
    """Sums in millionths. `lean` is the probability less a half, and `miss` the outcome less the probability."""

    outcomes: int = 0
    lean: int = 0
    miss: int = 0
    lean_squared: int = 0
    lean_by_miss: int = 0
    miss_squared: int = 0

    def plus(self, probability: float, outcome: float, times: int = 1) -> "Record":
        lean, miss = round((probability - 0.5) * MILLION), round((outcome - probability) * MILLION)
        added = (1, lean, miss, lean * lean, lean * miss, miss * miss)
        return Record(*(total + times * each for total, each in zip(self, added, strict=True)))


def corrected(probability: float, record: Record) -> float:
    if record.outcomes < ENOUGH_OUTCOMES:
        return probability
    lean, miss = record.lean / MILLION, record.miss / MILLION
    lean_squared, lean_by_miss, miss_squared = (each / MILLION**2 for each in record[3:])
    level_weight, slope_weight = record.outcomes + _LEVEL_PRIOR, lean_squared + _SLOPE_PRIOR
    determinant = level_weight * slope_weight - lean * lean
    level = (slope_weight * miss - lean * lean_by_miss) / determinant
    slope = (level_weight * lean_by_miss - lean * miss) / determinant

    gain = level * miss + slope * lean_by_miss
    # A run of luck leaves little unexplained, so the noise is never taken for less than the probabilities imply.
    noise = max((miss_squared - gain) / record.outcomes, 0.25 - lean_squared / record.outcomes)
    if gain <= _CHANCE_GAIN * noise:
        return probability
    moved = probability + (1 - _CHANCE_GAIN * noise / gain) * (level + slope * (probability - 0.5))
    return min(max(moved, min(probability, _NEAREST_TO_CERTAIN)), max(probability, 1 - _NEAREST_TO_CERTAIN))
