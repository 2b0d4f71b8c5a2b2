"""A turn, and its explanation."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memory_platform.schemas.emotion import Attention
from memory_platform.schemas.identity import CheckedDraft, IdentityCheck
from memory_platform.schemas.results import Check, Memory, Segment


@dataclass(frozen=True)
class Turn:
    reply: str
    # The reply's own position, which `explain` takes.
    seq: int
    message_seq: int
    memories: list[Memory]
    model: str
    notes: list[str]
    # None with the verifier off.
    check: IdentityCheck | None = None


@dataclass(frozen=True)
class Explanation:
    # The reply's position; for a turn that got no reply, its context's.
    seq: int
    at: datetime
    message_seq: int
    message: str
    reply: str | None
    model: str | None
    prompt: str
    # The JSON body that the model's server was sent.
    request: dict[str, Any]
    reasoning: str | None
    memories: list[Memory]
    segments: list[Segment]
    # As they were for that turn.
    settings: dict[str, Any]
    checks: list[Check]
    # What the prompt quoted that has been erased or retracted since.
    erased: list[int]
    retracted: list[int]
    # The state, the card, the vetoes and the monologue. None if emotion took no part.
    attention: Attention | None = None
    # Those that were rejected, and then the reply, each with its identity check.
    drafts: list[CheckedDraft] = field(default_factory=list)
    # The field as the turn found it. None if the engine took no part.
    tick: int | None = None
    net_phi: float | None = None
