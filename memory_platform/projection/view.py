"""One persona as a turn sees it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.projection.kinds import Follower
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.settings import Settings


@dataclass(frozen=True)
class View:
    """A persona at one position of its log. Its settings are read once, and so is each event."""

    runtime: Runtime
    persona: UUID
    position: int
    settings: Settings
    # The event behind each setting that isn't at its default.
    setting_seqs: Mapping[str, int]
    # For a persona that doesn't exist yet: the anchors, axioms and settings that it would be given.
    supposed: Collection[Event] = ()
    _events: dict[int, Event] = field(default_factory=dict)

    def catch_up(self, *followers: Follower) -> None:
        """It costs nothing if the turn found them level."""
        self.runtime.advance(self.persona, followers, through=self.position, within_s=READ_WAIT_S)

    def remember(self, events: Iterable[Event]) -> None:
        self._events.update((event.seq, event) for event in events)

    def events(self, seqs: Collection[int]) -> dict[int, Event]:
        if unread := set(seqs) - self._events.keys():
            with self.runtime.database.connection() as connection:
                self._events.update(read.by_seq(connection, self.persona, unread))
        return {seq: self._events[seq] for seq in seqs if seq in self._events}
