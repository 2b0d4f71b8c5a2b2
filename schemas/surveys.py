"""Views over a whole life, in a bounded size."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal
from uuid import UUID

from memory_platform.schemas.facts import Fact
from memory_platform.schemas.identity import CheckedDraft
from memory_platform.schemas.people import PersonDetails
from memory_platform.schemas.results import Memory


@dataclass(frozen=True)
class Calendar:
    """A persona's days, which begin and end in its own zone."""

    id: UUID
    name: str
    zone: str
    today: date
    # Of its messages. None if it has none.
    first_day: date | None
    last_day: date | None
    # The day up to whose end things are shown. None for the present, which today and later days also stand for.
    as_of: date | None


@dataclass(frozen=True)
class Growth:
    """How much one ring holds."""

    ring: int
    started_at: datetime
    ended_at: datetime
    scenes: int
    messages: int


@dataclass(frozen=True, kw_only=True)
class PlacedMemory(Memory):
    scene: int | None
    # A reply made here, which has an explanation.
    generated: bool
    left_alone: bool


@dataclass(frozen=True)
class Lookup:
    # None if it is later, or is no memory.
    memory: PlacedMemory | None
    is_later: bool


@dataclass(frozen=True)
class SceneView:
    number: int
    ring: int | None
    # Empty if none stands, or none had been said by then.
    messages: list[Memory]
    # Some or all of its messages are later, so it has no summary either.
    goes_on: bool
    summary: str | None
    model: str | None
    # The nearest scenes that have a message to show.
    earlier: int | None
    later: int | None


@dataclass(frozen=True)
class TopicScene:
    number: int
    started_at: datetime
    # The chapter's lines about it, which may be none.
    lines: list[str]


@dataclass(frozen=True)
class Topic:
    # None if it may come from scenes that are later.
    title: str | None
    scenes: list[TopicScene]


@dataclass(frozen=True, kw_only=True)
class ChatLine(PlacedMemory):
    # It was said to the persona, and no reply to it was ever logged.
    unanswered: bool
    # A reply that waits for the chat client's next request.
    provisional: bool
    cut_off: bool
    # For a reply, the message.
    answers: int | None
    # The kinds that its identity check found.
    faults: list[str]


@dataclass(frozen=True)
class Conversation:
    name: str
    messages: int
    ended_at: datetime
    # The start of the first thing that a user said in it, since many a name is only an id.
    speaker: str | None = None
    opening: str | None = None


# One is outdated if nothing has ended it, but it uses a relation that has changed.
FactState = Literal["holds", "outdated", "coming", "ended", "wrong"]


@dataclass(frozen=True)
class FactInTime:
    # As it stood then: without an end that a later fact gave it.
    fact: Fact
    state: FactState


@dataclass(frozen=True)
class FactVersion(FactInTime):
    # The messages that it came from, and those that said it again.
    lines: list[PlacedMemory]
    repeated_in: list[PlacedMemory]
    # A later fact ended it, or a model corrected it, and nobody has restored it yet.
    can_be_restored: bool


@dataclass(frozen=True)
class UserView:
    # Those who talk most come first.
    speakers: list[str]
    speaker: str | None
    people: list[PersonDetails]
    # The soonest first.
    coming: list[Fact]
    # Whoever they are about, they are in every prompt beside the profile.
    pinned: list[Fact]
    # How many of its users have a persona of their own.
    users: int


@dataclass(frozen=True)
class PlanePoint:
    seq: int
    valence: float
    arousal: float
    at: datetime
    speaker: str | None
    # Its first characters.
    text: str


@dataclass(frozen=True)
class Edge:
    from_seq: int
    to_seq: int
    weight: float


@dataclass(frozen=True)
class Plane:
    # All the appraised memories, of which `points` may be a sample.
    total: int
    points: list[PlanePoint]
    edges: list[Edge]


@dataclass(frozen=True)
class Mean:
    """Of `count` values in a row, from `at` to `ended_at`."""

    at: datetime
    ended_at: datetime
    count: int
    valence: float
    arousal: float


@dataclass(frozen=True)
class Course:
    mood: list[Mean]
    # The appraisals of its perceptions. Imported history shows only here, since it doesn't move the mood.
    heard: list[Mean]


@dataclass(frozen=True, kw_only=True)
class FailedCheck(CheckedDraft):
    at: datetime


@dataclass(frozen=True)
class CheckRecord:
    # Of the latest kept replies, oldest first.
    scores: list[float]
    drift_threshold: float
    drift_replies: int
    # Newest first.
    failed: list[FailedCheck]
    # Pass it as `before` for older failures. None if there are none.
    next: int | None
