"""Perceiving, recalling and forgetting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from memory_platform.schemas.audit import Erasure
from memory_platform.schemas.results import Held, Imported, Memory, Perceived
from memory_platform.schemas.values import checked_metadata
from memory_platform.server.admission import Caller
from memory_platform.server.dependencies import (
    PERSONA,
    AddedTo,
    Administered,
    Calling,
    Form,
    IdempotencyKey,
    KnownAt,
    Readable,
    UsersOwn,
    When,
)

router = APIRouter(prefix=PERSONA, tags=["memories"])


class Message(Form):
    text: str
    speaker: str | None = None
    role: Literal["user", "assistant"] = "user"
    conversation: str | None = None
    id: str | int | None = None
    at: str | None = None
    valence: float | None = None
    arousal: float | None = None
    metadata: dict[str, Any] | None = None


class Perception(Message):
    live: bool | None = None
    expected_head: int | None = None


class Messages(Form):
    messages: list[Message]
    live: bool = False


class Retraction(Form):
    seqs: list[int]
    reason: str | None = None


class Forgetting(Form):
    seqs: list[int] = []  # noqa: RUF012  (pydantic copies it)
    conversation: str | None = None
    speaker: str | None = None
    about: str | None = None
    also: list[int] = []  # noqa: RUF012
    reason: str | None = None
    preview: bool = False


@dataclass(frozen=True)
class Recalled:
    memories: list[Memory]
    # The events that could not be searched yet.
    lag: int
    notes: list[str]


@router.post("/perceive")
def perceive(opening: AddedTo, form: Perception, key: IdempotencyKey = None) -> Perceived:
    """Log one message. It waits for no model."""
    with opening as persona:
        return persona.perceive(**form.model_dump(), idempotency_key=key)


@router.post("/perceive-many")
def perceive_many(opening: AddedTo, form: Messages) -> Imported:
    """Log messages as history. All are checked first, and those already there add nothing."""
    with opening as persona:
        return persona.perceive_many((each.model_dump() for each in form.messages), live=form.live)


@router.get("/recall")
def recall(
    persona: Readable,
    query: str,
    k: int = 10,
    kind: Annotated[list[str] | None, Query(description="message, fact, scene or thought. Repeatable.")] = None,
    deep: bool = False,
    speaker: str | None = None,
    conversation: str | None = None,
    metadata: Annotated[str | None, Query(description="A JSON object. Only messages that hold all of it.")] = None,
    now: When = None,
    since: When = None,
    until: When = None,
    as_of: When = None,
    known_at: KnownAt = None,
    *,
    caller: Calling,
) -> Recalled:
    """The best memories first; none if nothing is related. `known_at` needs an auditor."""
    caller.require(auditor=known_at is not None)
    found = persona.recall(
        query,
        k,
        now,
        kind,
        deep,
        speaker=speaker,
        conversation=conversation,
        metadata=checked_metadata(metadata),
        since=since,
        until=until,
        as_of=as_of,
        known_at=known_at,
    )
    return Recalled(list(found), found.lag, found.notes)


@router.post("/retract")
def retract(persona: Administered, form: Retraction) -> list[int]:
    """Hide memories without erasing them. Needs admin. Returns those that are newly hidden."""
    return persona.retract(*form.seqs, reason=form.reason)


@router.post("/forget")
def forget(caller: Calling, persona: UsersOwn, form: Forgetting) -> Erasure:
    """Erase events, a conversation, a speaker or a subject for good; with `preview`, only say what would go.

    Needs admin. With `user` and `about`, write is enough, and only that user's own memories are searched.
    """
    if form.about is None:
        caller.require("admin")
    return as_seen_by(caller, lambda: persona.forget(*form.seqs, **form.model_dump(exclude={"seqs"})))


@router.get("/held")
def show_held(persona: UsersOwn, speaker: str | None = None) -> Held:
    """Everything held about a user, as Markdown. Needs admin, or write with `user`."""
    return persona.held(speaker)


def as_seen_by(caller: Caller, erase: Callable[[], Erasure]) -> Erasure:
    """An erasure reaches forks, which the token may not cover."""
    if caller.rights.personas is None:
        return erase()
    names = {each.name for each in caller.personas()}
    erasure = erase()
    events, kept = ([each for each in listed if each.persona in names] for listed in (erasure.events, erasure.kept))
    return replace(erasure, events=events, kept=kept)
