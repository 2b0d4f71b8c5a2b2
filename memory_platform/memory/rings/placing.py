"""Which ring each scene belongs to, and when a new ring opens. It reads no clock and no table."""

from bisect import bisect_right, insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from memory_platform.memory.rings import shifts
from memory_platform.memory.rings.chapters import CHAPTER_RATIO
from memory_platform.schemas.rings import Reason

MAX_SCENES = 1_000
SILENCE = timedelta(days=90)
# History this near to a ring counts as inside it.
_REACH = timedelta(days=3)
# A full chapter is cut where the topic changes most, but keeps at least this share, and gives up at most so many days.
_LEAST_KEPT = 0.6
_MOST_DAYS_GIVEN_UP = 30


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


class Cause(NamedTuple):
    at: datetime
    seq: int
    reason: Reason


@dataclass
class Stage:
    number: int
    started_at: datetime
    ended_at: datetime
    closed: bool
    reason: Reason
    score_hundredths: int = 0
    cause_seq: int | None = None
    # In order of time. Only an open ring needs those that it had before.
    scenes: list[Sketch] = field(default_factory=list)


class Placing:
    """Scenes go in one at a time, so a life gets the same rings whether it is lived or imported."""

    def __init__(self, rings: Iterable[Stage], chapter_bytes: int) -> None:
        self._rings = sorted(rings, key=lambda ring: (ring.started_at, ring.number))
        self._full_bytes = chapter_bytes * CHAPTER_RATIO
        self.changed: dict[int, Stage] = {}

    def take(self, scenes: Iterable[Sketch], causes: Iterable[Cause]) -> None:
        arrivals: list[Sketch | Cause] = [*scenes, *causes]
        for each in sorted(arrivals, key=lambda each: each[:2]):
            self._add_scene(each) if isinstance(each, Sketch) else self._add_cause(each)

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

    def _add_cause(self, cause: Cause) -> None:
        """Several in a row open one ring."""
        if self._rings and (newest := self._rings[-1]).scenes:
            self._close(newest)
            self._open(max(cause.at, newest.ended_at), cause.reason, 1).cause_seq = cause.seq

    def _ring_after(self, ring: Stage, scene: Sketch) -> Stage:
        """The open ring, or the one that takes over from it before this scene."""
        if not ring.scenes or scene < ring.scenes[-1]:
            return ring
        if (silence := scene.started_at - ring.ended_at) >= SILENCE:
            return self._split(ring, len(ring.scenes), scene, "silence", silence / SILENCE)
        if scene.day > ring.scenes[-1].day:
            starts, days = _latest_days(ring.scenes, shifts.DAYS_IN_VIEW)
            if shift := shifts.lasting_shift(days):
                return self._split(ring, starts[-shift.days_ago], scene, shift.reason, shift.score)
        fullness = max(sum(each.fresh_bytes for each in ring.scenes) / self._full_bytes, len(ring.scenes) / MAX_SCENES)
        return self._split(ring, _end_of_full(ring.scenes, scene), scene, "full", fullness) if fullness >= 1 else ring

    def _split(self, ring: Stage, kept: int, arriving: Sketch, reason: Reason, score: float) -> Stage:
        ring.scenes, moved = ring.scenes[:kept], ring.scenes[kept:]
        ring.ended_at = max(each.ended_at for each in ring.scenes)
        self._close(ring)
        new = self._open((moved or [arriving])[0].started_at, reason, score)
        new.scenes, new.ended_at = moved, max(each.ended_at for each in (*moved, arriving))
        return new

    def _open(self, at: datetime, reason: Reason, score: float = 0) -> Stage:
        number = max((ring.number for ring in self._rings), default=0) + 1
        ring = self.changed[number] = Stage(number, at, at, False, reason, round(100 * score))
        insort(self._rings, ring, key=_start)
        return ring

    def _close(self, ring: Stage) -> None:
        ring.closed = True
        self.changed[ring.number] = ring


def _start(ring: Stage) -> datetime:
    return ring.started_at


def _latest_days(scenes: Sequence[Sketch], most: int) -> tuple[list[int], list[shifts.Day]]:
    """The place of each day's first scene, and the day."""
    starts = [place for place, scene in enumerate(scenes) if place == 0 or scene.day > scenes[place - 1].day][-most:]
    groups = (scenes[start:end] for start, end in zip(starts, [*starts[1:], len(scenes)], strict=True))
    return starts, [
        shifts.Day(
            frozenset().union(*(scene.term_ids for scene in group)),
            sum(scene.tone_thousandths for scene in group) / 1000 / len(group) ** 0.5,
            any(scene.has_news for scene in group),
        )
        for group in groups
    ]


def _end_of_full(scenes: Sequence[Sketch], arriving: Sketch) -> int:
    starts, days = _latest_days([*scenes, arriving], _MOST_DAYS_GIVEN_UP + shifts.LASTING_DAYS[0])
    before = list(accumulate((scene.fresh_bytes for scene in scenes), initial=0))
    allowed = [
        place
        for place, start in enumerate(starts)
        if place >= max(1, len(starts) - _MOST_DAYS_GIVEN_UP) and before[start] >= _LEAST_KEPT * before[-1]
    ]
    return starts[shifts.best_boundary(days, allowed[0])] if allowed else len(scenes)
