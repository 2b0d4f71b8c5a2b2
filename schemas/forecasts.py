"""Forecasts: their events, and what callers get back."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from memory_platform.schemas.events import Body

ForecastType = Literal["stated", "causal", "conditional"]
Band = Literal["high", "medium", "low"]
Outcome = Literal["verified", "not_happened", "partial"]
Status = Literal["pending", "verified", "not_happened", "partial", "void"]


class ForecastNumbered(Body):
    """The forecast in the next event takes this day's next number. It has no source, so ids outlive an erasure."""

    TYPE = "forecast.numbered"
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    day: date


class ForecastMade(Body):
    """Its text is the conclusion."""

    TYPE = "forecast.made"
    TEXT_FIELDS = ("text", "reasoning")

    type: ForecastType
    text: str
    # One step on each line.
    reasoning: str = ""
    probability: float
    created_at: AwareDatetime
    due_at: AwareDatetime
    subject: str | None = None
    tags: tuple[str, ...] = ()
    source_seqs: tuple[int, ...] = ()
    model: str | None = None
    prompt_version: int | None = None


class ProposalAttempted(Body):
    """The schedule has had its turn. If a forecast came of it, that follows."""

    TYPE = "forecast.attempted"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    type: ForecastType
    result: Literal["made", "unclear", "refused"]


class EvidenceSearched(Body):
    """Memory was searched by meaning for news of a forecast."""

    TYPE = "forecast.searched"
    CAN_BE_CHOSEN = False

    forecast_seq: int
    # Of the search that was due; None for one that an admin asked for.
    generation: int | None
    evidence_seqs: tuple[int, ...]


class Finding(Body):
    """Its sources are the forecast and then the evidence. Its text says what really happened."""

    forecast_seq: int
    at: AwareDatetime
    text: str | None = None
    # Of a partial outcome, the part that did.
    came_true: str | None = None
    deviation: str | None = None
    lesson: str | None = None
    evidence_seqs: tuple[int, ...] = ()
    model: str | None = None
    prompt_version: int | None = None


class EvidenceJudged(Finding):
    """A model's opinion, which settles nothing by itself. The envelope's `saw` lists all that it was shown."""

    TYPE = "forecast.judged"
    TEXT_FIELDS = ("text", "deviation", "lesson")

    # None if it was unsure.
    status: Outcome | None


class ForecastResolved(Finding):
    """It counts only while the forecast is pending, so a correction first retracts the verdict before it."""

    TYPE = "forecast.resolved"
    TEXT_FIELDS = ("text", "deviation", "lesson")

    status: Outcome | Literal["void"]
    # False if it only corrects a verdict whose fact has been forgotten.
    leaves_fact: bool = Field(default=True, exclude_if=lambda value: value)


class VerdictAnnotated(Body):
    """Adds to a verdict's notes. The verdict stands, and so do its fact and whatever rests on that."""

    TYPE = "forecast.annotated"

    verdict_seq: int
    # None leaves a note as it is, and an empty one takes it away.
    text: str | None = None
    deviation: str | None = None
    lesson: str | None = None


class EvidenceDismissed(Body):
    """An admin found that this evidence, and any opinion of it, settles nothing."""

    TYPE = "forecast.dismissed"

    forecast_seq: int
    evidence_seqs: tuple[int, ...]


@dataclass(frozen=True)
class Tracked:
    """One row of a track record. Its verdict doesn't know the forecast's seq yet."""

    key: str
    forecast: ForecastMade
    verdict: ForecastResolved | None


@dataclass(frozen=True)
class Verdict:
    seq: int
    status: Status
    at: datetime
    happened: str | None
    came_true: str | None
    deviation: str | None
    lesson: str | None
    evidence_seqs: list[int]
    # None if an admin or app judged.
    model: str | None


@dataclass(frozen=True)
class Forecast:
    """It is void once a source is retracted or erased. An erasure also takes its words and figures."""

    id: str
    seq: int
    status: Status
    created_at: datetime
    type: ForecastType | None
    conclusion: str | None
    steps: list[str]
    confidence: Band | None
    probability: float | None
    # What the track record made of the probability when the forecast was logged.
    corrected_probability: float | None
    due_at: datetime | None
    overdue: bool
    subject: str | None
    tags: list[str]
    source_seqs: list[int]
    model: str | None
    # The fact that its outcome was written back as.
    fact_id: int | None
    verdict: Verdict | None


@dataclass(frozen=True)
class Proposed:
    forecast: Forecast | None
    # The conclusion; or that it doesn't know, or why the model's proposal was refused.
    text: str


@dataclass(frozen=True)
class Evidence:
    seq: int
    at: datetime
    # The passage that bears on the forecast, after its speaker's name.
    text: str


@dataclass(frozen=True)
class Review:
    """A pending forecast that waits for an admin."""

    forecast: Forecast
    evidence: list[Evidence]
    # The model's verdict, if it has one.
    suggestion: Verdict | None


@dataclass(frozen=True)
class Checked:
    resolved: list[Forecast]
    waiting: list[Review]


@dataclass(frozen=True)
class ForecastsImported:
    added: int
    duplicates: int
    # Outcomes that were logged, also of forecasts that an earlier import added.
    resolved: int
    notes: list[str]


@dataclass(frozen=True)
class Reliability:
    """How often the forecasts of one group came true. A partial outcome counts as half."""

    name: str
    resolved: int
    brier: float
    mean_probability: float
    observed: float
    # The 95% interval of `observed`.
    low: float
    high: float
    needed: int


@dataclass(frozen=True)
class Calibration:
    resolved: int
    brier: float | None
    # Its 95% interval, once there are enough outcomes.
    brier_interval: tuple[float, float] | None
    # The score of always giving the share that came true.
    base_rate_brier: float | None
    # The score if each forecast had been corrected by the outcomes known before it.
    corrected_brier: float | None
    # How many more outcomes it takes before the figures mean something.
    needed: int
    pending: int
    overdue: int
    # Of the resolved and overdue forecasts together.
    overdue_share: float | None
    brier_if_overdue_failed: float | None
    by_band: list[Reliability]
    by_type: list[Reliability]
    by_tag: list[Reliability]
    by_probability: list[Reliability]
    summary: str
    plot: str
