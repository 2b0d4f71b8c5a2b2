"""The tables of anchors, of checks, and of what a persona has said of itself."""

from datetime import datetime

from sqlalchemy import ARRAY, BigInteger, Text
from sqlmodel import Field

from memory_platform.schemas.tables import PendingRow, Row, TimedPendingRow, moment, position, words


class AnchorRow(Row, table=True):
    __tablename__ = "anchor"

    seq: int = position(key=True)
    verified_at: datetime | None = moment()
    # How sure the reading was, and what the replies since have made of that.
    read_thousandths: int
    confidence_thousandths: int
    drift_thousandths: int
    upheld: int
    broken: int
    type: str = words()
    origin: str = words()
    content: str = words()


class IdentityCheckRow(Row, table=True):
    __tablename__ = "identity_check"

    subject_seq: int = position(key=True)
    seq: int = position()
    message_seq: int = position()
    at: datetime = moment()
    draft: int
    score_thousandths: int
    is_reply: bool
    kept: bool
    retracted: bool
    reinforced: bool
    complete: bool
    level: str = words()
    faults: list[str] = Field(sa_type=ARRAY(Text))
    upheld: list[int] = Field(sa_type=ARRAY(BigInteger))
    broken: list[int] = Field(sa_type=ARRAY(BigInteger))


class SelfStatementRow(Row, table=True):
    """A sentence of a reply in which the persona spoke of itself."""

    __tablename__ = "self_statement"

    subject_seq: int = position(key=True)
    span_start: int = Field(primary_key=True)
    span_end: int
    question_seq: int | None = position()
    terms: list[str] = Field(sa_type=ARRAY(Text))
    text: str = words()


class UnscoredReplyRow(PendingRow, table=True):
    """The replies that wait for the entailment model."""

    __tablename__ = "unscored_reply"


class UnjudgedReplyRow(TimedPendingRow, table=True):
    """The latest replies that wait for the language model."""

    __tablename__ = "unjudged_reply"
