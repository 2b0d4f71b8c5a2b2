"""What routes take: what the process shares, the caller, a persona that the caller may use, and a place in a list."""

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Header, Path, Query, Request
from pydantic import BaseModel, ConfigDict

from memory_platform.api.persona import Persona
from memory_platform.api.platform import Platform
from memory_platform.errors import InvalidInputError
from memory_platform.schemas.limits import MAX_PAGE_ITEMS
from memory_platform.schemas.tokens import Scope
from memory_platform.server.admission import Admission, Caller
from memory_platform.server.console.replies import Replies
from memory_platform.server.metrics import Metrics
from memory_platform.server.streaming import Places


@dataclass(frozen=True)
class Shared:
    platform: Platform
    admission: Admission
    metrics: Metrics
    replies: Replies
    stopping: threading.Event
    turns: Places = field(default_factory=lambda: Places("turns"))
    followers: Places = field(default_factory=lambda: Places("event streams"))


T = TypeVar("T")

PERSONA = "/personas/{persona}"


class Form(BaseModel):
    """A request's body. A misspelt field is refused, since leaving it out could change the meaning."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _shared(request: Request) -> Shared:
    shared: Shared = request.app.state.shared
    return shared


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    """Leaving a misspelt parameter out could change the meaning: without `user`, a deletion takes every user."""
    for name in given:
        if name not in known:
            raise InvalidInputError(f"Unknown query parameter {name[:40]!r}. This takes: {', '.join(known) or 'none'}.")


async def only_declared_parameters(request: Request) -> None:
    refuse_unknown(request.query_params, request.app.state.query_parameters[request.scope["route"].name])


Calling = Annotated[Caller, Depends(_caller)]
Sharing = Annotated[Shared, Depends(_shared)]
PersonaName = Annotated[str, Path(description="A persona's name or id; or a template's, with `user`.")]
UserId = Annotated[str | None, Query(description="The id of the user whose own persona is meant.")]


def _persona_for(scope: Scope, *, auditor: bool = False) -> Any:
    def persona(caller: Calling, persona: PersonaName, user: UserId = None) -> Persona:
        caller.require(scope, auditor=auditor)
        return caller.persona(persona, user)

    return Depends(persona)


def _users_own(caller: Calling, persona: PersonaName, user: UserId = None) -> Persona:
    return caller.for_one_user(persona, user)


def _opener_for(scope: Scope) -> Any:
    def opener(caller: Calling, persona: PersonaName, user: UserId = None) -> AbstractContextManager[Persona]:
        caller.require(scope)
        return caller.adding_to(caller.find(persona), user)

    return Depends(opener)


def _everyone_for(scope: Scope) -> Any:
    async def check(caller: Calling) -> None:
        caller.require(scope, everyone=True)

    return Depends(check)


Readable = Annotated[Persona, _persona_for("read")]
Auditable = Annotated[Persona, _persona_for("read", auditor=True)]
Writable = Annotated[Persona, _persona_for("write")]
Administered = Annotated[Persona, _persona_for("admin")]
UsersOwn = Annotated[Persona, Depends(_users_own)]
# Only a request that stores something new makes a user's persona. It does its write inside this.
AddedTo = Annotated[AbstractContextManager[Persona], _opener_for("write")]
READS_ALL, ADMINISTERS_ALL = _everyone_for("read"), _everyone_for("admin")

IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A request that is sent again with the same key adds nothing."),
]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS, description="The most items on a page.")]
After = Annotated[int, Query(ge=0, lt=2**63, description="The `next` of the page before.")]
When = Annotated[str | None, Query(description="A time in ISO 8601, or a date.")]
KnownAt = Annotated[str | None, Query(description="As the log had it at this seq or time.")]


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    # Pass it as `after` for the next page. None on the last.
    next: int | str | None


def page_of(items: Sequence[T], limit: int, key: Callable[[T], int | str]) -> Page[T]:
    """`items` holds more than `limit` if there is a further page."""
    return Page(list(items[:limit]), key(items[limit - 1]) if len(items) > limit else None)


def page_after(items: Sequence[T], after: int, limit: int, key: Callable[[T], int]) -> Page[T]:
    return page_of(sorted((each for each in items if key(each) > after), key=key), limit, key)
