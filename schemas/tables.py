"""What all tables are declared with, and the tables of messages and axioms.

Revisions are generated from the declarations in this package: see Migrations in docs/architecture.md.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, BigInteger, DateTime, Index, MetaData, Text, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlmodel import Field, SQLModel


def position(*, key: bool = False) -> Any:
    return Field(sa_type=BigInteger, primary_key=key)


def moment() -> Any:
    return Field(sa_type=DateTime(timezone=True))


def words(*, key: bool = False) -> Any:
    return Field(sa_type=Text, primary_key=key)


def with_default(sa_type: Any, expression: str) -> Any:
    """A column that Postgres fills from this SQL expression when an insert leaves it out."""
    return Field(sa_type=sa_type, sa_column_kwargs={"server_default": text(expression)})


def often_updated() -> dict[str, Any]:
    """Table options that leave half of each page free, so that an updated row can stay on its page."""
    return {"postgresql_with": {"fillfactor": 50}}


class BaseRow(SQLModel):
    """Our tables have a metadata of their own, apart from any SQLModel tables of the program that imports us.

    A table is in the schema `projection` unless its options name another. What SQLAlchemy has no option for, a
    column's storage or an index's statistics, is a statement in the option `info={"after_create": ...}`.
    """

    metadata = MetaData(schema="projection")


class Row(BaseRow):
    """A row that belongs to one persona. A projector's tables have no other writer."""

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
    __table_args__ = (
        Index("message_by_conversation", "persona", "conversation", "at", "seq"),
        Index("message_by_digest", "persona", "digest", "seq", postgresql_where="digest IS NOT NULL"),
        # By the position from which a message shows for good, so that a recall needn't pass every reply ever kept.
        # The condition is an equality, which the planner takes to be rare even without statistics.
        Index(
            "message_ever_hidden",
            "persona",
            text("coalesce(CASE WHEN retracted_seq IS NULL THEN kept_seq END, 9223372036854775807)"),
            postgresql_where="(kept_seq IS DISTINCT FROM seq OR retracted_seq IS NOT NULL)::integer = 1",
        ),
    )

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
    # SQLModel has a use of its own for the name "metadata".
    caller_metadata: dict[str, Any] | None = Field(sa_type=JSONB)


class UnkeptRow(TimedPendingRow, table=True):
    """The latest reply of each chat client's conversation, until a request or the end of the scene settles it."""

    __tablename__ = "unkept"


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
