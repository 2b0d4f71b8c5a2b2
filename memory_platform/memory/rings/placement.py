"""Which ring each scene belongs to, and when a new ring opens. It reads no clock and no table.

A shift is a lasting change in a life's topic or mood, judged from the days that had talk.
"""

from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache, partial
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.rings.chapters import CHAPTER_RATIO
from memory_platform.schemas.rings import Reason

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


MAX_SCENES = 1_000
SILENCE = timedelta(days=90)
# History this near to a ring counts as inside it.
_REACH = timedelta(days=3)
# A full chapter is cut where the topic changes most, but keeps at least this share, and gives up at most so many days.
_LEAST_KEPT = 0.6
_MOST_DAYS_GIVEN_UP = 30
# Changes of life come in clusters, as a new job brings a move. Those within this time of the first share its ring.
ONE_UPHEAVAL = timedelta(days=14)


class Sketch(NamedTuple):
    """What the rule knows of a scene."""

    started_at: datetime
    number: int
    ended_at: datetime
    day: date
    fresh_bytes: int
    tone_thousandths: int
    has_news: bool
    term_ids: Sequence[int]


class RingCause(NamedTuple):
    at: datetime
    seq: int
    reason: Reason


@dataclass
class PlacedRing:
    number: int
    started_at: datetime
    ended_at: datetime
    closed: bool
    reason: Reason
    score_hundredths: int = 0
    cause_seq: int | None = None
    is_divided: bool = False
    # In order of time. Only an open ring needs those that it had before.
    scenes: list[Sketch] = field(default_factory=list)


class Placing:
    """Scenes go in one at a time, so a life gets the same rings whether it is lived or imported."""

    def __init__(self, rings: Iterable[PlacedRing], chapter_bytes: int) -> None:
        self._rings = sorted(rings, key=lambda ring: (ring.started_at, ring.number))
        self._full_bytes = chapter_bytes * CHAPTER_RATIO
        self.changed: dict[int, PlacedRing] = {}

    def take(self, scenes: Iterable[Sketch], causes: Iterable[RingCause]) -> None:
        arrivals: list[Sketch | RingCause] = [*scenes, *causes]
        for each in sorted(arrivals, key=lambda each: each[:2]):
            self._add_scene(each) if isinstance(each, Sketch) else self._add_cause(each)

    def divide(self, scene: int, cause_seq: int) -> None:
        """For a change of life that this scene tells of: a new ring takes over from the start of its day.

        Only a ring whose scenes were given can be divided, and none is left shorter than a few days.
        """
        found = [(ring, each) for ring in self._rings for each in ring.scenes if each.number == scene]
        if not found:
            return
        [(ring, told)] = found
        kept = next(place for place, each in enumerate(ring.scenes) if each.day >= told.day)
        first, was_closed = ring.scenes[kept], ring.closed
        if first.started_at - ring.scenes[0].started_at < (ONE_UPHEAVAL if ring.reason == "life" else _REACH):
            return
        if was_closed and ring.scenes[-1].ended_at - first.started_at < _REACH:
            return
        new = self._split(ring, kept, first, "life", 1)
        ring.is_divided, new.closed, new.cause_seq = True, was_closed, cause_seq

    def close_history(self) -> None:
        """A ring that was opened among older ones stays open only while its import lasts."""
        for ring in self._rings[:-1]:
            if not ring.closed:
                self._close(ring)

    def _add_scene(self, scene: Sketch) -> None:
        place = bisect_right(self._rings, scene.started_at, key=_start)
        earlier = self._rings[place - 1] if place else None
        later = self._rings[place] if place < len(self._rings) else None
        if earlier and not earlier.closed:
            ring = self._ring_after(earlier, scene)
        elif earlier and scene.started_at <= earlier.ended_at + _REACH:
            ring = earlier
        elif later and later.started_at - _REACH <= scene.started_at:
            ring = later
        else:
            ring = self._open(scene.started_at, "history" if self._rings else "first")
        insort(ring.scenes, scene)
        if not ring.closed:
            ring.started_at, ring.ended_at = min(ring.started_at, scene.started_at), max(ring.ended_at, scene.ended_at)
        self.changed[ring.number] = ring

    def _add_cause(self, cause: RingCause) -> None:
        """Several in a row open one ring."""
        if self._rings and self._rings[-1].scenes:
            newest = self._rings[-1]
            self._close(newest)
            self._open(max(cause.at, newest.ended_at), cause.reason, 1).cause_seq = cause.seq

    def _ring_after(self, ring: PlacedRing, scene: Sketch) -> PlacedRing:
        """The open ring, or the one that takes over from it before this scene."""
        if not ring.scenes or scene < ring.scenes[-1]:
            return ring
        if (silence := scene.started_at - ring.ended_at) >= SILENCE:
            return self._split(ring, len(ring.scenes), scene, "silence", silence / SILENCE)
        if scene.day > ring.scenes[-1].day:
            starts, days = _latest_days(ring.scenes, DAYS_IN_VIEW)
            if shift := lasting_shift(days):
                return self._split(ring, starts[-shift.days_ago], scene, shift.reason, shift.score)
        fullness = max(sum(each.fresh_bytes for each in ring.scenes) / self._full_bytes, len(ring.scenes) / MAX_SCENES)
        return self._split(ring, _end_of_full(ring.scenes, scene), scene, "full", fullness) if fullness >= 1 else ring

    def _split(self, ring: PlacedRing, kept: int, arriving: Sketch, reason: Reason, score: float) -> PlacedRing:
        ring.scenes, moved = ring.scenes[:kept], ring.scenes[kept:]
        ring.ended_at = max(each.ended_at for each in ring.scenes)
        self._close(ring)
        new = self._open((moved or [arriving])[0].started_at, reason, score)
        new.scenes, new.ended_at = moved, max(each.ended_at for each in (*moved, arriving))
        return new

    def _open(self, at: datetime, reason: Reason, score: float = 0) -> PlacedRing:
        number = max((ring.number for ring in self._rings), default=0) + 1
        ring = self.changed[number] = PlacedRing(number, at, at, False, reason, round(100 * score))
        insort(self._rings, ring, key=_start)
        return ring

    def _close(self, ring: PlacedRing) -> None:
        ring.closed = True
        self.changed[ring.number] = ring


def _start(ring: PlacedRing) -> datetime:
    return ring.started_at


def _latest_days(scenes: Sequence[Sketch], most: int) -> tuple[list[int], list[Day]]:
    """The place of each day's first scene, and the day."""
    starts = [place for place, scene in enumerate(scenes) if place == 0 or scene.day > scenes[place - 1].day][-most:]
    groups = (scenes[start:end] for start, end in zip(starts, [*starts[1:], len(scenes)], strict=True))
    return starts, [
        Day(
            frozenset().union(*(scene.term_ids for scene in group)),
            sum(scene.tone_thousandths for scene in group) / 1000 / len(group) ** 0.5,
            any(scene.has_news for scene in group),
        )
        for group in groups
    ]


def _end_of_full(scenes: Sequence[Sketch], arriving: Sketch) -> int:
    starts, days = _latest_days([*scenes, arriving], _MOST_DAYS_GIVEN_UP + LASTING_DAYS[0])
    before = list(accumulate((scene.fresh_bytes for scene in scenes), initial=0))
    allowed = [
        place
        for place, start in enumerate(starts)
        if place >= max(1, len(starts) - _MOST_DAYS_GIVEN_UP) and before[start] >= _LEAST_KEPT * before[-1]
    ]
    return starts[best_boundary(days, allowed[0])] if allowed else len(scenes)
