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

Reason = Literal["first", "history", "silence", "topic", "mood", "full", "life", "axiom", "anchor", "admin"]
# How much a line matters, by the model. "none" marks the extract of a scene in which it found only small talk.
Weight = Literal["turning", "notable", "minor", "none"]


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
    weight: Weight | None = None
    # It is intimate, or was told in confidence, and so goes into no higher layer.
    is_private: bool = False


class Mention(Part):
    """Something that a scene talks about, as a whole phrase."""

    text: str = ""
    # The same for all phrases about one thing.
    term_id: int = 0
    message_seq: int = 0
    times: int = 1
    weight_hundredths: int = 0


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
    mentions: tuple[Mention, ...] = ()
    # Only version 0.1.0 wrote these three.
    names: tuple[tuple[str, int], ...] = ()
    mottoes: tuple[tuple[str, int], ...] = ()
    advice: str | None = None
    # The model that was asked. Unless `is_written`, nothing of its answer was kept, and this is the extract.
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


class HistoryRequested(Body):
    """The model is to write all scenes before this event, as it always does the live ones."""

    TYPE = "scene.history_requested"
    CAN_BE_CHOSEN = False


class SummaryRefused(Body):
    """Words of a model's that failed a check. Its sources are all that the model was shown for them."""

    TYPE = "summary.refused"
    FALLS_WITH_SOURCE = False

    # Such as "scene 7", "topic of ring 2" or "era from ring 1".
    part: str
    text: str
    reason: str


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
    # It has just given its later scenes to a new ring.
    is_divided: bool = False


class RingsPlaced(Body):
    TYPE = "ring.placed"
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    rings: tuple[RingPlacement, ...]
    # The axioms, anchors and requests that were considered.
    cause_seqs: tuple[int, ...]
    # The facts and summaries whose changes of life were considered.
    change_seqs: tuple[int, ...] = ()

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
    # How strongly it asks to be among the recent lines of a prompt.
    worth_hundredths: int = 0
    # Set on a model's line. A "turning" one stays true of its day, whatever came after.
    weight: Weight | None = None
    # It tells of a plan or a question that the chapter doesn't settle.
    is_open: bool = False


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
    # The messages that it gives as how things stand. It is marked once one is outdated. Version 0.1.0 left this out.
    message_seqs: tuple[int, ...] | None = None
    # Set if its words are a model's.
    model: str | None = None
    # The model wrote it when the ring had closed, so it is never replaced.
    is_settled: bool = False


class RingChecked(Body):
    """These editions of a ring's chapter and line would come out the same, so there are no new ones."""

    TYPE = "ring.checked"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    IS_BOOKKEEPING = True

    ring: int
    generation: int
    chapter_seq: int | None
    line_seq: int | None


class WrittenTopic(Part):
    # Empty if the model's was refused.
    title: str
    scenes: tuple[int, ...]


class RingWritten(Body):
    """What passed the checks of a model's words for a ring. The chapter and the line are put together from it."""

    TYPE = "ring.written"

    ring: int
    generation: int
    model: str
    prompt_version: int
    topics: tuple[WrittenTopic, ...]
    stage: str
    motto: str
    # The key change.
    text: str
    # The scenes of the lines that those three cite, and the messages that they give as how things stand.
    scenes: tuple[int, ...]
    message_seqs: tuple[int, ...]
    # The first message of each line that tells of something still open.
    open_seqs: tuple[int, ...]


class EraWritten(Body):
    TYPE = "era.written"
    TEXT_FIELDS = ("text",)

    # In order of time.
    rings: tuple[int, ...]
    model: str
    prompt_version: int
    # Empty if the model's was refused.
    text: str
    cited_rings: tuple[int, ...]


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
    # The model that wrote its line; None for an extract.
    model: str | None = None
    # Something that its line tells has changed since.
    outdated: bool = False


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
class RefusedSummary:
    part: str
    text: str
    reason: str


@dataclass(frozen=True)
class SummariesWritten:
    calls: int
    # How many of each the model was asked for.
    scenes: int
    rings: int
    eras: int
    refused: list[RefusedSummary]
    # What still waits, and the calls that it would take. Each change of life that is found may add a ring to those.
    pending_scenes: int
    pending_rings: int
    pending_calls: int


@dataclass(frozen=True)
class Waking:
    text: str
    notes: list[str]
