"""What the public calls return. `--json` prints these same fields."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from memory_platform.schemas.audit import Problem


@dataclass(frozen=True)
class PersonaSummary:
    name: str
    id: UUID
    created_at: datetime
    head: int
    template: str | None = None
    # Whom it was made for, by the template or persona that `template` names.
    user: str | None = None


@dataclass(frozen=True)
class LoggedEvent:
    seq: int
    type: str
    at: datetime
    recorded_at: datetime
    actor: str
    # None once it is erased.
    body: dict[str, Any] | None
    uid: UUID
    sources: list[UUID]
    saw: list[UUID]


@dataclass(frozen=True)
class Perceived:
    seq: int
    # False if its id or idempotency key had been used, and `seq` is the earlier message's.
    added: bool
    notes: list[str]


@dataclass(frozen=True)
class Speaker:
    # The role, for messages that name nobody.
    name: str
    role: str
    messages: int


@dataclass(frozen=True)
class LeftOut:
    reason: str
    count: int
    first_place: str


@dataclass(frozen=True)
class ImportedFile:
    name: str
    format: str
    encoding: str | None
    # None unless some date could only be read by knowing it.
    date_order: str | None
    messages: int
    conversations: int
    anchors: int
    knowledge: int
    first_at: datetime | None
    last_at: datetime | None
    speakers: list[Speaker]
    left_out: list[LeftOut]


@dataclass(frozen=True)
class Imported:
    persona: str
    added: int
    duplicates: int
    skipped: int
    head: int
    notes: list[str]
    files: list[ImportedFile] = field(default_factory=list)
    # If so, the counts are what would happen.
    dry_run: bool = False
    # What `persona.imports.undo` takes. None unless files added something.
    id: int | None = None


@dataclass(frozen=True)
class Memory:
    seq: int
    # The caller's own id for a message, a fact's id, or a scene's number.
    id: str | None
    kind: str
    conversation: str | None
    speaker: str | None
    role: str | None
    at: datetime
    text: str
    # Comparable only within one recall.
    score: float = 0.0
    # What each signal added to the score.
    why: dict[str, float] = field(default_factory=dict)
    # The characters of `text` that matched best.
    span: tuple[int, int] | None = None
    # It came in a broadcast, and the speaker is the persona that sent it.
    hearsay: bool = False
    # In a user's persona, it is the parent's. Recall gives its seq there, with a minus sign.
    background: bool = False
    # A fact that this message gave has since been ended or corrected.
    outdated: bool = False
    # What the caller gave with the message.
    metadata: dict[str, Any] | None = None
    # The text is a model's caption of a picture that the speaker sent.
    picture: bool = False
    # From deep recall: how surely it answers the question. Unlike the score, it compares between recalls.
    certainty: float | None = None


class Recollection(list[Memory]):
    """The memories, best first. `lag` counts the events not yet searched, and `notes` says what else fell short."""

    def __init__(self, memories: Iterable[Memory] = (), lag: int = 0, notes: Iterable[str] = ()) -> None:
        super().__init__(memories)
        self.lag = lag
        self.notes = list(notes)


@dataclass(frozen=True)
class Segment:
    name: str
    priority: str
    chars: int
    kept_chars: int


@dataclass(frozen=True)
class Context:
    prompt: str
    segments: list[Segment]
    memories: list[Memory]
    notes: list[str]


@dataclass(frozen=True)
class Check:
    name: str
    # None if it could not be made.
    passed: bool | None
    detail: str


@dataclass(frozen=True)
class Progress:
    persona: str
    projection: str
    seq: int
    head: int
    halted: bool
    failed_seq: int | None
    error: str | None


@dataclass(frozen=True)
class Outcome:
    at: datetime
    ok: bool
    detail: str


@dataclass(frozen=True)
class ModelUse:
    purpose: str
    calls: int
    # Those that failed, or were broken off.
    unfinished: int
    prompt_tokens: int
    completion_tokens: int


@dataclass(frozen=True)
class Status:
    database_url: str
    home: str
    personas: int
    # Summed over personas: the events that the slowest projection of each has yet to take in.
    lag: int
    workers: int
    engines: int
    # The embedded language model, while it runs.
    model: str | None
    # The projections that are halted or furthest behind.
    behind: list[Progress]
    # Subjects on which a deriver has failed, and which wait for another attempt.
    failed_derivations: int
    # The latest backup, restore, drill and audit, where there has been one.
    upkeep: dict[str, Outcome]
    # For each scheduled job, the hours between runs; 0 if it is off.
    schedule: dict[str, int]
    # Today (UTC).
    model_use: list[ModelUse]
    # The logs that are known to be damaged, each with its first fault. They are neither signed nor backed up.
    damage: list[Problem] = field(default_factory=list)
    # Users' messages that wait for the model to read them for facts.
    unexamined: int = 0
    # The workers' calls to the model today (UTC), and the installation's cap on them.
    background_calls: int = 0
    background_calls_per_day: int = 0


@dataclass(frozen=True)
class Held:
    """Everything held about a user."""

    # Markdown.
    text: str
    notes: list[str]
