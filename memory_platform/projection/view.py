"""One persona as a turn sees it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import lock_stream
from memory_platform.log.event import Event
from memory_platform.log.settings import settings_with_sources
from memory_platform.log.stream_state import StreamState
from memory_platform.projection.checkpoints import Checkpoint, read_with_state
from memory_platform.projection.kinds import Follower, Projector
from memory_platform.projection.runtime import BACKLOG_EVENTS, READ_WAIT_S, Positions, Runtime
from memory_platform.schemas.events import LogErased, SettingChanged
from memory_platform.schemas.leaving_alone import MATTER_TYPES
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

T = TypeVar("T")


class LastingRead(NamedTuple):
    """A read of these projectors' tables, whose answer changes only with an event of one of these types."""

    name: str
    projectors: Sequence[Projector]
    types: Collection[str]


@dataclass(frozen=True)
class View:
    """A persona at one position of its log. Its settings are read once, and so is each event."""

    runtime: Runtime
    persona: UUID
    position: int
    settings: Settings
    # The event behind each setting that isn't at its default.
    setting_seqs: Mapping[str, int]
    # Both are as the turn found them, at the position or later.
    stream: StreamState = field(default_factory=StreamState)
    checkpoints: Mapping[str, Checkpoint] = field(default_factory=dict)
    # For a persona that doesn't exist yet: the anchors, axioms and settings that it would be given.
    supposed: Collection[Event] = ()
    _events: dict[int, Event] = field(default_factory=dict)

    def before(self, message: Event) -> "View":
        """For a message that was logged right at the head, so that the stream needn't be read again."""
        assert message.seq == self.stream.head + 1
        return replace(self, stream=replace(self.stream, head=message.seq, recorded_at=message.recorded_at))

    def moved_to(self, connection: Connection, position: int) -> "View":
        stream, checkpoints = read_with_state(connection, self.persona)
        return replace(self, position=position, stream=stream, checkpoints=checkpoints)

    def caught_up(self, within_s: float) -> AbstractContextManager[None]:
        """Folds what the projectors lack, once for everything inside the block."""
        found = Positions(min(self.position, self.stream.head), dict(self.checkpoints))
        return self.runtime.caught_up(self.persona, found, within_s)

    def as_found(self) -> AbstractContextManager[None]:
        """For a read that needs only some of the projectors. Inside the block, nothing asks again where they stand."""
        return self.runtime.starting_from(self.persona, Positions(self.position, dict(self.checkpoints)))

    def catch_up(self, *followers: Follower) -> Positions:
        """It costs nothing if the turn found them level."""
        return self.runtime.advance(self.persona, followers, through=self.position, within_s=READ_WAIT_S)

    def reuse(self, lasting: LastingRead, read_answer: Callable[[Connection], T], given: object = None) -> T:
        """An earlier turn's answer, if that still holds. `given` is whatever else the answer depends on."""

        def read_now() -> T:
            with self.runtime.database.connection() as connection:
                return read_answer(connection)

        standing = self.catch_up(*lasting.projectors)
        changed_at = self.stream.latest(lasting.types)
        # A read that doesn't see the last change is good for this turn only.
        if changed_at > standing.head - standing.lag(lasting.projectors):
            return read_now()
        basis = changed_at, _rewritten(self.stream), standing.generations(lasting.projectors), given
        return self.runtime.answers.get((self.persona, lasting.name), basis, read_now)

    def remember(self, events: Iterable[Event]) -> None:
        self._events.update((event.seq, event) for event in events)

    def events(self, seqs: Collection[int]) -> dict[int, Event]:
        if unread := set(seqs) - self._events.keys():
            with self.runtime.database.connection() as connection:
                self._events.update(read.by_seq(connection, self.persona, unread))
        return {seq: self._events[seq] for seq in seqs if seq in self._events}


def view_at_head(runtime: Runtime, connection: Connection, persona: UUID) -> View:
    stream, checkpoints = read_with_state(connection, persona)
    basis = stream.latest([SettingChanged.TYPE]), _rewritten(stream)
    read_settings = partial(settings_with_sources, connection, persona, stream.head)
    settings, setting_seqs = runtime.answers.get((persona, "settings"), basis, read_settings)
    return View(runtime, persona, stream.head, settings, setting_seqs, stream, checkpoints)


@contextmanager
def locked_view(runtime: Runtime, persona: UUID, projector: Projector) -> Iterator[tuple[Connection, View]]:
    """A transaction with the log locked and this projection level with it, and the view at its head."""
    with runtime.database.connection() as connection:
        view = view_at_head(runtime, connection, persona)
    found = Positions(view.position, dict(view.checkpoints))
    if found.lag(runtime.projectors) <= BACKLOG_EVENTS:
        # The turn will want them all, and they cost less folded together.
        with runtime.caught_up(persona, found, within_s=0):
            view = replace(view, checkpoints=found.checkpoints)
    if not found.lag([projector]):
        with runtime.database.transaction(persona) as connection:
            if lock_stream(connection, persona) == view.position:
                yield connection, view
                return
    with runtime.level_and_locked(persona, projector, READ_WAIT_S) as connection:
        yield connection, view_at_head(runtime, connection, persona)


def _rewritten(stream: StreamState) -> tuple[int, int]:
    """It changes with a restore, an erasure and what is left alone, after which earlier events may read differently."""
    return stream.epoch, stream.latest([LogErased.TYPE, *MATTER_TYPES])
