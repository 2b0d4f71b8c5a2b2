"""The record of imports. It holds only numbers and a format's name, so nothing in it needs erasing."""

from dataclasses import dataclass
from datetime import datetime

from memory_platform.schemas.events import Body


class ImportLogged(Body):
    """The events from `first` to `last` came from files. One of these follows each batch, in its transaction."""

    TYPE = "import.logged"
    TEXT_FIELDS = ()
    IS_BOOKKEEPING = True

    # The seq of the import's first event.
    id: int
    first: int
    last: int
    format: str
    # The messages in all of the import's files, and those not yet reached. A run that completes it is known by them.
    staged: int
    remaining: int


class ImportUndone(Body):
    """These events are erased because their import was taken back, so an import may bring their messages again."""

    TYPE = "import.undone"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    # The first and last seq of each run.
    spans: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Import:
    """What is left of one import in the log."""

    id: int
    logged_at: datetime
    # Empty for history that has no record of an import: version 0.1.0's, and what a program logged.
    formats: list[str]
    messages: int
    # Anchors and pieces of knowledge.
    statements: int
    first_at: datetime | None
    last_at: datetime | None
    # The first few.
    conversations: list[str]
