"""The lab's results. They hold numbers and the lab's own words, and nothing that a persona heard or said."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

EXPERIMENTS = ("card", "bandwidth", "dynamics", "persona", "long run", "engine", "budget", "recall")

Verdict = Literal["passes", "fails", "inconclusive"]
Finding = Literal["shown", "ruled out", "open"]


@dataclass(frozen=True)
class Estimate:
    """An effect, and its interval. The intervals of one family hold together with a confidence of 95%."""

    name: str
    effect: float
    # None with too few observations.
    low: float | None
    high: float | None
    observations: int
    # In standard deviations of the observations. None if they don't vary.
    standardised: float | None = None
    # What the claim is about. None for a figure that is only reported.
    bar: float | None = None
    claim: Literal["above", "below", "other than"] | None = None
    # Against the bar, and corrected for the family.
    p: float | None = None
    finding: Finding | None = None


@dataclass(frozen=True)
class Plot:
    title: str
    kind: Literal["lines", "bars"]
    x_label: str
    xs: list[str]
    # None where there is nothing to measure.
    series: dict[str, list[float | None]]


@dataclass(frozen=True)
class Experiment:
    name: str
    verdict: Verdict
    reason: str
    control: str
    size: str
    estimates: list[Estimate] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class JudgeCheck:
    # None if it was asked too little to tell.
    fit: bool | None
    scores_used: bool
    reason: str
    estimates: list[Estimate]


@dataclass(frozen=True)
class LabReport:
    experiments: list[Experiment]
    # None unless the card experiment ran.
    judge: JudgeCheck | None
    recommendations: list[str]
    finished_at: datetime
    # None for the sample persona.
    persona: str | None
    language: str
    quick: bool
    seed: int
    model_calls: int
    # By the part that each played.
    models: dict[str, str]
    settings: dict[str, Any]
    # Compare only figures of the same versions.
    versions: dict[str, str]
    html_path: str
    json_path: str
