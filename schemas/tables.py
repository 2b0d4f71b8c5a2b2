"""The tables that projectors write. Each has one writer, and a test holds the migrations to these declarations."""

from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, BigInteger, DateTime, MetaData, Text
from sqlmodel import Field, SQLModel


def position(*, key: bool = False) -> Any:
    return Field(sa_type=BigInteger, primary_key=key)


def moment() -> Any:
    return Field(sa_type=DateTime(timezone=True))


def words(*, key: bool = False) -> Any:
    return Field(sa_type=Text, primary_key=key)


class Row(SQLModel):
    """Kept in a metadata of their own, apart from any SQLModel tables of the program that imports us."""

    metadata = MetaData(schema="projection")

    persona: UUID = Field(primary_key=True)


class PendingRow(Row):
    """A subject that awaits a deriver. The projector that adds the row takes it away when the answer is logged."""

    subject: int = position(key=True)
    generation: int = Field(primary_key=True)
    live: bool


class TimedPendingRow(PendingRow):
    """One that the deriver leaves alone until it is due."""

    due_at: datetime = moment()


class MessageRow(Row, table=True):
    __tablename__ = "message"

    seq: int = position(key=True)
    at: datetime = moment()
    # A perception is kept by its own event, and a reply by a later one.
    kept_seq: int | None = position()
    retracted_seq: int | None = position()
    # What a generated reply answers.
    message_seq: int | None = position()
    live: bool
    generated: bool
    hearsay: bool
    # Set for the lines that a chat client may send again.
    digest: bytes | None
    follows: int | None = position()
    missing: list[int] | None = Field(sa_type=ARRAY(BigInteger))
    # It was said in a chat with the persona, and not given to it.
    chat: bool
    user_id: str | None = words()
    id: str | None = words()
    conversation: str = words()
    speaker: str | None = words()
    role: str = words()
    text: str = words()


class UnkeptRow(TimedPendingRow, table=True):
    __tablename__ = "unkept"


class FactRow(Row, table=True):
    __tablename__ = "fact"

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


class FactSuccessionRow(Row, table=True):
    __tablename__ = "fact_succession"

    earlier: int = position(key=True)
    later: int = position(key=True)


class FactPinRow(Row, table=True):
    __tablename__ = "fact_pin"

    fact: int = position(key=True)
    seq: int = position(key=True)
    pinned: bool


class UnexaminedRow(PendingRow, table=True):
    __tablename__ = "unexamined"


class AxiomRow(Row, table=True):
    __tablename__ = "axiom"

    seq: int = position(key=True)
    proposed_at: datetime = moment()
    replaces: int | None = position()
    approved_seq: int | None = position()
    rejected_seq: int | None = position()
    ended_seq: int | None = position()
    retracted_seq: int | None = position()
    source_seqs: list[int] = Field(sa_type=ARRAY(BigInteger))
    proposed_by: str = words()
    text: str | None = words()
