"""Views over a whole life, in a bounded size."""

from dataclasses import dataclass
from datetime import datetime

from memory_platform.schemas.identity import CheckedDraft
from memory_platform.schemas.results import Memory


@dataclass(frozen=True)
class Growth:
    """How much one ring holds."""

    ring: int
    started_at: datetime
    ended_at: datetime
    scenes: int
    messages: int


@dataclass(frozen=True)
class SceneSpan:
    number: int
    started_at: datetime
    ended_at: datetime
    messages: int


@dataclass(frozen=True, kw_only=True)
class PlacedMemory(Memory):
    scene: int | None
    # A reply made here, which has an explanation.
    generated: bool


@dataclass(frozen=True)
class Conversation:
    name: str
    messages: int
    ended_at: datetime


@dataclass(frozen=True)
class PlanePoint:
    seq: int
    valence: float
    arousal: float
    at: datetime
    speaker: str | None
    # Its first characters.
    text: str


@dataclass(frozen=True)
class Edge:
    from_seq: int
    to_seq: int
    weight: float


@dataclass(frozen=True)
class Plane:
    # All the appraised memories, of which `points` may be a sample.
    total: int
    points: list[PlanePoint]
    edges: list[Edge]


@dataclass(frozen=True)
class Mean:
    """Of `count` values in a row, the first of them at `at`."""

    at: datetime
    count: int
    valence: float
    arousal: float


@dataclass(frozen=True)
class Course:
    mood: list[Mean]
    # The appraisals of its perceptions. Imported history shows only here, since it doesn't move the mood.
    heard: list[Mean]


@dataclass(frozen=True, kw_only=True)
class FailedCheck(CheckedDraft):
    at: datetime


@dataclass(frozen=True)
class CheckRecord:
    # Of the latest kept replies, oldest first.
    scores: list[float]
    drift_threshold: float
    drift_replies: int
    # Newest first.
    failed: list[FailedCheck]
    # Pass it as `before` for older failures. None if there are none.
    next: int | None
