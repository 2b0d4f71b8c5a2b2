"""An event as the code reads it."""

import builtins
import json
from datetime import datetime
from typing import NamedTuple, TypeVar
from uuid import UUID, uuid4

from memory_platform.schemas.events import Body
from memory_platform.schemas.results import LoggedEvent
from memory_platform.schemas.values import Recording

BodyT = TypeVar("BodyT", bound=Body)


class Event(NamedTuple):
    seq: int
    uid: UUID
    type: str
    at: datetime
    recorded_at: datetime
    actor: str
    sources: list[UUID]
    saw: list[UUID]
    # Both are None once the event is erased.
    salt: bytes | None
    json: str | None
    # The persona's time zone then. It is looked up only where there is a UTC time to be read in it.
    zone: str | None = None

    @property
    def happened_at(self) -> datetime:
        """`at` is as the writer gave it, and may lie in the future. This doesn't."""
        return Recording(self.recorded_at, self.zone).past(self.at)

    def body(self, kind: builtins.type[BodyT]) -> BodyT | None:
        """None if the event is of another type, or is erased."""
        if self.type != kind.TYPE or self.json is None:
            return None
        return kind.model_validate_json(self.json).as_read(Recording(self.recorded_at, self.zone))

    def for_callers(self) -> LoggedEvent:
        body = None if self.json is None else json.loads(self.json)
        return LoggedEvent(
            self.seq, self.type, self.at, self.recorded_at, self.actor, body, self.uid, self.sources, self.saw
        )


def unlogged(seq: int, at: datetime, body: Body) -> Event:
    """For a preview: an event as it would be."""
    return Event(seq, uuid4(), body.TYPE, at, at, "", [], [], b"", body.model_dump_json())
