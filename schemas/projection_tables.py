"""The tables that say how far each projection has come, and the notes that workers and model calls keep.

None comes from the log, so a replay doesn't make the notes again.
"""

from datetime import date, datetime
from uuid import UUID

from sqlalchemy import ARRAY, BigInteger, Boolean, Double, Identity, Index, Integer, Text, Uuid
from sqlmodel import Field

from memory_platform.schemas.tables import BaseRow, Row, moment, often_updated, position, with_default, words


class RegistryRow(BaseRow, table=True):
    """The projectors and caches that the code has, so that SQL alone can tell what lags."""

    __tablename__ = "registry"

    name: str = words(key=True)
    is_cache: bool
    version: int
    # For a cache, the model that fills it.
    variant: str = words()


class CheckpointRow(Row, table=True):
    """Whoever works on a projection holds the lock on its row."""

    __tablename__ = "checkpoint"
    __table_args__ = often_updated()

    name: str = words(key=True)
    version: int
    variant: str = words()
    seq: int = with_default(BigInteger, "0")
    # Changes whenever rows may have been taken away, so that copies in memory are dropped.
    generation: UUID = with_default(Uuid, "gen_random_uuid()")
    # Counts the commits, since a cache can gain rows without moving its position.
    revision: int = with_default(BigInteger, "0")
    failed_seq: int | None = position()
    failures: int = with_default(Integer, "0")
    halted: bool = with_default(Boolean, "false")
    error: str | None = words()


class NoticeRow(Row, table=True):
    """What each queue was last told of a persona, so that it never holds a pile of the same message."""

    __tablename__ = "notice"
    __table_args__ = (
        Index("notice_by_time", "repeat_at", postgresql_where="repeat_at IS NOT NULL"),
        Index("notice_under_way", "queue", postgresql_where="queued"),
        often_updated(),
    )

    queue: str = words(key=True)
    seq: int = position()
    queued: bool
    # When to tell it again even without news: the message may be lost, or work may be left.
    repeat_at: datetime | None = moment()
    # Work that came up while a message was under way is due then.
    again_at: datetime | None = moment()


class WorkerRow(BaseRow, table=True):
    __tablename__ = "worker"

    id: UUID = Field(primary_key=True)
    seen_at: datetime = moment()


class AttemptRow(Row, table=True):
    """A subject that a deriver has started on and not yet answered."""

    __tablename__ = "attempt"

    deriver: str = words(key=True)
    subject: int = position(key=True)
    generation: int = Field(primary_key=True)
    attempts: int
    retry_at: datetime = moment()
    error: str | None = words()


class SpendingRow(Row, table=True):
    """Background calls to the language model on the latest day (UTC) that had any. The nil UUID has the total."""

    __tablename__ = "spending"

    day: date
    calls: int


class SignedRow(Row, table=True):
    """The hash that each stream had when it was last signed, so that the signer needn't open every file."""

    __tablename__ = "signed"

    hash: bytes


class UnscrubbedRow(BaseRow, table=True):
    """An erasure whose text may still lie in Postgres' files."""

    __tablename__ = "unscrubbed"

    # Its transaction. Postgres keeps the dead rows for as long as anything older is running.
    xid: int = Field(sa_type=BigInteger, primary_key=True, sa_column_kwargs={"autoincrement": False})
    erased_at: datetime = moment()
    # The tables that have been rewritten since.
    rewritten: list[str] = with_default(ARRAY(Text), "'{}'")


class EngineWorkerRow(BaseRow, table=True):
    __tablename__ = "engine"

    id: UUID = Field(primary_key=True)
    seen_at: datetime = moment()
    # How many it holds. A change tells the others to look at their shares.
    leases: int = with_default(Integer, "0")


class LeaseRow(Row, table=True):
    """Which engine worker ticks the persona."""

    __tablename__ = "lease"

    engine: UUID = Field(foreign_key="projection.engine.id", ondelete="CASCADE")


class DriverRow(Row, table=True):
    """The calls of the thought stream's driver. One that failed or gave way has cost something too."""

    __tablename__ = "driver"

    day: date
    calls: int
    # When the latest calls began, in Unix seconds.
    recent: list[float] = Field(sa_type=ARRAY(Double))
    # Until then a call is under way, and nobody starts another.
    busy_until: datetime = moment()


class SeatRow(BaseRow, table=True):
    """The model calls that are under way, and the live ones that wait."""

    __tablename__ = "seat"
    __table_args__ = ({"prefixes": ["UNLOGGED"]},)

    id: UUID = Field(primary_key=True)
    server: str = words()
    ticket: int = Field(sa_type=BigInteger, sa_column_args=[Identity(always=True)])
    # Null for a live call.
    stays_until: int | None
    lapses_at: datetime = moment()


class ReplyRow(Row, table=True):
    """A reply that the console has asked for, so that any server process can show or stop it. An erasure deletes it."""

    __tablename__ = "reply"
    __table_args__ = ({"prefixes": ["UNLOGGED"]},)

    message_seq: int = position(key=True)
    attempt: UUID
    lapses_at: datetime = moment()
    is_over: bool = with_default(Boolean, "false")
    is_stopped: bool = with_default(Boolean, "false")
    # Null unless another process than the writer's watches it.
    text: str | None = words()
    failure: str | None = words()
    notes: list[str] | None = Field(sa_type=ARRAY(Text))


class ModelUseRow(BaseRow, table=True):
    """By day (UTC). A call that logged nothing has cost something too."""

    __tablename__ = "model_use"
    __table_args__ = often_updated()

    day: date = Field(primary_key=True)
    purpose: str = words(key=True)
    calls: int = Field(sa_type=BigInteger)
    unfinished: int = Field(sa_type=BigInteger)
    prompt_tokens: int = Field(sa_type=BigInteger)
    completion_tokens: int = Field(sa_type=BigInteger)
