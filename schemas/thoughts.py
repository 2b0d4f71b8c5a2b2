"""The thought stream's events and results. In events, attention and K are in hundredths of a point."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime

from memory_platform.schemas.events import Body

Outcome = Literal["thought", "repeat", "nothing", "failed"]
Status = Literal["active", "off", "proposed"]


class ItemAttended(Body):
    """A perception's type and score. Its source is the perception, and a later one takes its place."""

    TYPE = "item.attended"
    TEXT_FIELDS = ()

    seq: int
    type: str
    attention: int
    # How strongly it raises related items later, in hundredths. With 0, it didn't settle.
    pull: int = 0
    # The settled memory that raised it.
    raised_by: int | None = None
    live: bool = False
    # Set if a language model gave the score.
    model: str | None = None


class ThoughtFormed(Body):
    """Its sources are the item that set it off, and all that the role was shown."""

    TYPE = "thought.formed"
    TEXT_FIELDS = ("text",)
    PAST_TIMES = ("at",)

    type: str
    text: str
    attention: int
    at: AwareDatetime
    cause_seq: int | None = None
    depth: int = 0
    role: str | None = None
    model: str | None = None
    # Only a conclusion can be recalled.
    concludes: bool = False


class RoleFired(Body):
    """One model call. Its source is the item."""

    TYPE = "role.fired"
    TEXT_FIELDS = ()

    seq: int
    role: str
    k: int
    outcome: Outcome
    model: str | None = None


class RoleDefined(Body):
    """It replaces any role of that name, at once or when it is approved."""

    TYPE = "role.defined"
    TEXT_FIELDS = ("text",)

    name: str
    inputs: tuple[str, ...]
    output: str
    threshold: int
    # The template.
    text: str
    chinese_text: str | None = None
    # How its thoughts push the mood, in thousandths.
    valence: int = 0
    proposed: bool = False


class RoleTuned(Body):
    TYPE = "role.tuned"
    TEXT_FIELDS = ()

    name: str
    threshold: int | None = None
    on: bool | None = None


class TypeDefined(Body):
    TYPE = "type.defined"
    TEXT_FIELDS = ("text",)

    name: str
    # What it means.
    text: str
    # A perception that is like one of these gets the type.
    examples: tuple[str, ...] = ()


class RoleRemoved(Body):
    """A built-in role of that name comes back as it was. An output type that only this role made goes with it."""

    TYPE = "role.removed"
    TEXT_FIELDS = ()

    name: str


class TypeRemoved(Body):
    """A built-in type of that name comes back as it was."""

    TYPE = "type.removed"
    TEXT_FIELDS = ()

    name: str


class ProposalDecided(Body):
    """Its source is the proposed role, with which its output type stands or falls."""

    TYPE = "role.decided"

    seq: int
    approved: bool


@dataclass(frozen=True)
class Thought:
    """An item of the stream: a perception, a thought, an emotion or a motive."""

    seq: int
    type: str
    attention: float
    text: str
    at: datetime
    # The role that wrote it.
    role: str | None
    # The item that set it off.
    cause: int | None
    # The memory that raised its attention.
    raised_by: int | None
    # Whether it has gone into long-term memory, from where it raises related items.
    settled: bool


@dataclass(frozen=True)
class Role:
    name: str
    inputs: list[str]
    output: str
    threshold: float
    template: str
    chinese_template: str | None = None
    valence: float = 0
    status: Status = "active"
    # The event that defined it; None for a built-in one.
    seq: int | None = None


@dataclass(frozen=True)
class ItemType:
    name: str
    meaning: str
    examples: list[str]
    seq: int | None = None


@dataclass(frozen=True)
class Trial:
    """What a role would make of an item."""

    prompt: str
    attention: float
    # What the attention must exceed: the role's threshold plus K.
    needs: float
    would_fire: bool
    drew_on: list[int]
    # None if the model wasn't asked.
    text: str | None


@dataclass(frozen=True)
class DriverState:
    k: float
    asleep: bool
    # The roles that could still fire on an item of the highest attention.
    awake_roles: list[str]
    calls_last_minute: int
    calls_today: int
    daily_budget: int
    working_memory: list[Thought]


@dataclass(frozen=True)
class Thinking:
    thoughts: list[Thought]
    calls: int
    # Why it stopped.
    notes: list[str]


@dataclass(frozen=True)
class Cause:
    seq: int
    # Its type in the stream, or else the event's.
    type: str
    text: str | None
    attention: float | None
    role: str | None
    # The step that it explains; None for the one that was asked about.
    explains: int | None
    how: Literal["asked", "set off by", "drew on", "raised by", "read in", "made from"]
    depth: int


@dataclass(frozen=True)
class Reflection:
    seq: int
    # Each comes straight after the step that it explains, or after that step's earlier causes.
    causes: list[Cause]
    notes: list[str]


@dataclass(frozen=True)
class Learned:
    # The document's own event. Forgetting it forgets its statements, and what was concluded from them.
    seq: int
    name: str
    added: int
    duplicates: int
    # Of all its statements, by kind.
    kinds: dict[str, int]
    notes: list[str]
