"""The thought stream's tables, which other parts may read. Attention and pull are in hundredths."""

from datetime import datetime

from sqlalchemy import Index

from memory_platform.schemas.tables import PendingRow, Row, moment, position, words


class UnattendedRow(PendingRow, table=True):
    __tablename__ = "unattended"


class StreamItemRow(Row, table=True):
    """One for each item that stands."""

    __tablename__ = "stream_item"
    __table_args__ = (
        Index("stream_item_live", "persona", "at", postgresql_where="live"),
        Index("stream_item_settled", "persona", "scored_seq", postgresql_where="pull > 0"),
        Index("stream_item_by_pull", "persona", "pull", "seq", postgresql_where="pull > 0"),
    )

    seq: int = position(key=True)
    # The event that gave it its score.
    scored_seq: int = position()
    at: datetime = moment()
    cause_seq: int | None = position()
    raised_by: int | None = position()
    attention: int
    pull: int
    depth: int
    live: bool
    type: str = words()
    role: str | None = words()
    # A perception's is in the table of messages.
    text: str | None = words()


class WatchedRow(Row, table=True):
    """Knowledge that names a cause or a thing to watch, and so raises attention."""

    __tablename__ = "watched"

    seq: int = position(key=True)
    text: str = words()


class FiringRow(Row, table=True):
    __tablename__ = "firing"

    seq: int = position(key=True)
    item: int = position()
    failed: bool
    role: str = words()


class ThinkerRow(Row, table=True):
    """There is one while the persona has a budget for free thought."""

    __tablename__ = "thinker"

    daily_calls: int
