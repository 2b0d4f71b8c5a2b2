"""The tables that the projector of scenes, chapters and rings writes."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Index, Integer
from sqlmodel import Field

from memory_platform.schemas.tables import PendingRow, Row, TimedPendingRow, moment, often_updated, position, words


def _positions() -> Any:
    return Field(sa_type=ARRAY(BigInteger))


def _numbers() -> Any:
    return Field(sa_type=ARRAY(Integer))


class RingCursorRow(Row, table=True):
    """How far messages have been cut into scenes, and scenes placed in rings."""

    __tablename__ = "ring_cursor"
    __table_args__ = often_updated()

    latest_message: int = position()
    cut_seq: int = position()
    cut_through: int = position()
    cut_due_at: datetime | None = moment()
    placed_seq: int = position()
    # The axioms, anchors and requests that may yet open a ring.
    cause_seqs: list[int] = _positions()
    erasure_seq: int = position()


class SceneRow(Row, table=True):
    __tablename__ = "scene"
    __table_args__ = (
        Index("scene_by_ring", "persona", "ring", "started_at"),
        Index("scene_by_end", "persona", "ended_at"),
    )

    number: int = Field(primary_key=True)
    ring: int | None
    started_at: datetime = moment()
    ended_at: datetime = moment()
    messages: int
    # What an admin last asked of its summary: so many times the usual length, and whether from the model.
    room: int
    by_model: bool
    live: bool
    # A summary of an earlier generation than this is out of date.
    changed_seq: int = position()
    summary_seq: int | None = position()


class SceneMessageRow(Row, table=True):
    __tablename__ = "scene_message"
    __table_args__ = (Index("scene_message_by_scene", "scene", "persona"),)

    seq: int = position(key=True)
    scene: int


class SceneSummaryRow(Row, table=True):
    """Every edition, since recall can ask what was known earlier."""

    __tablename__ = "scene_summary"
    __table_args__ = (Index("scene_summary_by_scene", "scene", "persona", "seq"),)

    seq: int = position(key=True)
    scene: int
    generation: int = position()
    retracted_seq: int | None = position()
    started_at: datetime = moment()
    ended_at: datetime = moment()
    # In the speaker's own calendar.
    day: date
    source_bytes: int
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
    # Those that its lines stand for.
    message_seqs: list[int] = _positions()


class RingRow(Row, table=True):
    __tablename__ = "ring"

    number: int = Field(primary_key=True)
    era: int | None
    # The time that it claims scenes from. The page shows the dates of its line.
    started_at: datetime = moment()
    ended_at: datetime = moment()
    closed: bool
    score_hundredths: int
    cause_seq: int | None = position()
    changed_seq: int = position()
    # When it closed, or last gave scenes to a new ring.
    shaped_seq: int = position()
    # These editions of its chapter and line were found to hold up to this generation.
    checked_generation: int | None = position()
    checked_chapter: int | None = position()
    checked_line: int | None = position()
    reason: str = words()


class RingLineRow(Row, table=True):
    """Every edition, since the page can be read as it was known earlier."""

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
    is_settled: bool
    model: str | None = words()
    language: str = words()
    stage: str = words()
    motto: str = words()
    text: str = words()
    scenes: list[int] = _numbers()
    message_seqs: list[int] = _positions()


class RingWritingRow(Row, table=True):
    """Each time that the model wrote a ring. The log has the words."""

    __tablename__ = "ring_writing"

    ring: int = Field(primary_key=True)
    seq: int = position(key=True)
    generation: int = position()
    retracted_seq: int | None = position()
    recorded_at: datetime = moment()


class EraLineRow(Row, table=True):
    """It is shown whenever the page folds just these rings."""

    __tablename__ = "era_line"

    first_ring: int = Field(primary_key=True)
    seq: int = position(key=True)
    retracted_seq: int | None = position()
    rings: list[int] = _numbers()
    text: str = words()


class MessageMarkRow(Row, table=True):
    """What a fact or a written summary, at `seq`, says of a message."""

    __tablename__ = "message_mark"

    seq: int = position(key=True)
    message_seq: int = position(key=True)
    by_fact: bool
    is_private: bool
    is_change: bool
    # A change that has yet to be considered for opening a ring.
    waits: bool


class ChapterRow(Row, table=True):
    """The latest edition only; the log has the others."""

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
    """At most one row: its subject is the event that cut scenes last, so that only one answer can follow it."""

    __tablename__ = "uncut"


class UnsummarisedRow(PendingRow, table=True):
    """Scenes, by number, that wait for an extract."""

    __tablename__ = "unsummarised"


class UnwrittenRow(TimedPendingRow, table=True):
    """Scenes, by number, that wait for the model."""

    __tablename__ = "unwritten"


class UnplacedRow(PendingRow, table=True):
    """At most one row: its subject is the event that placed scenes last."""

    __tablename__ = "unplaced"


class UndescribedRow(PendingRow, table=True):
    """Rings, by number, whose chapter or line is out of date."""

    __tablename__ = "undescribed"


class UnwrittenRingRow(TimedPendingRow, table=True):
    """Rings, by number, whose topics and line wait for the model."""

    __tablename__ = "unwritten_ring"


class UnwrittenEraRow(PendingRow, table=True):
    """Eras, by the number of their first ring, that wait for the model."""

    __tablename__ = "unwritten_era"
