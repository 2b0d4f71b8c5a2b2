"""Student's and the binomial distribution. SciPy has both, but would make the install a third larger."""

import math
from collections.abc import Callable

_HALVINGS = 80


def t_tails(t: float, freedom: int) -> float:
    """The chance of lying further from 0 than `t`, by the finite series for whole degrees of freedom."""
    angle = math.atan2(abs(t), math.sqrt(freedom))
    is_odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    within = math.sin(angle) * total
    return max(0, 1 - (2 * (angle + within) / math.pi if is_odd else within))


def t_bound(tails: float, freedom: int) -> float:
    return math.tan(math.pi / 2 * _where(lambda share: t_tails(math.tan(math.pi / 2 * share), freedom) < tails))


def at_least(count: int, trials: int, chance: float) -> float:
    """In logarithms, since the number of ways overflows a float from 1,030 trials on."""
    total = 0.0
    for seen in range(count, trials + 1):
        log_ways = math.lgamma(trials + 1) - math.lgamma(seen + 1) - math.lgamma(trials - seen + 1)
        total += math.exp(log_ways + seen * math.log(chance) + (trials - seen) * math.log1p(-chance))
    return min(1, total)


def share_interval(count: int, trials: int, tails: float) -> tuple[float, float]:
    """Clopper and Pearson's, which is exact, and so still holds when nothing or everything was seen."""

    def low(seen: int) -> float:
        return _where(lambda chance: at_least(seen, trials, chance) > tails / 2) if seen else 0

    return low(count), 1 - low(trials - count)


def _where(is_past: Callable[[float], bool]) -> float:
    """The point from 0 to 1 at which it becomes true."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_past(middle) else (middle, high)
    return high
