"""Tokens for the HTTP server."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args
from uuid import UUID

from memory_platform.schemas.events import Body

Scope = Literal["read", "write", "admin"]
# Each includes those before it.
SCOPES: tuple[Scope, ...] = get_args(Scope)


class TokenCreated(Body):
    TYPE = "token.created"
    TEXT_FIELDS = ()

    id: str
    scope: Scope
    auditor: bool
    personas: list[UUID] | None
    templates: list[UUID]


class TokenRevoked(Body):
    TYPE = "token.revoked"
    TEXT_FIELDS = ()

    id: str


@dataclass(frozen=True)
class Token:
    # What is written with it has the actor token:ID.
    id: str
    name: str | None
    scope: Scope
    # It may see prompts, rejected drafts and retracted text.
    auditor: bool
    # None stands for all, present and future.
    personas: list[str] | None
    templates: list[str]
    requests_per_minute: int
    created_at: datetime
    expires_at: datetime | None
    # The secret, given only when the token is made.
    token: str | None = None
