"""The tables that the projector of scenes, chapters and rings writes."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Integer
from sqlmodel import Field

from memory_platform.schemas.tables import PendingRow, Row, TimedPendingRow, moment, position, words


def _positions() -> Any:
    return Field(sa_type=ARRAY(BigInteger))


def _numbers() -> Any:
    return Field(sa_type=ARRAY(Integer))


class RingCursorRow(Row, table=True):
    __tablename__ = "ring_cursor"

    latest_message: int = position()
    cut_seq: int = position()
    cut_through: int = position()
    cut_due_at: datetime | None = moment()
    placed_seq: int = position()
    cause_seqs: list[int] = _positions()
    erasure_seq: int = position()


class SceneRow(Row, table=True):
    __tablename__ = "scene"

    number: int = Field(primary_key=True)
    ring: int | None
    started_at: datetime = moment()
    ended_at: datetime = moment()
    messages: int
    room: int
    live: bool
    by_model: bool
    changed_seq: int = position()
    summary_seq: int | None = position()


class SceneMessageRow(Row, table=True):
    __tablename__ = "scene_message"

    seq: int = position(key=True)
    scene: int


class SceneSummaryRow(Row, table=True):
    __tablename__ = "scene_summary"

    seq: int = position(key=True)
    scene: int
    generation: int = position()
    retracted_seq: int | None = position()
    started_at: datetime = moment()
    ended_at: datetime = moment()
    day: date
    fresh_bytes: int
    tone_thousandths: int
    kept_thousandths: int
    unsupported: int
    has_news: bool
    is_written: bool
    model: str | None = words()
    conversation: str | None = words()
    text: str = words()
    term_ids: list[int] = _numbers()
    message_seqs: list[int] = _positions()


class RingRow(Row, table=True):
    __tablename__ = "ring"

    number: int = Field(primary_key=True)
    era: int | None
    started_at: datetime = moment()
    ended_at: datetime = moment()
    closed: bool
    score_hundredths: int
    cause_seq: int | None = position()
    changed_seq: int = position()
    reason: str = words()


class RingLineRow(Row, table=True):
    __tablename__ = "ring_line"

    ring: int = Field(primary_key=True)
    seq: int = position(key=True)
    generation: int = position()
    retracted_seq: int | None = position()
    started_at: datetime = moment()
    ended_at: datetime = moment()
    first_day: date
    last_day: date
    kept_thousandths: int
    unsupported: int
    is_final: bool
    language: str = words()
    stage: str = words()
    motto: str = words()
    text: str = words()
    scenes: list[int] = _numbers()


class ChapterRow(Row, table=True):
    __tablename__ = "chapter"

    ring: int = Field(primary_key=True)
    seq: int = position()
    generation: int = position()
    retracted_seq: int | None = position()
    edition: int
    kept_thousandths: int
    unsupported: int


class ChapterLineRow(Row, table=True):
    __tablename__ = "chapter_line"

    ring: int = Field(primary_key=True)
    line: int = Field(primary_key=True)
    parent: int | None
    text: str = words()
    scenes: list[int] = _numbers()
    message_seqs: list[int] = _positions()


class UncutRow(TimedPendingRow, table=True):
    __tablename__ = "uncut"


class UnsummarisedRow(PendingRow, table=True):
    __tablename__ = "unsummarised"


class UnwrittenRow(TimedPendingRow, table=True):
    __tablename__ = "unwritten"


class UnplacedRow(PendingRow, table=True):
    __tablename__ = "unplaced"


class UndescribedRow(PendingRow, table=True):
    __tablename__ = "undescribed"
