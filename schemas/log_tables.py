"""The log's tables. The triggers that keep them from changing are in the revisions."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, BigInteger, DateTime, Index, Integer, LargeBinary, Text, UniqueConstraint, Uuid, text
from sqlmodel import Field

from memory_platform.schemas.tables import BaseRow, Row, moment, often_updated, position, with_default, words


class StreamRow(Row, table=True):
    """One for each persona or template. Appends lock it, which orders them and leaves no gaps."""

    __tablename__ = "stream"
    __table_args__ = (
        UniqueConstraint("template", "template_user"),
        # Personas and templates share their names.
        Index("stream_by_any_name", text("coalesce(name, template_name)"), unique=True),
        Index("stream_by_activity", "active_at"),
        {
            "schema": "log",
            # Statistics would keep samples of the names, out of erasure's reach.
            "info": {"after_create": "ALTER INDEX log.stream_by_any_name ALTER 1 SET STATISTICS 0"},
            **often_updated(),
        },
    )

    # Null for the system stream and templates, and once the persona is deleted.
    name: str | None = Field(sa_type=Text, unique=True)
    head: int = with_default(BigInteger, "0")
    hash: bytes = with_default(LargeBinary, "decode(repeat('00', 32), 'hex')")
    recorded_at: datetime = with_default(DateTime(timezone=True), "'-infinity'")
    epoch: int = with_default(Integer, "0")
    # Keys the HMACs of idempotency keys. Null once the persona is deleted, which closes the stream.
    secret: bytes | None = with_default(LargeBinary, "gen_random_bytes(32)")
    # A template's name is kept apart, so that nothing which goes by `name` can take it for a persona.
    template_name: str | None = Field(sa_type=Text, unique=True)
    # The template or persona that a persona was made from, which may be gone, and the user that it was made for.
    template: UUID | None
    template_user: str | None = words()
    # When this row last changed, kept by a trigger. It is rounded down, so that most appends change no index.
    active_at: datetime = with_default(DateTime(timezone=True), "date_bin('10 s', clock_timestamp(), 'epoch')")


class EventRow(Row, table=True):
    """The envelope: it holds no user text, and never changes."""

    __tablename__ = "event"
    __table_args__ = (
        # Forks share uids.
        Index("event_by_uid", "uid", "persona", unique=True),
        # Half of all events have a key, which forks share. A digest of both makes an entry 28 bytes in place of 68.
        Index(
            "event_by_key",
            text("substr(sha256(uuid_send(persona) || key), 1, 15)"),
            unique=True,
            postgresql_where="key IS NOT NULL",
        ),
        # Most events are messages, and an import shouldn't pay for an index that they don't need.
        Index("event_by_type", "persona", "type", "seq", postgresql_where="type <> 'message.perceived'"),
        Index(
            "hearing_by_broadcast",
            text("(sources[1])"),
            postgresql_where="type = 'message.perceived' AND sources <> '{}'",
        ),
        Index("forking_by_persona", "persona", postgresql_where="type = 'persona.forked'"),
        Index("retraction_by_target", text("(sources[1])"), "persona", postgresql_where="type = 'event.retracted'"),
        # What was copied between a parent and a user's persona, by the original, so that erasing that finds the copies.
        Index("copy_by_original", text("(saw[1])"), postgresql_where="actor = 'copy'"),
        # What was made from an event, or saw it. A list of pending entries would make some turn pay for all of them.
        Index(
            "event_by_link",
            text("(sources || saw)"),
            postgresql_using="gin",
            postgresql_with={"fastupdate": "off"},
            postgresql_where="(sources || saw) <> '{}'",
        ),
        {"schema": "log"},
    )

    seq: int = position(key=True)
    uid: UUID
    at: datetime = moment()
    recorded_at: datetime = moment()
    type: str = words()
    actor: str = words()
    sources: list[UUID] = Field(sa_type=ARRAY(Uuid))
    saw: list[UUID] = Field(sa_type=ARRAY(Uuid))
    key: bytes | None
    commitment: bytes
    hash: bytes


class BodyRow(Row, table=True):
    __tablename__ = "body"
    __table_args__ = ({"schema": "log"},)

    seq: int = position(key=True)
    salt: bytes
    # The exact JSON text that was hashed; jsonb would rewrite it.
    body: str = words()


class MutexRow(BaseRow, table=True):
    """Locking a row here takes a turn at a job. Advisory locks won't do, since any login could hold those."""

    __tablename__ = "mutex"
    __table_args__ = ({"schema": "log"},)

    job: str = words(key=True)
