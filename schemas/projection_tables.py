"""The tables that say which projections there are, and how far each has come."""

from uuid import UUID

from sqlalchemy import BigInteger, Boolean, Integer, Uuid

from memory_platform.schemas.tables import BaseRow, Row, often_updated, position, with_default, words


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
