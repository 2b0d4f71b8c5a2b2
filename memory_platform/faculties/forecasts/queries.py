"""Reading forecasts, and the evidence that waits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from memory_platform.faculties.forecasts.calibration import MILLION, OUTCOME_VALUES, ScoredForecast, calibrate
from memory_platform.faculties.forecasts.evidence import keywords, report_in
from memory_platform.faculties.forecasts.queue import MOST_NEW_EVIDENCE
from memory_platform.log import read
from memory_platform.log.left_alone import left_alone
from memory_platform.log.retraction import retracted_among
from memory_platform.memory.language import language_for
from memory_platform.schemas.forecasts import Calibration, Evidence, Forecast, Review, Verdict
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import in_zone
from memory_platform.services.database import Connection

_FINDING = "v.seq, v.status, v.at, v.text, v.came_true, v.deviation, v.lesson, v.evidence_seqs, v.model"
_FINDING_AT = "LATERAL (SELECT * FROM projection.forecast_finding WHERE (persona, seq) = (f.persona, {}) OFFSET 0) v"
_FORECASTS = f"""
    SELECT
        f.id, f.seq, f.status, f.created_at, f.type, f.text, coalesce(string_to_array(f.reasoning, E'\\n'), '{{}}'),
        f.band, f.probability_millionths / {MILLION}::float8, f.corrected_millionths / {MILLION}::float8, f.due_at,
        f.status = 'pending' AND f.due_at < now(), f.subject, f.tags, f.source_seqs, f.model, f.fact_seq, {_FINDING}
    FROM projection.forecast f LEFT JOIN {_FINDING_AT.format("f.verdict_seq")} ON true
    WHERE f.persona = %(persona)s
"""
_CONDITIONS = {
    "id": "f.id = %(id)s",
    "seqs": "f.seq = ANY(%(seqs)s::bigint[])",
    "status": "f.status = %(status)s",
    "type": "f.type = %(type)s",
    "tag": "%(tag)s = ANY(f.tags)",
}
_FORECAST_COLUMNS = 17
_LANGUAGE_SAMPLES = 5


@dataclass(frozen=True)
class ForecastFilter:
    id: str | None = None
    seqs: list[int] | None = None
    status: str | None = None
    type: str | None = None
    tag: str | None = None
    # Only so many, the earliest due first. Otherwise all, in the order of their creation.
    first_due: int | None = None


def read_forecasts(connection: Connection, persona: UUID, settings: Settings, wanted: ForecastFilter) -> list[Forecast]:
    values = vars(wanted) | {"persona": persona}
    where = "".join(f" AND {condition}" for name, condition in _CONDITIONS.items() if values[name] is not None)
    order = "f.created_at" if wanted.first_due is None else "f.due_at"
    forecasts = []
    for row in connection.execute(f"{_FORECASTS}{where} ORDER BY {order}, f.seq LIMIT %(first_due)s", values):
        columns = _localised(row, settings)
        verdict = columns[_FORECAST_COLUMNS:]
        columns[_FORECAST_COLUMNS:] = [Verdict(*verdict) if verdict[0] else None]
        forecasts.append(Forecast(*columns))
    return forecasts


def read_calibration(connection: Connection, persona: UUID, settings: Settings, wanted: ForecastFilter) -> Calibration:
    return calibration_of(read_forecasts(connection, persona, settings, wanted), settings)


def calibration_of(forecasts: Sequence[Forecast], settings: Settings) -> Calibration:
    scored = [
        ScoredForecast(each.probability or 0, outcome, each.created_at, each.verdict.at, each.type or "", each.tags)
        for each in forecasts
        if each.verdict and (outcome := OUTCOME_VALUES.get(each.status)) is not None
    ]
    return calibrate(
        scored,
        overdue=[each.probability or 0 for each in forecasts if each.overdue],
        pending=sum(each.status == "pending" for each in forecasts),
        language=language_for(settings, " ".join(each.conclusion or "" for each in forecasts[-_LANGUAGE_SAMPLES:])),
    )


def waiting_evidence(
    connection: Connection, persona: UUID, forecasts: Collection[int], states: Collection[str] = ("new", "judged")
) -> dict[int, list[int]]:
    """By forecast, oldest first."""
    rows = connection.execute(
        """
        SELECT forecast, array_agg(seq ORDER BY seq) FROM projection.forecast_evidence
        WHERE persona = %s AND forecast = ANY(%s::bigint[]) AND state = ANY(%s) GROUP BY forecast
        """,
        [persona, list(forecasts), list(states)],
    )
    return dict(rows.fetchall())


def read_evidence(connection: Connection, persona: UUID, forecast: Forecast, seqs: Collection[int]) -> list[Evidence]:
    """From the log, so whatever has fallen meanwhile is left out."""
    standing = set(seqs).difference(retracted_among(connection, persona, seqs), left_alone(connection, persona))
    reports = filter(None, map(report_in, sorted(read.by_seq(connection, persona, standing).values())))
    return [report.as_evidence(keywords(forecast.conclusion or "", forecast.subject)) for report in reports]


def read_reviews(connection: Connection, persona: UUID, settings: Settings, id: str | None = None) -> list[Review]:
    pending = read_forecasts(connection, persona, settings, ForecastFilter(id=id, status="pending"))
    waiting = waiting_evidence(connection, persona, [each.seq for each in pending])
    rows = connection.execute(
        f"SELECT f.seq, {_FINDING} FROM projection.forecast f, {_FINDING_AT.format('f.suggestion_seq')} "
        "WHERE f.persona = %s AND f.status = 'pending'",
        [persona],
    )
    suggestions = {row[0]: Verdict(*_localised(row[1:], settings)) for row in rows}
    reviews = []
    for forecast in pending:
        suggestion = suggestions.get(forecast.seq)
        seqs = {
            *waiting.get(forecast.seq, [])[-2 * MOST_NEW_EVIDENCE :],
            *(suggestion.evidence_seqs if suggestion else ()),
        }
        if seqs and (evidence := read_evidence(connection, persona, forecast, seqs)):
            reviews.append(Review(forecast, evidence, suggestion))
    return reviews


def _localised(row: tuple[Any, ...], settings: Settings) -> list[Any]:
    zone = settings.zone
    return [in_zone(each.astimezone(zone), zone) if isinstance(each, datetime) else each for each in row]
