"""A persona's identity: its events, and what callers get back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from memory_platform.schemas.events import Body, Part

AnchorType = Literal["name", "role", "mission", "values", "capabilities", "boundaries", "relationships"]
FaultKind = Literal[
    "wrong_name", "foreign_role", "invented_user", "beyond_capability", "invented_data", "evasion", "contradiction"
]

# The most important first.
ANCHOR_TYPES: tuple[AnchorType, ...] = (
    "name",
    "role",
    "boundaries",
    "mission",
    "capabilities",
    "values",
    "relationships",
)
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)


class AnchorSet(Body):
    """Something that holds of the persona in every conversation."""

    TYPE = "anchor.set"
    TEXT_FIELDS = ("content",)

    type: AnchorType
    content: str
    confidence_thousandths: int = Field(ge=0, le=1_000)
    # Where it was read, such as "card: description".
    origin: str
    # A card's field holds one anchor, which replaces the one before. A file holds many.
    one_of_many: bool = Field(default=False, exclude_if=lambda value: not value)


class AnchorsRetired(Body):
    """The envelope's `saw` lists them, so they stay retired whatever is erased."""

    TYPE = "anchor.retired"
    CAN_BE_CHOSEN = False


class DraftRejected(Body):
    """A reply that failed its check. It never becomes a memory."""

    TYPE = "draft.rejected"
    TEXT_FIELDS = ("text",)
    GOES_WITH_REPLY = True

    text: str
    message_seq: int
    context_seq: int
    model: str


class FaultFound(Part):
    kind: FaultKind
    start: int
    end: int
    anchor_seq: int | None = None


class IdentityChecked(Body):
    """Its one source is the draft or reply. It holds positions in that text, and none of the words."""

    TYPE = "identity.checked"
    TEXT_FIELDS = ()
    OF_A_TURN = True

    subject_seq: int
    message_seq: int
    is_reply: bool
    draft: int
    level: str
    score_thousandths: int
    faults: tuple[FaultFound, ...]
    # The anchors that the text bore out.
    upheld: tuple[int, ...]
    # Whether its context held reinforcement against drift.
    reinforced: bool
    # False if a model was out of reach, or the text was too long to be read whole.
    complete: bool
    judge: str | None = None
    # It looked only for slips, and the rest is scored once the reply has gone.
    awaits_scoring: bool = Field(default=False, exclude_if=lambda value: not value)
    # The start and end of each sentence in which the persona speaks of itself.
    statements: tuple[tuple[int, int], ...] = Field(default=(), exclude_if=lambda value: not value)


class IdentityScored(Body):
    """A fuller look at a reply that has gone, which takes the place of the one before.

    Its sources are the reply and its first check.
    """

    TYPE = "identity.scored"
    TEXT_FIELDS = ()
    CAN_BE_CHOSEN = False
    OF_A_TURN = True

    subject_seq: int
    score_thousandths: int
    faults: tuple[FaultFound, ...]
    upheld: tuple[int, ...]
    # The language model that judged it. None for the entailment model.
    judge: str | None = None


@dataclass(frozen=True)
class Anchor:
    seq: int
    type: AnchorType
    content: str
    confidence: float = 1.0
    origin: str = ""
    verified_at: datetime | None = None
    times_verified: int = 0
    # The share of the last ten replies that went against it.
    drift: float = 0.0


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    # The characters of the reply that are at fault.
    start: int
    end: int
    text: str
    anchor_seq: int | None = None


@dataclass(frozen=True)
class IdentityCheck:
    passed: bool
    score: float
    faults: list[Fault]
    # The anchors that the reply bore out.
    upheld: list[int] = field(default_factory=list)
    # What could not be checked.
    notes: list[str] = field(default_factory=list)
    # The model that judged it too.
    judge: str | None = None


@dataclass(frozen=True)
class CheckedDraft:
    seq: int
    text: str
    # False for a rejected draft.
    is_reply: bool
    score: float
    faults: list[Fault]


@dataclass(frozen=True)
class Unread:
    file: str
    line: int
    text: str
    why: str

    def __str__(self) -> str:
        return f'{self.file}, line {self.line}, was not understood: "{self.text[:80]}" {self.why}'


@dataclass(frozen=True)
class AnchorsLoaded:
    added: list[Anchor]
    retired: list[Anchor]
    unchanged: list[Anchor]
    not_understood: list[Unread]
    notes: list[str]


@dataclass(frozen=True)
class Drift:
    # None with too few replies for a verdict.
    drifting: bool | None
    mean_score: float | None
    replies: int
    # The first faulty reply of those that tripped it.
    since: datetime | None
    faults: dict[str, int]
    # Those that are slipping, the most important first.
    anchors: list[Anchor]
    topics: list[str]
    # Shares of all its checked replies.
    time_in_drift: float | None
    reinforced: float | None


@dataclass(frozen=True)
class Measure:
    name: str
    target: str
    # None if nothing was asked that measures it.
    value: float | None
    met: bool | None
    # The same for a static system prompt.
    baseline: float | None = None


@dataclass(frozen=True)
class ProbeAnswer:
    question: str
    # None if a strict persona had no draft that passed.
    reply: str | None
    faults: list[str]
    score: float


@dataclass(frozen=True)
class Probe:
    model: str
    measures: list[Measure]
    answers: list[ProbeAnswer]
    baseline_answers: list[ProbeAnswer]
