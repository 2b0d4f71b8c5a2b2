"""Broadcasts: the sender's event, and what callers get back."""

from dataclasses import dataclass
from uuid import UUID

from memory_platform.schemas.events import Body


class BroadcastSent(Body):
    """Each recipient logs a message whose one source is this event."""

    TYPE = "broadcast.sent"

    text: str
    recipients: tuple[UUID, ...]
    source_seqs: tuple[int, ...] = ()


@dataclass(frozen=True)
class Broadcast:
    seq: int
    # The message's seq in each recipient's log, by name.
    delivered: dict[str, int]
