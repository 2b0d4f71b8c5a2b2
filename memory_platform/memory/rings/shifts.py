"""Whether a life has lastingly changed its topic or its mood. Pure functions of the days that had talk."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A shift is judged on so many days after it: a plain one soon, and a faint one on more evidence.
LASTING_DAYS = (8, 16)
FEWEST_DAYS_BEFORE = 5
MOST_DAYS_BEFORE = 24
DAYS_IN_VIEW = MOST_DAYS_BEFORE + max(LASTING_DAYS)
# In standard deviations of what shuffled days score.
TOPIC_THRESHOLD = 4.0
TOPIC_THRESHOLD_AFTER_NEWS = 1.5
MOOD_THRESHOLD = 3.2

# News lowers the threshold only for someone who seldom has any.
_MOST_DAYS_WITH_NEWS = 0.12
_LEAST_MOOD_CHANGE = 0.35
_SHUFFLES = 200

Matrix = NDArray[np.float64]


class Day(NamedTuple):
    terms: frozenset[int]
    tone: float
    has_news: bool


class Shift(NamedTuple):
    reason: Literal["topic", "mood"]
    score: float
    # The number of days from the first of the new stage to the last of all.
    days_ago: int


def lasting_shift(days: Sequence[Day]) -> Shift | None:
    """Ask after each day. A shift is reported once its best boundary lies far enough back."""
    for lasting in LASTING_DAYS:
        in_view = days[-(MOST_DAYS_BEFORE + lasting) :]
        if len(in_view) - lasting >= FEWEST_DAYS_BEFORE and (shift := _shift_at(in_view, len(in_view) - lasting)):
            return shift
    return None


def _shift_at(days: Sequence[Day], boundary: int) -> Shift | None:
    likeness, tones = _likeness(days), np.array([day.tone for day in days])
    topic_score = _topic_score(likeness, boundary)
    news = [place for place, day in enumerate(days) if day.has_news and place]
    if len(news) > max(1, _MOST_DAYS_WITH_NEWS * len(days)):
        news = []
    if boundary in news and topic_score >= TOPIC_THRESHOLD_AFTER_NEWS:
        return Shift("topic", topic_score, len(days) - boundary)
    tests: tuple[tuple[Literal["topic", "mood"], float, float, Matrix], ...] = (
        ("mood", _mood_score(tones, boundary), MOOD_THRESHOLD, np.outer(tones, tones)),
        ("topic", topic_score, TOPIC_THRESHOLD, likeness),
    )
    for reason, score, threshold, alike in tests:
        if score >= threshold:
            best = max(range(max(2, boundary - 6), len(days) - 1), key=partial(_contrast, alike))
            best = next((place for place in news if abs(place - best) <= 3 and place > 1), best)
            if best <= boundary:
                return Shift(reason, score, len(days) - best)
    return None


def best_boundary(days: Sequence[Day], earliest: int) -> int:
    """The day, from `earliest` on, before which the topic changes most."""
    reach = LASTING_DAYS[0]

    def contrast(place: int) -> float:
        start = max(0, place - reach)
        return _contrast(_likeness(days[start : place + reach]), place - start)

    return max(range(earliest, len(days)), key=contrast)


def _likeness(days: Sequence[Day]) -> Matrix:
    """Cosines between days, in which common terms count for less; a day's own place holds the mean of the rest."""
    holders = Counter(term for day in days for term in day.terms)
    columns = {term: place for place, term in enumerate(holders)}
    vectors = np.zeros((len(days), len(columns)))
    for row, day in zip(vectors, days, strict=True):
        row[[columns[term] for term in day.terms]] = 1
    vectors *= np.log((len(days) + 1) / np.array(list(holders.values()), np.float64))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    cosines: Matrix = vectors @ vectors.T
    np.fill_diagonal(cosines, (cosines.sum() - cosines.trace()) / max(1, len(days) ** 2 - len(days)))
    return cosines


def _contrast(likeness: Matrix, boundary: int) -> float:
    """How much more alike days are on one side than across, weighted so that boundaries can be compared."""
    sides = np.where(np.arange(len(likeness)) < boundary, 1 / boundary, -1 / (len(likeness) - boundary))
    return float(sides @ likeness @ sides) * boundary * (len(likeness) - boundary)


def _topic_score(likeness: Matrix, boundary: int) -> float:
    """Only likeness between the two halves of the later days counts, so a few unusual days in a row score nothing."""
    places = _orders(len(likeness))
    middle = (boundary + len(likeness)) // 2
    groups = (places < boundary, (boundary <= places) & (places < middle), middle <= places, boundary <= places)
    before, early, late, after = (group / group[0].sum() for group in groups)
    from_before = before @ likeness
    within_before = ((from_before * before).sum(axis=1) * boundary - likeness[0, 0]) / (boundary - 1)
    scores = within_before + (early @ likeness * late).sum(axis=1) - 2 * (from_before * after).sum(axis=1)
    return float((scores[0] - scores[1:].mean()) / max(scores[1:].std(), 1e-3))


def _mood_score(tones: Matrix, boundary: int) -> float:
    """Both halves of the later days must have moved the same way, and the lesser move counts."""
    moves = [half.mean() - np.median(tones[:boundary]) for half in np.array_split(tones[boundary:], 2)]
    if moves[0] * moves[1] <= 0 or min(map(abs, moves)) < _LEAST_MOOD_CHANGE:
        return 0
    by_chance = tones.std(ddof=1) * (1 / boundary + 1 / (len(tones) - boundary)) ** 0.5
    return float(abs(tones[boundary:].mean() - tones[:boundary].mean()) / by_chance)


@cache
def _orders(count: int) -> NDArray[np.int64]:
    """The true order of so many days, and then the shuffled ones."""
    return np.vstack([np.arange(count), np.random.default_rng(0).random((_SHUFFLES, count)).argsort(axis=1)])
