"""Facts: their events, and what callers get back. A fact's id is the seq of the event that added it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import AwareDatetime, Field

from memory_platform.schemas.events import Body
from memory_platform.schemas.values import Recording

# The topic of a fact that records how something expected turned out.
OUTCOME_TOPIC = "outcome"

# The subject of a fact whose speaker has no name.
UNNAMED = {"en": "The user", "zh": "用户"}

Importance = Literal["vital", "major", "ordinary", "minor"]
IMPORTANCES: tuple[Importance, ...] = get_args(Importance)
# It holds until something changes it; or is likely to pass within weeks; or is about one occasion.
Lasts = Literal["lasting", "weeks", "once"]


def _if_given(default: Any = None) -> Any:
    return Field(default=default, exclude_if=lambda value: value == default)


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
    # These two are set on a fact that a model found.
    topic: str | None = None
    model: str | None = None
    # A model stored it in the course of a chat, so it is no background for the persona's users.
    chat: bool = _if_given(False)
    # The user whose talk it is, in a persona that several share.
    user: str | None = _if_given()
    importance: Importance | None = _if_given()
    lasts: Lasts | None = _if_given()
    # It is intimate, so it stays out of titles, and out of the profile unless it is vital.
    sensitive: bool = _if_given(False)
    # It is a change of life, such as a move or a parting.
    turning_point: bool = _if_given(False)
    # When its last line was said. Only consolidation sets it.
    said_at: AwareDatetime | None = _if_given()
    # The day on which it happens or takes effect. What it supersedes holds until then.
    happens_at: AwareDatetime | None = _if_given()
    people: tuple[int, ...] = _if_given(())

    def as_read(self, recording: Recording) -> Self:
        """A fact may well begin in the future, and holds only from then."""
        return self.model_copy(update={"valid_from": recording.local(self.valid_from)})


class FactConfirmed(Body):
    """Later lines said the same as a known fact. Its sources are the fact and those lines."""

    TYPE = "fact.confirmed"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    seq: int
    source_seqs: tuple[int, ...]
    said_at: AwareDatetime


class FactRefused(Body):
    """A model's decision that failed a check. Its sources are all the lines shown, since it may repeat any."""

    TYPE = "fact.refused"
    FALLS_WITH_SOURCE = False

    # Such as "add", or "end 12".
    decision: str
    text: str
    reason: str


class FactPinned(Body):
    TYPE = "fact.pinned"

    seq: int
    pinned: bool


class ExtractionRequested(Body):
    """The imported messages before this event are to be examined for facts, as live ones always are."""

    TYPE = "fact.requested"
    CAN_BE_CHOSEN = False

    # So are all those that have been examined already, live or not.
    again: bool = _if_given(False)


class TalkExamined(Body):
    """A model has read these messages, and its decisions follow. It holds only numbers, and so outlives them."""

    TYPE = "fact.consolidated"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False

    seqs: tuple[int, ...]
    # Of a message that is too long for one call, counted from 1.
    part: int = 0
    model: str
    prompt_version: int
    proposed: int
    kept: int


class MessageExamined(Body):
    """Version 0.1.0 examined one message at a time, and logged this."""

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
    # The model that found it; None if an admin or app gave it.
    model: str | None
    importance: Importance | None = None
    lasts: Lasts | None = None
    sensitive: bool = False
    # When it was last said; None unless consolidation found it.
    said_at: datetime | None = None
    happens_at: datetime | None = None
    # The ids of the people that it is about, beside its subject.
    people: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Refusal:
    decision: str
    text: str
    reason: str


@dataclass(frozen=True)
class Extracted:
    examined: int
    facts: list[Fact]
    # Messages that still wait.
    pending: int
    calls: int = 0
    # The calls that those which still wait would take.
    pending_calls: int = 0
    refused: list[Refusal] = field(default_factory=list)


@dataclass(frozen=True)
class Ending:
    """A fact that a model's answer ended or corrected."""

    fact: Fact
    by: Fact
    # "rules" if the word rules of version 0.1.0 decided it.
    how: Literal["changed", "corrected", "rules"]


@dataclass(frozen=True)
class Profile:
    text: str
    facts: list[Fact]
    # The messages that it quotes, where no model has read the speaker's talk.
    message_seqs: list[int]
