"""The tables of the forecasts' projector. A forecast is known in them by the seq of the event that made it."""

from datetime import date, datetime

from sqlalchemy import ARRAY, BigInteger, Index, Text
from sqlmodel import Field

from memory_platform.schemas.tables import PendingRow, Row, TimedPendingRow, moment, position, words


class ForecastNumberRow(Row, table=True):
    __tablename__ = "forecast_number"

    forecast: int = position(key=True)
    day: date
    number: int


class ForecastRow(Row, table=True):
    """An erased forecast has only the fields that can't be null."""

    __tablename__ = "forecast"
    __table_args__ = (Index("forecast_pending", "persona", "due_at", postgresql_where="status = 'pending'"),)

    seq: int = position(key=True)
    created_at: datetime = moment()
    due_at: datetime | None = moment()
    verdict_seq: int | None = position()
    suggestion_seq: int | None = position()
    fact_seq: int | None = position()
    probability_millionths: int | None
    corrected_millionths: int | None
    retracted: bool
    id: str = words()
    status: str = words()
    type: str | None = words()
    band: str | None = words()
    text: str | None = words()
    reasoning: str | None = words()
    subject: str | None = words()
    model: str | None = words()
    tags: list[str] = Field(sa_type=ARRAY(Text))
    source_seqs: list[int] = Field(sa_type=ARRAY(BigInteger))
    keywords: list[str] = Field(sa_type=ARRAY(Text))


class FindingRow(Row, table=True):
    """A verdict, or a model's suggestion of one."""

    __tablename__ = "forecast_finding"

    seq: int = position(key=True)
    at: datetime = moment()
    status: str = words()
    text: str | None = words()
    came_true: str | None = words()
    deviation: str | None = words()
    lesson: str | None = words()
    model: str | None = words()
    evidence_seqs: list[int] = Field(sa_type=ARRAY(BigInteger))


class EvidenceRow(Row, table=True):
    __tablename__ = "forecast_evidence"

    forecast: int = position(key=True)
    seq: int = position(key=True)
    fit_hundredths: int
    # One of new, judged and dismissed.
    state: str = words()


class UnsearchedRow(TimedPendingRow, table=True):
    """Forecasts that wait for a search by meaning."""

    __tablename__ = "unsearched"


class UnjudgedRow(PendingRow, table=True):
    """Forecasts that wait for the model's verdict. The generation is the seq of the latest new evidence."""

    __tablename__ = "unjudged"


class UnrecordedRow(PendingRow, table=True):
    """Its subject is a verdict that is to be written back as a fact."""

    __tablename__ = "unrecorded"


class UnproposedRow(TimedPendingRow, table=True):
    """The schedule's next turn. A persona has at most one."""

    __tablename__ = "unproposed"

    every_days: int
    type: str = words()
