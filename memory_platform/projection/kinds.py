"""The three kinds of work that follow the log."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol
from uuid import UUID

from memory_platform.log.append import NewEvent
from memory_platform.log.event import Event
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.tables import PendingRow, Row
from memory_platform.services.database import Connection


@dataclass(frozen=True)
class Projector:
    """Folds events into its own tables, to the same rows however the events are batched.

    `fold` may read earlier events and its own tables, which it names without a schema; never a clock, chance, a
    model or another projection. It gets erased events too, with no body. What it copies from an earlier event of
    another type, its own event must name as a source, unless that is a setting.
    """

    name: str
    # Raise it when `fold` changes, and every persona's rows are rebuilt.
    version: int
    types: frozenset[str]
    tables: tuple[type[Row], ...]
    fold: Callable[[Connection, UUID, Sequence[Event]], None]
    # Its rough share of a long replay, by which projectors are divided among processes.
    effort: int = 1
    # Takes erased events of its types out of the tables, and leaves those as a replay up to the given position would.
    # It gets the events with the bodies that they had. Without it, or if it returns False, the log is folded again.
    forget: Callable[[Connection, UUID, Sequence[Event], int], bool] | None = None

    @property
    def variant(self) -> str:
        return ""


class Cache(Protocol):
    """Keeps what a model computes from a projection. A replay leaves it alone."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> int:
        """A change of version empties it."""

    @property
    def variant(self) -> str:
        """The model's name. A change starts `fill` again from position 0."""

    @property
    def follows(self) -> Sequence["Follower"]:
        """It never gets ahead of these."""

    @property
    def slack(self) -> int:
        """It rests until it is more than so many events behind. With any slack, its readers make up for the rest."""

    @property
    def table(self) -> str:
        """It has the columns `persona` and `seq`, by which forks and backups copy its rows."""

    def fill(self, connection: Connection, persona: UUID, after: int, through: int) -> int:
        """Do about a second's work between these positions, and return the one up to which nothing is missing."""

    def purge(self, connection: Connection, persona: UUID, seqs: Collection[int] | None) -> None:
        """Delete what came from these events, or with None, all that the persona has."""


class Subject(NamedTuple):
    # An event's seq, or another number that is permanent, such as a scene's.
    seq: int
    generation: int


@dataclass(frozen=True)
class Deriver:
    """Asks a model about each pending subject, and has the answer logged. A replay doesn't run it."""

    name: str
    pending: type[PendingRow]
    # It answers every subject with at least one draft, even if only to say that there was nothing to find.
    # Or it logs one answer to them all by itself, and returns None.
    derive: Callable[[UUID, Sequence[Subject]], Mapping[Subject, Sequence[NewEvent]] | None]
    # If so, each batch counts as one call against the daily budget, and no read waits for it.
    uses_llm: bool
    batch_size: int = 1
    is_on: Callable[[Settings], bool] = lambda _: True
    # It rests while any of these has work that is due.
    after: tuple["Deriver", ...] = ()
    # A subject, which is then a seq, isn't due until this cache has come as far.
    waits_for: Cache | None = None
    # If so, no read takes a subject up before its due time.
    keeps_time: bool = False
    # If so, it runs before the others, which may then use its answers.
    goes_first: bool = False
    # If so, it may keep a core busy for long, and projections don't wait for it.
    is_slow: bool = False
    # For subjects that belong together: it picks the next batch, and is told whether that may be history.
    choose: Callable[[Connection, UUID, bool], list[Subject]] | None = None
    # If `choose` passes over subjects that are due: the seconds until it takes one, as things stand.
    chooses_in_s: Callable[[Connection, UUID, Settings], float] | None = None


Follower = Projector | Cache
