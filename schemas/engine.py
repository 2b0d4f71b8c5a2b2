"""The state engine's events, and what callers get back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime

from memory_platform.schemas.events import Body, Part

PointKind = Literal["anchor", "scene", "perception"]
Pace = Literal["conversation", "quiet", "dormant", "stopped"]


class Tuning(Part):
    """The settings that a run goes by. Each state repeats them, so that it can be continued from the state alone."""

    dimensions: int
    seed: int
    tick_s: float
    quiet_tick_s: float
    quiet_minutes: int
    dormant_days: int
    episode_ticks: int
    state_ticks: int


class Point(Part):
    """A well or a perception."""

    kind: PointKind
    # The event whose text stands for it. For a scene, that is its most typical message.
    seq: int
    # The event that it was made from. For a scene, that is its summary.
    source_seq: int
    weight_thousandths: int = 1_000
    # Base64 of a signed byte for each coordinate.
    direction: str


class Clock(Part):
    """The ticks that are due follow from these and the time."""

    heard_at: AwareDatetime
    tick_then: int


class Intake(Part):
    """How much of the log the field has taken in, and the mood in which it did."""

    through_seq: int
    newest_at: AwareDatetime | None
    language: Literal["en", "zh"]
    valence_thousandths: int
    arousal_thousandths: int


class FieldFed(Body):
    """Inputs that reached the field at a tick."""

    TYPE = "engine.fed"
    # What has moved the field stays done.
    FALLS_WITH_SOURCE = False

    tick: int
    clock: Clock
    intake: Intake
    # Oldest first.
    perceptions: tuple[Point, ...]
    # None if they stay as they are.
    wells: tuple[Point, ...] | None


class EpisodeNoted(Body):
    """What the field dwelt on, the longest first. It holds only numbers, so it needs no sources."""

    TYPE = "engine.episode"

    tick: int
    seqs: tuple[int, ...]


class StateSaved(Body):
    """All that a run needs to go on. Its sources are the state before it and the inputs since."""

    TYPE = "engine.saved"
    TEXT_FIELDS = ()

    tick: int
    # Why it doesn't follow from the state before, if it doesn't.
    reset: Literal["start", "erasure", "settings"] | None
    dynamics_version: int
    tuning: Tuning
    clock: Clock
    intake: Intake | None
    wells: tuple[Point, ...]
    perceptions: tuple[Point, ...]
    # Base64 of little-endian 16-bit integers, in 16,384ths.
    particles: str
    fatigue: str
    stir: str
    focus: int
    chain: tuple[int, ...]
    dwelt: dict[int, int]
    noted: tuple[int, ...]
    quiet_ticks: int
    at_rest: bool
    phi_version: int
    net_phi_thousandths: dict[str, int]
    variance_thousandths: int
    feeling: str


class SelfPatched(Body):
    """A span of something that the persona said goes against an anchor. Those two events are its sources."""

    TYPE = "engine.patched"

    statement_seq: int
    start: int
    end: int
    anchor_seq: int


class SelfReviewed(Body):
    """The persona's statements up to here were compared with the anchors up to there."""

    TYPE = "engine.reviewed"

    through_seq: int
    anchors_seq: int
    statements: int


@dataclass(frozen=True)
class SelfPatch:
    seq: int
    statement_seq: int
    said: str
    anchor_seq: int
    holds: str


@dataclass(frozen=True)
class Step:
    """An anchor or a memory that the field passed."""

    seq: int
    kind: Literal["anchor", "message"]
    text: str


@dataclass(frozen=True)
class Episode:
    seq: int
    tick: int
    at: datetime
    dwelt_on: list[Step]


@dataclass(frozen=True)
class EngineState:
    tick: int
    net_phi: float
    feeling: str
    # Oldest first.
    chain: list[Step]
    # The six components of Φ, each net of its surrogates.
    components: dict[str, float]
    phi_version: int
    variance: float
    dimensions: int
    pace: Pace
    at_rest: bool
    patches: list[SelfPatch]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Stretch:
    """The ticks between two logged states, computed again."""

    seq: int
    from_tick: int
    to_tick: int
    # None if it can't be computed again.
    passed: bool | None
    detail: str


@dataclass(frozen=True)
class EngineAudit:
    ok: bool
    stretches: list[Stretch]
