"""What recall is asked."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from memory_platform.schemas.results import Memory


@dataclass(frozen=True)
class RecallQuery:
    text: str
    # The moment that "last week" counts from, with the asker's offset. It hides nothing.
    now: datetime
    k: int = 10
    # Empty stands for every kind.
    kinds: Collection[str] = ()
    deep: bool = False
    speaker: str | None = None
    conversation: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    # Only what had happened, or was true, at this time.
    as_of: datetime | None = None
    # Only what the log held at this position.
    known_at: int | None = None
    # A message that is answered again must not recall itself.
    without: Collection[int] = ()
    # Without it, attention counts for nothing, and conclusions are found only by asking for their kind.
    with_thoughts: bool = True
    # Chooses among the k best, so that passages are looked for only in the memories that are kept.
    narrow: Callable[[list[Memory]], list[Memory]] = list
