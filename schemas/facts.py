"""Facts: their events, and what callers get back. A fact's id is the seq of the event that added it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import AwareDatetime, Field

from memory_platform.schemas.events import Body
from memory_platform.schemas.values import Recording

# The topic of a fact that records how something expected turned out.
OUTCOME_TOPIC = "outcome"


class FactAdded(Body):
    TYPE = "fact.added"
    TEXT_FIELDS = ("text",)

    subject: str
    text: str
    valid_from: AwareDatetime
    valid_to: AwareDatetime | None = None
    source_seqs: tuple[int, ...] = ()
    # The facts that end where this one begins, and those at whose beginning this one ends.
    supersedes: tuple[int, ...] = ()
    superseded_by: tuple[int, ...] = ()
    # The wrong facts that it replaces. Forgetting it forgets them too, since they may say almost the same.
    corrects: tuple[int, ...] = ()
    # These two are set on a fact that a model extracted.
    topic: str | None = None
    model: str | None = None
    # A model stored it in the course of a chat, so it is no background for the persona's users.
    chat: bool = Field(default=False, exclude_if=lambda value: not value)
    # The user whose talk it is, in a persona that several share.
    user: str | None = Field(default=None, exclude_if=lambda value: value is None)

    def as_read(self, recording: Recording) -> Self:
        """A fact may well begin in the future, and holds only from then."""
        return self.model_copy(update={"valid_from": recording.local(self.valid_from)})


class FactPinned(Body):
    TYPE = "fact.pinned"

    seq: int
    pinned: bool


class ExtractionRequested(Body):
    """The imported messages before this event are to be examined for facts, as live ones always are."""

    TYPE = "fact.requested"
    CAN_BE_CHOSEN = False


class MessageExamined(Body):
    """A model has looked for facts in its source. Those that the source supports follow this event."""

    TYPE = "fact.examined"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    seq: int
    model: str
    prompt_version: int
    proposed: int
    kept: int


@dataclass(frozen=True)
class Fact:
    id: int
    subject: str
    text: str
    valid_from: datetime
    # None while it holds.
    valid_to: datetime | None
    learned_at: datetime
    pinned: bool
    source_seqs: list[int]
    superseded_by: int | None
    topic: str | None
    # The model that extracted it; None if an admin or app gave it.
    model: str | None


@dataclass(frozen=True)
class Extracted:
    examined: int
    facts: list[Fact]
    # Messages that still wait.
    pending: int
