"""Emotion's tables, which other faculties may read. Valence, arousal and strength are in thousandths."""

from datetime import datetime

from sqlalchemy import ARRAY, BigInteger, Index, Integer
from sqlmodel import Field

from memory_platform.schemas.tables import PendingRow, Row, moment, often_updated, position, words


class UnappraisedRow(PendingRow, table=True):
    __tablename__ = "unappraised"
    __table_args__ = (Index("unappraised_live", "persona", "subject", postgresql_where="live"),)


class AppraisalRow(Row, table=True):
    """One for each appraised perception that stands."""

    __tablename__ = "appraisal"

    seq: int = position(key=True)
    valence: int
    arousal: int


class EdgeRow(Row, table=True):
    __tablename__ = "edge"
    # The persona comes second, so that a planner with stale statistics can't take this for a way to scan one.
    __table_args__ = (Index("edge_by_earlier", "earlier", "persona"),)

    # The memory that made the edge, and the one that was there before it.
    later: int = position(key=True)
    earlier: int = position(key=True)
    strength: int
    recalls: int


class EdgeEndRow(Row, table=True):
    """Each appraised memory's place in the pool and the offers that it made, from which edges are mended."""

    __tablename__ = "edge_end"
    __table_args__ = (
        Index("edge_end_by_slot", "slot", "persona", "appraised_seq"),
        Index("edge_end_looking_around", "persona", "appraised_seq", postgresql_where="looked_around"),
    )

    seq: int = position(key=True)
    appraised_seq: int = position()
    at_s: int = position()
    valence: int
    arousal: int
    slot: int
    looked_around: bool
    retracted: bool
    offers: list[int] = Field(sa_type=ARRAY(BigInteger))


class JointRecallRow(Row, table=True):
    """The appraised memories that one turn recalled, which strengthened the edges among them."""

    __tablename__ = "joint_recall"
    __table_args__ = (
        Index("joint_recall_by_end", "ends", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
    )

    seq: int = position(key=True)
    ends: list[int] = Field(sa_type=ARRAY(BigInteger))


class OpenEndsRow(Row, table=True):
    """The memories that hold the slots of one cell of the valence and arousal plane."""

    __tablename__ = "open_ends"
    __table_args__ = often_updated()

    cell: int = Field(primary_key=True)
    # Five little-endian int64 for each: seq, Unix time, valence, arousal and edges left.
    ends: bytes


class MoodRow(Row, table=True):
    """The state after each push. The mood at a position is the last row whose `counts_from` isn't beyond it."""

    __tablename__ = "mood"

    seq: int = position(key=True)
    # Neither ever goes back from one row to the next.
    counts_from: int = position()
    at: datetime = moment()
    valence: int
    arousal: int
    # In millionths: what the layers need to go on from here.
    state: list[int] = Field(sa_type=ARRAY(Integer))
    cause: str = words()


class RecollectionRow(Row, table=True):
    """One for each kept turn."""

    __tablename__ = "recollection"

    seq: int = position(key=True)
    seqs: list[int] = Field(sa_type=ARRAY(BigInteger))


class CardRow(Row, table=True):
    __tablename__ = "card"

    message_seq: int = position(key=True)
    seq: int = position(key=True)
    image: str = words()


class UnwrittenNarrativeRow(PendingRow, table=True):
    """At most one row: the latest narrative, until the model has put it into its own words."""

    __tablename__ = "unwritten_narrative"


class NarrativeRow(Row, table=True):
    __tablename__ = "narrative"

    seq: int = position(key=True)
    at: datetime = moment()
    text: str = words()
