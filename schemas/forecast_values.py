"""Reading the probabilities, statuses and words of forecasts, however they are written."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import cast, get_args

from memory_platform.errors import InvalidInputError
from memory_platform.schemas.forecasts import Band, ForecastMade, ForecastType, Status
from memory_platform.schemas.limits import MAX_FORECAST_BYTES, MAX_FORECAST_LINKS
from memory_platform.schemas.values import checked_label, checked_text

_NUMBER = re.compile(r"\+?((?:\d{1,9}[.,]?\d{0,30}|[.,]\d{1,30})(?:e[+-]?\d{1,2})?) ?(%|percent|per cent)?")
_BAND_PROBABILITIES = {
    word: probability
    for probability, spellings in ((0.8, "high 高"), (0.55, "medium med mid 中 中等"), (0.25, "low 低"))
    for word in spellings.split()
}
_STATUS_SPELLINGS: dict[Status, str] = {
    "pending": "pending open unresolved tbd 待验证 待定 未验证",
    "verified": "verified happened true yes y 1 1.0 1,0 已验证 应验 已应验 发生 已发生 是",
    "not_happened": "nothappened didnothappen failed false no n 0 0.0 0,0 未发生 没发生 未应验 落空 否",
    "partial": "partial partly partially 0.5 0,5 部分 部分应验 部分验证 部分发生",
    "void": "void voided cancelled canceled annulled 作废 已作废 无效",
}
_STATUSES = {word: status for status, spellings in _STATUS_SPELLINGS.items() for word in spellings.split()}
# A date with no zone may be a day ahead of the persona's.
_CLOCK_SLACK = timedelta(days=1)


def band_of(probability: float) -> Band:
    return "high" if probability >= 0.7 else "medium" if probability >= 0.4 else "low"


def bare_number(value: object) -> float | None:
    """None unless it is a number with no percent sign."""
    found = _NUMBER.fullmatch(_plain(value))
    return float(found[1].replace(",", ".")) if found and not found[2] else None


def checked_probability(value: object) -> float:
    text = _plain(value)
    if found := _NUMBER.fullmatch(text):
        if (probability := Decimal(found[1].replace(",", ".")) / (100 if found[2] else 1)) <= 1:
            return round(float(probability), 6)
    elif text in _BAND_PROBABILITIES:
        return _BAND_PROBABILITIES[text]
    raise InvalidInputError(
        f"Cannot read the probability {str(value)[:40]!r}. Give one from 0 to 1, such as 0.7 or 70%, "
        "or high, medium or low."
    )


def checked_status(value: object) -> Status:
    if status := _STATUSES.get(re.sub(r"[ _]|(?<=[a-z])-", "", _plain(value))):
        return status
    raise InvalidInputError(f"Unknown status {str(value)[:40]!r}. Give one of: {', '.join(_STATUS_SPELLINGS)}.")


def checked_type(value: object) -> ForecastType:
    if _plain(value) not in get_args(ForecastType):
        raise InvalidInputError(f"Unknown type {str(value)[:40]!r}. Give one of: {', '.join(get_args(ForecastType))}.")
    return cast(ForecastType, _plain(value))


def checked_note(value: object, what: str) -> str | None:
    """On one line. A blank counts as not given."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    return " ".join(checked_text(value, what, MAX_FORECAST_BYTES).split())


def checked_tags(tags: Iterable[str]) -> tuple[str, ...]:
    labels = (checked_label(tag, "tag") for tag in ([tags] if isinstance(tags, str) else tags))
    return tuple(sorted({label.lower() for label in labels if label}))


def checked_forecast(forecast: ForecastMade, now: datetime) -> ForecastMade:
    if max(len(forecast.tags), len(forecast.source_seqs)) > MAX_FORECAST_LINKS:
        raise InvalidInputError(f"Give at most {MAX_FORECAST_LINKS} tags and {MAX_FORECAST_LINKS} sources.")
    if forecast.type == "conditional" and len(forecast.source_seqs) not in (2, 3):
        raise InvalidInputError("A conditional forecast combines two or three conditions. Give the source of each.")
    if forecast.type == "causal" and not forecast.source_seqs:
        raise InvalidInputError("A causal forecast needs the sources of its chain. Give at least one.")
    if forecast.created_at > now + _CLOCK_SLACK:
        raise InvalidInputError(
            f"The forecast's creation, {forecast.created_at:%Y-%m-%d}, is in the future. Give the day it was made."
        )
    if forecast.due_at < forecast.created_at:
        raise InvalidInputError(
            f"The forecast is due on {forecast.due_at:%Y-%m-%d}, before it was made on {forecast.created_at:%Y-%m-%d}. "
            "Give a later due date, or the earlier day on which it was created."
        )
    return forecast


def _plain(value: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(value)[:200]).lower().split())
