"""Simulated forecasters, whose faults are known."""

import math
import random
from datetime import UTC, datetime, timedelta

from memory_platform.faculties.forecasts.calibration import ScoredForecast

_START = datetime(2020, 1, 1, tzinfo=UTC)
_HORIZON = timedelta(days=7)


def simulated_record(count: int, seed: int, *, sharpness: float = 1, bias: float = 0) -> list[ScoredForecast]:
    """One forecast a day, each settled a week later. It states the true log-odds times `sharpness`, plus `bias`."""
    chance, record = random.Random(seed), []
    for day in range(count):
        log_odds, created_at = chance.gauss(0, 1), _START + timedelta(days=day)
        outcome = float(chance.random() < _probability(log_odds))
        record.append(
            ScoredForecast(_probability(sharpness * log_odds + bias), outcome, created_at, created_at + _HORIZON)
        )
    return record


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
