"""Mood, the engine, identity and the thought stream."""

from typing import Annotated

from fastapi import APIRouter, Query

from memory_platform.schemas.emotion import Association, Mood
from memory_platform.schemas.engine import EngineState
from memory_platform.schemas.identity import Anchor, Drift
from memory_platform.schemas.thoughts import Reflection, Role, Thought
from memory_platform.server.dependencies import (
    PERSONA,
    Administered,
    Auditable,
    Calling,
    KnownAt,
    Limit,
    Readable,
    When,
)

router = APIRouter(prefix=PERSONA, tags=["faculties"])


@router.get("/mood")
def show_mood(
    caller: Calling, persona: Readable, as_of: When = None, known_at: KnownAt = None, history: int = 60
) -> Mood:
    """`history` is how many of its moves to list. `known_at` needs an auditor."""
    caller.require(auditor=known_at is not None)
    return persona.emotion.mood(as_of=as_of, known_at=known_at, history=history)


@router.get("/associations/{seq}")
def associate(persona: Readable, seq: int, k: int = 10, hops: int | None = None) -> list[Association]:
    """The memories that emotional edges lead to from this one."""
    return persona.emotion.associate(seq, k, hops=hops)


@router.get("/state")
def show_state(persona: Readable) -> EngineState:
    return persona.engine.state()


@router.get("/anchors")
def list_anchors(persona: Readable) -> list[Anchor]:
    return persona.identity.anchors()


@router.get("/drift")
def show_drift(persona: Readable) -> Drift:
    return persona.identity.drift()


@router.get("/thoughts")
def list_thoughts(
    persona: Readable,
    last: Limit = 100,
    types: Annotated[list[str] | None, Query(alias="type")] = None,
    min_attention: float = 0,
) -> list[Thought]:
    """The latest items of the stream, oldest first."""
    return persona.thoughts.list(last=last, types=types or (), min_attention=min_attention)


@router.get("/why/{seq}")
def trace_causes(persona: Auditable, seq: int) -> Reflection:
    """Trace any event back through its causes. Needs an auditor."""
    return persona.thoughts.why(seq)


@router.get("/roles")
def list_roles(persona: Auditable) -> list[Role]:
    """The proposals that wait come last. Needs an auditor, since a role is a prompt."""
    return persona.roles.list()


@router.post("/roles/{name}/approve")
def approve_role(persona: Administered, name: str) -> Role:
    """Needs admin."""
    return persona.roles.approve(name)


@router.post("/roles/{name}/reject", status_code=204)
def reject_role(persona: Administered, name: str) -> None:
    """Needs admin."""
    persona.roles.reject(name)
