"""The tables of anchors and of checks."""

from datetime import datetime

from sqlalchemy import ARRAY, BigInteger, Text
from sqlmodel import Field

from memory_platform.schemas.tables import Row, moment, position, words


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
