"""Scoring a track record."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from statistics import fmean, stdev
from typing import NamedTuple, get_args

from memory_platform.faculties.forecasts.correction import ENOUGH_OUTCOMES, Record, corrected
from memory_platform.faculties.forecasts.plot import reliability_plot
from memory_platform.faculties.forecasts.wording import WORDINGS
from memory_platform.memory.language import Language
from memory_platform.schemas.forecast_values import band_of
from memory_platform.schemas.forecasts import Band, Calibration, Reliability

OUTCOME_VALUES = {"verified": 1.0, "partial": 0.5, "not_happened": 0.0}

_Z_95 = 1.96


class Scored(NamedTuple):
    probability: float
    outcome: float
    created_at: datetime
    resolved_at: datetime
    type: str = "stated"
    tags: Sequence[str] = ()


def calibrate(
    scored: Sequence[Scored], overdue: Sequence[float] = (), pending: int = 0, language: Language = "en"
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


def corrected_in_turn(scored: Sequence[Scored]) -> Iterable[tuple[Scored, float]]:
    """Each forecast, with its probability as corrected by only the outcomes known before it was made."""
    record, unknown = Record(), deque(sorted(scored, key=lambda each: each.resolved_at))
    for forecast in sorted(scored, key=lambda each: each.created_at):
        while unknown and unknown[0].resolved_at < forecast.created_at:
            record = record.plus(*unknown.popleft()[:2])
        yield forecast, corrected(forecast.probability, record)


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    shift = _Z_95**2 / count
    spread = math.sqrt(shift * share * (1 - share) + shift**2 / 4)
    return max(0.0, (share + shift / 2 - spread) / (1 + shift)), min(1.0, (share + shift / 2 + spread) / (1 + shift))


def _groups(scored: Sequence[Scored], names_of: Callable[[Scored], Sequence[str]]) -> list[Reliability]:
    groups = defaultdict(list)
    for each in scored:
        for name in names_of(each):
            groups[name].append(each)
    return [_reliability(name, groups[name]) for name in sorted(groups)]


def _reliability(name: str, group: Sequence[Scored]) -> Reliability:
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
