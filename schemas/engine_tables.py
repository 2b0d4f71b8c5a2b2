"""The engine's tables."""

from datetime import datetime

from sqlalchemy import ARRAY, BigInteger, Index
from sqlmodel import Field

from memory_platform.schemas.tables import Row, moment, position, words


class EngineStateRow(Row, table=True):
    """Φ and its components are net."""

    __tablename__ = "engine_state"

    seq: int = position(key=True)
    tick: int = position()
    at: datetime = moment()
    dimensions: int
    phi_version: int
    phi_thousandths: int
    richness_thousandths: int
    diversity_thousandths: int
    integration_thousandths: int
    clustering_thousandths: int
    coherence_thousandths: int
    grounding_thousandths: int
    variance_thousandths: int
    at_rest: bool
    reset: str | None = words()
    feeling: str = words()
    chain: list[int] = Field(sa_type=ARRAY(BigInteger))


class EpisodeRow(Row, table=True):
    """One for each thing that an episode dwelt on."""

    __tablename__ = "episode"
    __table_args__ = (Index("episode_by_step", "step", "persona"),)

    seq: int = position(key=True)
    place: int = Field(primary_key=True)
    tick: int = position()
    at: datetime = moment()
    step: int = position()


class SelfPatchRow(Row, table=True):
    __tablename__ = "self_patch"

    seq: int = position(key=True)
    statement_seq: int = position()
    anchor_seq: int = position()
    span_start: int
    span_end: int
