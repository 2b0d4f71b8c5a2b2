"""What recall is asked."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memory_platform.schemas.results import Memory


@dataclass(frozen=True)
class Occasion:
    """Where a message is to be answered, and not looked up: who says it, and after what."""

    speaker: str | None = None
    # The latest lines of its conversation, newest first.
    talk: Sequence[Memory] = ()
    # A line from before this time belongs to an earlier sitting.
    sitting_began: datetime | None = None
    # The other names of the people whom the message or the talk is about.
    names: Sequence[str] = ()
    # The seqs of the facts about those people, and of their sources; and the same for others of their names.
    about_them: Collection[int] = ()
    about_namesakes: Collection[int] = ()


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
    # Only messages whose metadata holds all of this.
    metadata: Mapping[str, Any] | None = None
    since: datetime | None = None
    until: datetime | None = None
    # Only what had happened, or was true, at this time.
    as_of: datetime | None = None
    # Only what the log held at this position.
    known_at: int | None = None
    # A message that is answered again must not recall itself.
    without: Collection[int] = ()
    # Only these seqs may be returned.
    among: Collection[int] | None = None
    # For finding what to erase: also what is retracted, no longer true or left alone, and however weakly related.
    with_hidden: bool = False
    # Without it, attention counts for nothing, and conclusions are found only by asking for their kind.
    with_thoughts: bool = True
    occasion: Occasion | None = None
    # Chooses among the k best, so that passages are looked for only in the memories that are kept.
    narrow: Callable[[list[Memory]], list[Memory]] = list
