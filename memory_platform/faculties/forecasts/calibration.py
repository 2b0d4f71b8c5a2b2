"""Calibration: scoring a track record, plotting its reliability as text, and correcting a probability by it.

The correction is a straight line, fitted for the Brier score and doubted by its noise.

The line needs only a few whole-number sums and no logarithm, so a projector gets the same result on any processor.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from statistics import fmean, stdev
from typing import NamedTuple, get_args

from memory_platform.faculties.forecasts.phrases import WORDINGS, ForecastPhrases
from memory_platform.memory.language import Language
from memory_platform.schemas.forecast_values import band_of
from memory_platform.schemas.forecasts import Band, Calibration, Reliability

MILLION = 1_000_000
# From here on, the 95% interval of a share is at most about 17 points to either side.
ENOUGH_OUTCOMES = 30

# How firmly a forecaster is first taken to be right: about 0.1 either way in level, and 0.5 in slope.
_LEVEL_PRIOR = 25
_SLOPE_PRIOR = 1
# Chance alone lets a line of two terms explain about twice the variance of one outcome. It must beat twice that.
_CHANCE_GAIN = 4
_NEAREST_TO_CERTAIN = 0.01


class TrackSums(NamedTuple):
    """Sums in millionths. `lean` is the probability less a half, and `miss` the outcome less the probability."""

    outcomes: int = 0
    lean: int = 0
    miss: int = 0
    lean_squared: int = 0
    lean_by_miss: int = 0
    miss_squared: int = 0

    def plus(self, probability: float, outcome: float, times: int = 1) -> "TrackSums":
        lean, miss = round((probability - 0.5) * MILLION), round((outcome - probability) * MILLION)
        added = (1, lean, miss, lean * lean, lean * miss, miss * miss)
        return TrackSums(*(total + times * each for total, each in zip(self, added, strict=True)))


def corrected(probability: float, record: TrackSums) -> float:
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


_STEPS = 50


def reliability_plot(groups: Sequence[Reliability], wording: ForecastPhrases) -> str:
    """One row for each group. Where a forecaster is calibrated, each bar lies within its dashes."""
    if not groups:
        return ""
    axis = "".join(f"{share:<{_STEPS // 5}.0%}" for share in (0, 0.2, 0.4, 0.6, 0.8, 1))
    return "\n".join([f"{'':9}{axis.rstrip()}", *map(_row, groups), wording.legend])


def _row(group: Reliability) -> str:
    low, high, said, observed = (
        round(share * _STEPS) for share in (group.low, group.high, group.mean_probability, group.observed)
    )
    cells = ["-" if low <= step <= high else " " for step in range(_STEPS + 1)]
    cells[said] = "|"
    cells[observed] = "+" if observed == said else "o"
    return f"{group.name:<8}[{''.join(cells)}] {group.resolved:>6,}"


OUTCOME_VALUES = {"verified": 1.0, "partial": 0.5, "not_happened": 0.0}

_Z_95 = 1.96


class ScoredForecast(NamedTuple):
    probability: float
    outcome: float
    created_at: datetime
    resolved_at: datetime
    type: str = "stated"
    tags: Sequence[str] = ()


def calibrate(
    scored: Sequence[ScoredForecast], overdue: Sequence[float] = (), pending: int = 0, language: Language = "en"
) -> Calibration:
    """`overdue` holds the probabilities of the forecasts that are past their due date and still pending."""
    errors = [(each.probability - each.outcome) ** 2 for each in scored]
    needed, wording = max(0, ENOUGH_OUTCOMES - len(scored)), WORDINGS[language]
    brier = _mean(errors)
    interval = None
    if brier is not None and not needed:
        margin = _Z_95 * stdev(errors) / math.sqrt(len(errors))
        interval = (max(0.0, brier - margin), min(1.0, brier + margin))
    base_rate = _mean([each.outcome for each in scored]) or 0
    tenths = _groups(scored, lambda each: [_tenth(each.probability)])
    bands = _groups(scored, lambda each: [band_of(each.probability)])
    return Calibration(
        resolved=len(scored),
        brier=brier,
        brier_interval=interval,
        base_rate_brier=_mean([(base_rate - each.outcome) ** 2 for each in scored]),
        corrected_brier=_mean([(probability - each.outcome) ** 2 for each, probability in corrected_in_turn(scored)]),
        needed=needed,
        pending=pending,
        overdue=len(overdue),
        overdue_share=len(overdue) / (len(overdue) + len(scored)) if overdue or scored else None,
        brier_if_overdue_failed=_mean([*errors, *(probability**2 for probability in overdue)]),
        by_band=sorted(bands, key=lambda group: get_args(Band).index(group.name)),
        by_type=_groups(scored, lambda each: [each.type]),
        by_tag=_groups(scored, lambda each: each.tags),
        by_probability=tenths,
        summary=(wording.too_early if needed else wording.scored).format(
            resolved=len(scored), needed=needed, brier=brier
        ),
        plot=reliability_plot(tenths, wording),
    )


def corrected_in_turn(scored: Sequence[ScoredForecast]) -> Iterable[tuple[ScoredForecast, float]]:
    """Each forecast, with its probability as corrected by only the outcomes known before it was made."""
    record, unknown = TrackSums(), deque(sorted(scored, key=lambda each: each.resolved_at))
    for forecast in sorted(scored, key=lambda each: each.created_at):
        while unknown and unknown[0].resolved_at < forecast.created_at:
            record = record.plus(*unknown.popleft()[:2])
        yield forecast, corrected(forecast.probability, record)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    shift = _Z_95**2 / count
    spread = math.sqrt(shift * share * (1 - share) + shift**2 / 4)
    return max(0.0, (share + shift / 2 - spread) / (1 + shift)), min(1.0, (share + shift / 2 + spread) / (1 + shift))


def _groups(scored: Sequence[ScoredForecast], names_of: Callable[[ScoredForecast], Sequence[str]]) -> list[Reliability]:
    groups = defaultdict(list)
    for each in scored:
        for name in names_of(each):
            groups[name].append(each)
    return [_reliability(name, groups[name]) for name in sorted(groups)]


def _reliability(name: str, group: Sequence[ScoredForecast]) -> Reliability:
    observed = fmean(each.outcome for each in group)
    return Reliability(
        name,
        len(group),
        fmean((each.probability - each.outcome) ** 2 for each in group),
        fmean(each.probability for each in group),
        observed,
        *wilson_interval(observed, len(group)),
        max(0, ENOUGH_OUTCOMES - len(group)),
    )


def _tenth(probability: float) -> str:
    tenth = min(int(probability * 10), 9)
    return f"{tenth / 10:.1f}-{(tenth + 1) / 10:.1f}"


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
