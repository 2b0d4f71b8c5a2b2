"""The reliability plot, as text."""

from collections.abc import Sequence

from memory_platform.faculties.forecasts.wording import Wording
from memory_platform.schemas.forecasts import Reliability

_STEPS = 50


def reliability_plot(groups: Sequence[Reliability], wording: Wording) -> str:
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
