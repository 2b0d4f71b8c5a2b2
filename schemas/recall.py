"""Recall's tables: the items that its projector writes, and the cache of their embeddings."""

from datetime import datetime

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import ARRAY, Integer, PrimaryKeyConstraint, SmallInteger
from sqlmodel import Field

from memory_platform.schemas.tables import Row, moment, position, words


class RecallItemRow(Row, table=True):
    __tablename__ = "recall_item"
    __table_args__ = ({"postgresql_with": {"toast_tuple_target": 8160}},)

    seq: int = position(key=True)
    at: datetime = moment()
    # The speaker's own date. Days are counted from 0001-01-01, which is day 1.
    day: int
    self_reference: int = Field(sa_type=SmallInteger)
    asks: bool
    # It is a short question, and tells nothing.
    only_asks: bool
    is_chinese: bool
    # Whether it needs an earlier line: 1 for a fragment, 2 for a line that opens with a pronoun.
    leans: int = Field(sa_type=SmallInteger)
    kind: str = words()
    conversation: str | None = words()
    speaker: str | None = words()
    role: str | None = words()
    # The first four bytes of each term's MD5, in order.
    terms: list[int] = Field(sa_type=ARRAY(Integer))
    # The first and last day of each period that the text names.
    periods: list[int] = Field(sa_type=ARRAY(Integer))


class EmbeddingRow(Row, table=True):
    """A row holds up to 16 passages, so that a very long message can be embedded a little at a time."""

    __tablename__ = "embedding"
    __table_args__ = (
        PrimaryKeyConstraint("persona", "model", "seq", "part"),
        {
            "postgresql_with": {"toast_tuple_target": 8160},
            "info": {"after_create": "ALTER TABLE projection.embedding ALTER passages SET STORAGE EXTERNAL"},
        },
    )

    seq: int = position(key=True)
    part: int = Field(primary_key=True)
    dimensions: int
    model: str = words(key=True)
    # The mean of the row's passages, for SQL.
    whole: list[float] = Field(sa_type=HALFVEC)
    # For each passage, a little-endian float32 scale and then its vector as int8.
    passages: bytes


class StatementRow(Row, table=True):
    """A sentence, or a whole fact, whose vector and words suggest that it says something lasting of a user."""

    __tablename__ = "statement"

    seq: int = position(key=True)
    # In characters.
    start: int = Field(primary_key=True)
    stop: int
    bytes: int
    chance: float
    kind: str = words()
