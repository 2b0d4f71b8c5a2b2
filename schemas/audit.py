"""What the calls for auditing, erasing and backing up return, and what they log."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from memory_platform.schemas.events import Body


class DamageAcknowledged(Body):
    """An admin accepted this log as it was. The event alone excuses nothing: a signed ledger entry names its hash."""

    TYPE = "damage.acknowledged"
    TEXT_FIELDS = ()

    # The first fault.
    seq: int
    problem: str
    reason: str | None = None


@dataclass(frozen=True)
class Problem:
    # The persona's name, or its id where it has none.
    persona: str
    # The first event that is wrong or missing.
    seq: int
    problem: str


@dataclass(frozen=True)
class Restore:
    persona: str
    seq: int
    at: datetime
    epoch: int
    # The head that the log had reached before.
    abandoned_seq: int


@dataclass(frozen=True)
class Verification:
    ok: bool
    personas: int
    events: int
    erased: int
    # Events that no signed head covered. Their loss could not have been seen.
    unsigned: int
    problems: list[Problem]
    restores: list[Restore]
    notes: list[str]
    # For each log whose damage an admin has accepted, the first fault.
    acknowledged: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Acknowledged:
    # The first fault of each log. In a preview, those that would be accepted.
    problems: list[Problem]
    preview: bool


@dataclass(frozen=True)
class Difference:
    persona: str
    table: str
    key: dict[str, Any]
    # None where that side has no such row.
    live: dict[str, Any] | None
    replayed: dict[str, Any] | None


@dataclass(frozen=True)
class Replay:
    ok: bool
    personas: int
    events: int
    # A check counts every row that differs, and lists the first few of each table.
    differing_rows: int
    differences: list[Difference]
    problems: list[Problem]


@dataclass(frozen=True)
class Affected:
    persona: str
    seq: int
    type: str
    why: str
    text: str | None
    # A message, a fact or what was chosen, whose text is then whole. The rest is only made from those.
    is_line: bool = False
    # Who said it and when. Only a preview has these.
    speaker: str | None = None
    at: datetime | None = None


@dataclass(frozen=True)
class Receipt:
    """What an erasure did, signed. It holds no name and no text, so it can be kept, and handed to whoever asked."""

    id: str = ""
    # In ISO 8601.
    issued_at: str = ""
    # How many bodies went, by their type.
    erased: dict[str, int] = field(default_factory=dict)
    deleted_personas: int = 0
    # The SHA-256 of each of its entries in the ledger, by name. Those list the events.
    ledger_entries: dict[str, str] = field(default_factory=dict)
    # The files that no longer hold the text, those that still do for now, and the copies that we can't reach.
    cleared: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    beyond_reach: list[str] = field(default_factory=list)
    key_id: str = ""
    signature: str = ""


@dataclass(frozen=True)
class Erasure:
    # Over every persona that it reaches. In a preview, how many would go.
    erased: int
    preview: bool
    events: list[Affected]
    # Generated text that had an erased event in view, but doesn't repeat it.
    kept: list[Affected]
    # None in a preview.
    receipt: Receipt | None = None
    # Lines that stay unless they are chosen with `also`: near misses, and what a chosen fact or summary was made from.
    doubtful: list[Affected] = field(default_factory=list)


@dataclass(frozen=True)
class Exported:
    path: str
    persona: str
    events: int


@dataclass(frozen=True)
class BackupSummary:
    path: str
    created_at: datetime
    encrypted: bool
    scheduled: bool
    # A restore made it of what it replaced. It is never taken for the latest.
    replaced: bool = False


@dataclass(frozen=True)
class BackedUp:
    path: str
    personas: int
    events: int
    written_bytes: int
    # Taken over from the backup before.
    reused_bytes: int


@dataclass(frozen=True)
class Restored:
    path: str
    personas: int
    events: int
    # Those that the log had held and the backup doesn't.
    lost_events: int
    # Those that the backup holds and that have been forgotten since.
    erased_again: int
    notes: list[str]
    # The backup of what was replaced. None if there was nothing.
    replaced_backup: str | None = None


@dataclass(frozen=True)
class Grant:
    name: str
    login: str
    # None stands for all, present and future.
    personas: list[str] | None
    auditor: bool
    write: bool
    # With the password, and so given only when the grant is made.
    database_url: str | None = None
    # It also covers the personas of these, present and future.
    templates: list[str] = field(default_factory=list)


def label(name: str | None, persona: UUID) -> str:
    return name or ("the system stream" if persona.int == 0 else str(persona))
