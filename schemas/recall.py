"""The table that recall's projector writes."""

from datetime import datetime

from sqlalchemy import ARRAY, Integer, SmallInteger
from sqlmodel import Field

from memory_platform.schemas.tables import Row, moment, position, words


class RecallItemRow(Row, table=True):
    __tablename__ = "recall_item"

    seq: int = position(key=True)
    at: datetime = moment()
    day: int
    self_reference: int = Field(sa_type=SmallInteger)
    asks: bool
    kind: str = words()
    conversation: str | None = words()
    speaker: str | None = words()
    role: str | None = words()
    terms: list[int] = Field(sa_type=ARRAY(Integer))
    periods: list[int] = Field(sa_type=ARRAY(Integer))
