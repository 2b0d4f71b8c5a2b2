"""Whether a life has lastingly changed its topic or its mood. Pure functions of the days that had talk."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A shift is judged on so many days after it, against so many before it.
LASTING_DAYS = 8
FEWEST_DAYS_BEFORE = 5
MOST_DAYS_BEFORE = 16
# In standard deviations of what shuffled days score.
TOPIC_THRESHOLD = 4.0
MOOD_THRESHOLD = 3.2

_LEAST_MOOD_CHANGE = 0.5
_SHUFFLES = 300

Matrix = NDArray[np.float64]


class Day(NamedTuple):
    terms: frozenset[int]
    tone: float


class Shift(NamedTuple):
    reason: Literal["topic", "mood"]
    score: float
    # The number of days from the first of the new stage to the last of all.
    days_ago: int


def lasting_shift(days: Sequence[Day]) -> Shift | None:
    """Ask after each day. A shift is reported once its best boundary lies LASTING_DAYS back."""
    days = days[-(MOST_DAYS_BEFORE + LASTING_DAYS) :]
    boundary = len(days) - LASTING_DAYS
    if boundary < FEWEST_DAYS_BEFORE:
        return None
    tones = np.array([day.tone for day in days])
    nearby = range(max(2, boundary - 3), len(days) - 1)
    likeness = _likeness(days)
    if (score := _topic_score(likeness, boundary)) >= TOPIC_THRESHOLD:
        best = max(nearby, key=lambda place: _contrast(likeness, place))
        if best <= boundary:
            return Shift("topic", score, len(days) - best)
    if (score := _mood_score(tones, boundary)) >= MOOD_THRESHOLD:
        best = max(nearby, key=lambda place: _contrast(np.outer(tones, tones), place))
        if best <= boundary:
            return Shift("mood", score, len(days) - best)
    return None


def best_boundary(days: Sequence[Day], earliest: int) -> int:
    """The day, from `earliest` on, before which the topic changes most."""
    reach = LASTING_DAYS

    def contrast(place: int) -> float:
        start = max(0, place - reach)
        return _contrast(_likeness(days[start : place + reach]), place - start)

    return max(range(earliest, len(days)), key=contrast)


def _likeness(days: Sequence[Day]) -> Matrix:
    """Cosines between days. A term counts for less the more days have it; a day's likeness to itself is left out."""
    holders = Counter(term for day in days for term in day.terms)
    columns = {term: place for place, term in enumerate(holders)}
    vectors = np.zeros((len(days), len(columns)))
    for row, day in zip(vectors, days, strict=True):
        row[[columns[term] for term in day.terms]] = 1
    vectors *= np.log((len(days) + 1) / np.array(list(holders.values()), np.float64))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    cosines: Matrix = vectors @ vectors.T
    np.fill_diagonal(cosines, cosines.sum() / max(1, len(days) ** 2 - len(days)) - 1 / max(1, len(days) - 1))
    return cosines


def _contrast(likeness: Matrix, boundary: int) -> float:
    """How much more alike days are on one side than across, weighted so that boundaries can be compared."""
    sides = np.where(np.arange(len(likeness)) < boundary, 1 / boundary, -1 / (len(likeness) - boundary))
    return float(sides @ likeness @ sides) * boundary * (len(likeness) - boundary)


def _topic_score(likeness: Matrix, boundary: int) -> float:
    """Only likeness between the two halves of the later days counts, so a few unusual days in a row score nothing."""
    middle = boundary + LASTING_DAYS // 2
    before, early, late = slice(boundary), slice(boundary, middle), slice(middle, None)
    weights = np.zeros_like(likeness)
    weights[early, late] = 1 / weights[early, late].size
    weights[before, before] = (1 - np.eye(boundary)) / (boundary * (boundary - 1))
    weights[before, boundary:] = -2 / (boundary * LASTING_DAYS)
    orders = _shuffles(len(likeness))
    by_chance = (likeness[orders[:, :, None], orders[:, None, :]] * weights).sum(axis=(1, 2))
    return float(((likeness * weights).sum() - by_chance.mean()) / max(by_chance.std(), 1e-3))


def _mood_score(tones: Matrix, boundary: int) -> float:
    """Both halves of the later days must have moved the same way, and the lesser move counts."""
    moves = [half.mean() - np.median(tones[:boundary]) for half in np.array_split(tones[boundary:], 2)]
    if moves[0] * moves[1] <= 0 or min(map(abs, moves)) < _LEAST_MOOD_CHANGE:
        return 0
    by_chance = tones.std(ddof=1) * (1 / boundary + 1 / LASTING_DAYS) ** 0.5
    return float(abs(tones[boundary:].mean() - tones[:boundary].mean()) / by_chance)


@cache
def _shuffles(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).random((_SHUFFLES, count)).argsort(axis=1)
