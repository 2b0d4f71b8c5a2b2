"""Scenes, chapters and rings: their events, and what callers get back.

The two events that draw boundaries hold only numbers and times. They name no sources, so that they outlive an
erasure, and the numbers with them. Every event that holds words names the events that those came from.
"""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, Self

from pydantic import AwareDatetime

from memory_platform.schemas.events import Body, Part
from memory_platform.schemas.results import Memory
from memory_platform.schemas.values import Recording

Reason = Literal["first", "history", "silence", "topic", "mood", "full", "axiom", "anchor", "admin"]


class SceneCut(Part):
    PAST_TIMES = ("started_at", "ended_at")

    number: int
    started_at: AwareDatetime
    ended_at: AwareDatetime
    # Those that join it now.
    message_seqs: tuple[int, ...]
    live: bool


class ScenesCut(Body):
    """Every message up to `through` now has a scene."""

    TYPE = "scene.cut"
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    through: int
    scenes: tuple[SceneCut, ...]

    def as_read(self, recording: Recording) -> Self:
        return self.model_copy(update={"scenes": tuple(each.as_read(recording) for each in self.scenes)})


class SummaryLine(Part):
    message_seqs: tuple[int, ...]
    # The line opens with a speaker's name of this length, unless a model wrote it.
    speaker_chars: int
    is_own: bool
    emphasis_hundredths: int


class Summary(Body):
    # The position up to which it takes changes into account.
    generation: int
    language: Literal["en", "zh"] = "en"
    # Empty if all its sources are gone.
    text: str = ""
    kept_thousandths: int = 1000
    unsupported: int = 0


class SceneSummarised(Summary):
    TYPE = "scene.summarised"
    TEXT_FIELDS = ("text",)
    PAST_TIMES = ("started_at", "ended_at")

    scene: int
    conversation: str | None = None
    started_at: AwareDatetime
    ended_at: AwareDatetime
    # One for each line of the text.
    lines: tuple[SummaryLine, ...] = ()
    source_bytes: int = 0
    # Of those, what didn't repeat a recent message.
    fresh_bytes: int = 0
    tone_thousandths: int = 0
    # Someone in it reports a change in life.
    has_news: bool = False
    term_ids: tuple[int, ...] = ()
    # Candidates for the ring's line; the phrases come with their fitness, in hundredths.
    names: tuple[tuple[str, int], ...] = ()
    mottoes: tuple[tuple[str, int], ...] = ()
    advice: str | None = None
    # The model that was asked. Unless `is_written`, its answer failed the check, and this is the extract.
    model: str | None = None
    prompt_version: int | None = None
    is_written: bool = False

    @property
    def message_seqs(self) -> list[int]:
        return sorted({seq for line in self.lines for seq in line.message_seqs})


class SummaryRequested(Body):
    TYPE = "scene.requested"
    CAN_BE_CHOSEN = False

    scenes: tuple[int, ...]
    room: int
    by_model: bool


class RingPlacement(Part):
    PAST_TIMES = ("started_at", "ended_at")

    number: int
    started_at: AwareDatetime
    ended_at: AwareDatetime
    closed: bool
    reason: Reason
    score_hundredths: int
    cause_seq: int | None
    # Those that join it now.
    scenes: tuple[int, ...]


class RingsPlaced(Body):
    TYPE = "ring.placed"
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    rings: tuple[RingPlacement, ...]
    # The axioms, anchors and requests that were considered.
    cause_seqs: tuple[int, ...]

    def as_read(self, recording: Recording) -> Self:
        return self.model_copy(update={"rings": tuple(each.as_read(recording) for each in self.rings)})


class RingRequested(Body):
    TYPE = "ring.requested"

    # The stage's name, if the admin gave one.
    text: str | None


class ChapterEntry(Part):
    day: date
    parent: int | None
    scenes: tuple[int, ...]
    message_seqs: tuple[int, ...]


class ChapterWritten(Summary):
    TYPE = "chapter.written"
    TEXT_FIELDS = ("text",)

    ring: int
    edition: int
    # One for each line of the text.
    lines: tuple[ChapterEntry, ...] = ()


class RingDescribed(Summary):
    """Its text is the key change."""

    TYPE = "ring.described"
    TEXT_FIELDS = ("text",)
    PAST_TIMES = ("started_at", "ended_at")

    ring: int
    started_at: AwareDatetime
    ended_at: AwareDatetime
    stage: str = ""
    motto: str = ""
    scenes: tuple[int, ...] = ()
    is_final: bool


@dataclass(frozen=True)
class Ring:
    number: int
    # The era that the page folds it into, if any.
    era: int | None
    started_at: datetime
    ended_at: datetime
    stage: str
    motto: str
    change: str
    provisional: bool
    reason: str
    score: float
    # The scenes that its line quotes, and the event that holds the line.
    scenes: list[int]
    seq: int


@dataclass(frozen=True)
class RingPage:
    page: str
    rings: list[Ring]
    notes: list[str]


@dataclass(frozen=True)
class ChapterLine:
    line: int
    # A topic has no parent and no scene of its own.
    parent: int | None
    scene: int | None
    text: str
    # Under a topic, also the scenes that got no line.
    scenes: list[int]
    message_seqs: list[int]


@dataclass(frozen=True)
class Chapter:
    ring: int
    edition: int
    lines: list[ChapterLine]
    notes: list[str]


@dataclass(frozen=True)
class Scene:
    number: int
    ring: int | None
    conversation: str | None
    started_at: datetime
    ended_at: datetime
    closed: bool
    summary: str | None
    # The model that wrote the summary; None for an extract.
    model: str | None
    messages: list[Memory]


@dataclass(frozen=True)
class SummaryLoss:
    layer: str
    number: int
    # The share of its sources' key content that it holds.
    kept: float
    missing: list[str]
    unsupported: list[str]


@dataclass(frozen=True)
class Waking:
    text: str
    notes: list[str]
