"""Forecasts, their verdicts and their calibration."""

from fastapi import APIRouter

from memory_platform.schemas.forecasts import Calibration, Forecast, Review
from memory_platform.server.dependencies import (
    PERSONA,
    AddedTo,
    Administered,
    After,
    Form,
    IdempotencyKey,
    Limit,
    Page,
    Readable,
    page_after,
)

router = APIRouter(prefix=PERSONA, tags=["forecasts"])


class NewForecast(Form):
    conclusion: str
    # A number, a percentage, or high, medium or low.
    probability: float | str
    due: str
    type: str = "stated"
    steps: list[str] = []  # noqa: RUF012  (pydantic copies it)
    sources: list[int] = []  # noqa: RUF012
    tags: list[str] = []  # noqa: RUF012
    subject: str | None = None


class Resolution(Form):
    status: str
    happened: str | None = None
    came_true: str | None = None
    deviation: str | None = None
    lesson: str | None = None
    evidence: list[int] = []  # noqa: RUF012
    at: str | None = None
    clear: list[str] = []  # noqa: RUF012


@router.get("/forecasts")
def list_forecasts(
    persona: Readable,
    status: str | None = None,
    type: str | None = None,
    tag: str | None = None,
    overdue: bool = False,
    after: After = 0,
    limit: Limit = 100,
) -> Page[Forecast]:
    forecasts = persona.forecasts.list(status=status, type=type, tag=tag, overdue=overdue)
    return page_after(forecasts, after, limit, lambda forecast: forecast.seq)


@router.post("/forecasts")
def add_forecast(opening: AddedTo, form: NewForecast, key: IdempotencyKey = None) -> Forecast:
    with opening as persona:
        return persona.forecasts.add(**form.model_dump(), idempotency_key=key)


@router.post("/forecasts/{id}/resolve")
def resolve_forecast(persona: Administered, id: str, form: Resolution) -> Forecast:
    """Give a verdict: verified, not_happened, partial or void; `pending` withdraws one. Needs admin."""
    return persona.forecasts.resolve(id, **form.model_dump())


@router.post("/forecasts/{id}/approve")
def approve_verdict(persona: Administered, id: str) -> Forecast:
    """Let the model's verdict stand. Needs admin."""
    return persona.forecasts.approve(id)


@router.post("/forecasts/{id}/dismiss")
def dismiss_verdict(persona: Administered, id: str) -> Forecast:
    """Set the waiting evidence and the model's verdict aside. Needs admin."""
    return persona.forecasts.dismiss(id)


@router.get("/reviews")
def list_reviews(persona: Readable, after: After = 0, limit: Limit = 100) -> Page[Review]:
    """The pending forecasts that have evidence, each with the model's verdict if it gave one."""
    return page_after(persona.forecasts.review(), after, limit, lambda review: review.forecast.seq)


@router.get("/calibration")
def show_calibration(persona: Readable, type: str | None = None, tag: str | None = None) -> Calibration:
    return persona.forecasts.score(type=type, tag=tag)
