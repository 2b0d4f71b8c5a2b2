"""From observations to intervals, findings and verdicts. Bonferroni's correction covers each family of claims."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memory_platform.lab.distributions import share_interval, t_bound, t_tails
from memory_platform.schemas.lab import Estimate, Finding, Verdict

ALPHA = 0.05
# With fewer, a run of like values is too likely by chance, and no finding is made.
FEWEST_OBSERVATIONS = 5

_DIGITS = 4


@dataclass(frozen=True)
class Hypothesis:
    """It is shown if the whole interval is on its side of the bar.

    If not, it is ruled out when no value of the interval is more than `margin` on that side.
    """

    side: Literal["above", "below", "other than"]
    bar: float = 0
    margin: float = 0

    def finding(self, low: float, high: float) -> Finding:
        above, below = (low - self.bar, high - self.bar), (self.bar - high, self.bar - low)
        sides = {"above": [above], "below": [below], "other than": [above, below]}[self.side]
        if any(least > 0 for least, _ in sides):
            return "shown"
        return "ruled out" if all(most <= self.margin for _, most in sides) else "open"


def mean_of(
    name: str, observations: ArrayLike, claim: Hypothesis | None = None, *, family: int = 1, serial: bool = False
) -> Estimate:
    """By Student's t. `serial` observations follow each other in one run, and count for less if they are alike."""
    values = np.asarray(observations, np.float64)
    values = values[~np.isnan(values)]
    count, mean = len(values), float(values.mean()) if len(values) else 0.0
    estimate = Estimate(name, _rounded(mean), None, None, count)
    if claim:
        estimate = replace(estimate, bar=claim.bar, claim=claim.side, finding="open")
    if count < FEWEST_OBSERVATIONS:
        return estimate
    spread = float(values.std(ddof=1)) if np.ptp(values) > 1e-12 else 0.0
    effective = max(2, int(count * (independent_share(values) if serial and spread else 1)))
    error, distance = spread / math.sqrt(effective), mean - (claim.bar if claim else 0)
    reach = error * t_bound(ALPHA / family, effective - 1)
    low, high = _rounded(mean - reach), _rounded(mean + reach)
    estimate = replace(estimate, low=low, high=high, standardised=_rounded(distance / spread) if spread else None)
    if not claim:
        return estimate
    tails = t_tails(distance / error, effective - 1) if error else float(not _rounded(distance))
    return replace(estimate, p=float(f"{min(1, family * tails):.2g}"), finding=claim.finding(low, high))


def mean_over_runs(
    name: str, runs: NDArray[np.float64], claim: Hypothesis | None = None, *, family: int = 1
) -> Estimate:
    """Each row is a run. Its steps share a seed, so it is one observation. Too few runs are read as one series."""
    if len(runs) < FEWEST_OBSERVATIONS:
        return mean_of(name, runs.ravel(), claim, family=family, serial=True)
    return mean_of(name, runs.mean(axis=1), claim, family=family)


def share_of(name: str, outcomes: Sequence[bool]) -> Estimate:
    if not outcomes:
        return Estimate(name, 0, None, None, 0)
    low, high = share_interval(sum(outcomes), len(outcomes), ALPHA)
    return Estimate(name, _rounded(sum(outcomes) / len(outcomes)), _rounded(low), _rounded(high), len(outcomes))


def grouped_share_of(
    name: str, outcomes: NDArray[np.float64], groups: NDArray[np.str_], claim: Hypothesis | None
) -> Estimate:
    """Of outcomes of 0 or 1 that are alike within a group. It is never surer than if they were independent."""
    by_groups, apart = mean_of(name, by_group(outcomes, groups), claim), share_of(name, (outcomes > 0).tolist())
    if by_groups.low is None or by_groups.high is None or apart.low is None or apart.high is None:
        return by_groups
    low, high = max(0, min(by_groups.low, apart.low)), min(1, max(by_groups.high, apart.high))
    return replace(by_groups, low=low, high=high, p=None, finding=claim.finding(low, high) if claim else None)


def by_group(values: NDArray[np.float64], groups: NDArray[np.str_]) -> list[float]:
    """One observation for each group, scaled so that their mean is that of all the values."""
    names = np.unique(groups)
    return [float(values[groups == name].sum()) * len(names) / len(groups) for name in names]


def independent_share(values: NDArray[np.float64]) -> float:
    """What a series is worth beside one of independent values, if each depends on the one before."""
    centred = values - values.mean()
    likeness = max(0, float(centred[1:] @ centred[:-1] / (centred @ centred)))
    return (1 - likeness) / (1 + likeness)


def rank_correlation(xs: ArrayLike, ys: ArrayLike) -> float:
    """Spearman's. What doesn't move at all doesn't move with anything, and gets 0."""
    first, second = (np.sign(np.subtract.outer(each, each)).sum(axis=1) for each in (xs, ys))
    scale = math.sqrt((first @ first) * (second @ second))
    return float(first @ second / scale) if scale else 0.0


def all_of(findings: Iterable[Finding | None]) -> Finding:
    found = set(findings)
    return "ruled out" if "ruled out" in found else "shown" if found == {"shown"} else "open"


def some_of(findings: Iterable[Finding | None], count: int = 1) -> Finding:
    found = list(findings)
    if found.count("shown") >= count:
        return "shown"
    return "ruled out" if len(found) - found.count("ruled out") < count else "open"


def verdict_on(finding: Finding | None) -> Verdict:
    return "passes" if finding == "shown" else "fails" if finding == "ruled out" else "inconclusive"


def reason_from(estimates: Sequence[Estimate]) -> str:
    """For claims that must all hold."""
    finding = all_of(each.finding for each in estimates)
    names = "; ".join(each.name for each in estimates if each.finding == finding)
    return {"shown": "Shown", "ruled out": "Ruled out", "open": "Not settled at this size"}[finding] + f": {names}."


def _rounded(value: float) -> float:
    return round(value, _DIGITS) + 0.0
