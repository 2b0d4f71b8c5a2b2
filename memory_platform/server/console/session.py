"""Signing in and out."""

from dataclasses import dataclass

from fastapi import APIRouter, Request

from memory_platform.access.tokens import CODE_PREFIX, SESSION_PREFIX, exchange_code
from memory_platform.errors import InvalidInputError
from memory_platform.schemas.tokens import Scope
from memory_platform.server.dependencies import Calling, Sharing
from memory_platform.server.failures import RefusedError

router = APIRouter(prefix="/console/session", tags=["console (not stable)"])


@dataclass(frozen=True)
class Session:
    # Of its token. It is no secret.
    id: str
    scope: Scope
    auditor: bool


@dataclass(frozen=True)
class SignedIn:
    token: str


def refuse_stray_code(method: str, path: str, authorization: str | None) -> None:
    """A code that opened other routes could be used unnoticed, without being spent."""
    if CODE_PREFIX in (authorization or "") and (method, path) != ("POST", f"/api{router.prefix}"):
        raise RefusedError(401, "invalid_api_key", "This is a sign-in code, not a token. Open its link in a browser.")


@router.get("")
def show_session(caller: Calling) -> Session:
    """What the token may do."""
    return Session((caller.actor or "").removeprefix("token:"), caller.rights.scope, caller.rights.is_auditor)


@router.post("")
def sign_in(request: Request, caller: Calling) -> SignedIn:
    """Exchange a one-time code, sent as the bearer token, for a session's token."""
    with caller.installation.database.connection() as connection:
        if token := exchange_code(connection, _secret(request)):
            return SignedIn(token)
    raise InvalidInputError("This is no unused sign-in code. Get a link with: memory-platform console")


@router.delete("", status_code=204)
def sign_out(request: Request, shared: Sharing) -> None:
    """Revoke the token if it came from a code. Any other may be in use elsewhere, and is left alone."""
    if (secret := _secret(request)).startswith(SESSION_PREFIX):
        shared.platform.tokens.revoke(secret)


def _secret(request: Request) -> str:
    return request.headers["authorization"].split()[-1]
