"""The tables of facts and people, and of the messages that wait to be examined for them."""

from datetime import datetime

from sqlalchemy import ARRAY, BigInteger, Index, Text
from sqlmodel import Field

from memory_platform.schemas.tables import PendingRow, Row, moment, position, words


class FactRow(Row, table=True):
    __tablename__ = "fact"
    __table_args__ = (
        Index("fact_with_an_end", "persona", postgresql_where="valid_to IS NOT NULL OR corrects IS NOT NULL"),
    )

    seq: int = position(key=True)
    valid_from: datetime = moment()
    # As it was given. A later fact may end it sooner.
    valid_to: datetime | None = moment()
    learned_at: datetime = moment()
    retracted_seq: int | None = position()
    source_seqs: list[int] = Field(sa_type=ARRAY(BigInteger))
    subject: str = words()
    text: str = words()
    topic: str | None = words()
    model: str | None = words()
    chat: bool
    user_id: str | None = words()
    importance: str | None = words()
    lasts: str | None = words()
    sensitive: bool
    said_at: datetime | None = moment()
    happens_at: datetime | None = moment()
    corrects: list[int] | None = Field(sa_type=ARRAY(BigInteger))
    # Merging and splitting change it.
    people: list[int] = Field(sa_type=ARRAY(BigInteger))


class FactSuccessionRow(Row, table=True):
    """The earlier fact ends where the later begins, for as long as the later is neither erased nor retracted."""

    __tablename__ = "fact_succession"

    earlier: int = position(key=True)
    later: int = position(key=True)


class FactPinRow(Row, table=True):
    __tablename__ = "fact_pin"

    fact: int = position(key=True)
    seq: int = position(key=True)
    pinned: bool


class FactConfirmationRow(Row, table=True):
    __tablename__ = "fact_confirmation"

    fact: int = position(key=True)
    seq: int = position(key=True)
    said_at: datetime = moment()
    source_seqs: list[int] = Field(sa_type=ARRAY(BigInteger))


class PersonNoteRow(Row, table=True):
    __tablename__ = "person_note"

    seq: int = position(key=True)
    person: int = position()
    at: datetime = moment()
    # It came from another person by a merge, and so gives only aliases.
    merged: bool
    subject: str = words()
    user_id: str | None = words()
    name: str = words()
    aliases: list[str] = Field(sa_type=ARRAY(Text))
    relation: str = words()


class UnexaminedRow(PendingRow, table=True):
    """A user's message that waits for consolidation. A long one has a row for each part, with that as generation."""

    __tablename__ = "unexamined"

    at: datetime = moment()
    bytes: int
    conversation: str = words()
