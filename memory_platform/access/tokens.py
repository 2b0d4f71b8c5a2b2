"""Making, finding and revoking tokens, and signing a browser in. Only the tokens' hashes are stored.

A sign-in link holds a one-time code, which the page exchanges for a token that no URL ever held. A code is stored as a
token. Its text says what it is and how long the session lasts, and the stored hash covers both.
"""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from uuid import UUID

from memory_platform.audit.ledger import LedgerEntry, write_entry
from memory_platform.errors import ConflictError, NotFoundError
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.mutex import take_turn
from memory_platform.log.personas import SYSTEM
from memory_platform.schemas.events import Part
from memory_platform.schemas.limits import DEFAULT_REQUESTS_PER_MINUTE
from memory_platform.schemas.tokens import Scope, Token, TokenCreated, TokenRevoked
from memory_platform.services.database import Connection
from memory_platform.services.storage import Store

_PREFIX = "mp_"
# For a query on log.stream, named s, that is given the `personas` and `templates` of some rights.
COVERED = """(
    %(personas)s::uuid[] IS NULL OR s.persona = ANY(%(personas)s) OR s.template = ANY(%(personas)s)
    OR coalesce(s.template, s.persona) = ANY(%(templates)s::uuid[])
    OR (SELECT parent.template FROM log.stream parent WHERE parent.persona = s.template) = ANY(%(templates)s)
)"""


class Rights(Part):
    scope: Scope
    is_auditor: bool
    personas: list[UUID] | None
    templates: list[UUID]


class StoredToken(Rights):
    """A row of access.token."""

    id: str
    name: str | None
    digest: str
    requests_per_minute: int
    created_at: datetime
    expires_at: datetime | None

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)


_COLUMNS = ", ".join(StoredToken.model_fields)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(
    connection: Connection,
    name: str | None,
    rights: Rights,
    requests_per_minute: int,
    expires_at: datetime | None,
    prefix: str = _PREFIX,
) -> Token:
    id = secrets.token_hex(6)
    secret = f"{prefix}{id}_{secrets.token_hex(24)}"
    token = StoredToken(
        **vars(rights),
        id=id,
        name=name,
        digest=digest_of(secret),
        requests_per_minute=requests_per_minute,
        created_at=datetime.now(UTC),
        expires_at=expires_at,
    )
    with connection.transaction():
        take_turn(connection, "granting")
        connection.execute("DELETE FROM access.token WHERE expires_at <= now()")
        connection.execute("DELETE FROM access.allowance WHERE token NOT IN (SELECT id FROM access.token)")
        if not _add(connection, token):
            raise ConflictError(f'A token named "{name}" exists. To change it, revoke it first.')
        created = TokenCreated(
            id=id, scope=token.scope, auditor=token.is_auditor, personas=token.personas, templates=token.templates
        )
        append_one(connection, SYSTEM, NewEvent(created))
    return described(connection, token, secret)


def find_token(connection: Connection, secret: str) -> StoredToken | None:
    """Even if it has expired."""
    return next(iter(_select(connection, "WHERE digest = %s", [digest_of(secret)])), None)


def read_tokens(connection: Connection) -> list[StoredToken]:
    return [token for token in _select(connection, "ORDER BY created_at", []) if not token.is_expired]


def revoke_token(connection: Connection, store: Store, which: str) -> Token:
    """`which` is its id, its name, or the secret itself."""
    with connection.transaction():
        take_turn(connection, "granting")
        found = _select(connection, "WHERE %s IN (id, name) OR digest = %s", [which, digest_of(which)])
        if not found:
            shown = "that secret" if which.startswith(_PREFIX) else f'the id or name "{which}"'
            raise NotFoundError(f"No token has {shown}. List them with: memory-platform token list")
        token = min(found, key=lambda each: each.id != which)
        write_entry(store, LedgerEntry(revoked_tokens=(token.id,)))
        _remove(connection, token)
    return described(connection, token)


def restore_tokens(connection: Connection, saved: Iterable[StoredToken], ledger: Sequence[LedgerEntry]) -> None:
    """Bring back those that are missing, and end those that were ever revoked."""
    revoked = {id for entry in ledger for id in entry.revoked_tokens}
    for token in read_tokens(connection):
        if token.id in revoked:
            _remove(connection, token)
    for token in saved:
        if token.id not in revoked:
            _add(connection, token)


def described(connection: Connection, token: StoredToken, secret: str | None = None) -> Token:
    rows = connection.execute(
        "SELECT name, template_name FROM log.stream WHERE persona = ANY(%s::uuid[]) ORDER BY 1, 2",
        [[*(token.personas or ()), *token.templates]],
    ).fetchall()
    return Token(
        id=token.id,
        name=token.name,
        scope=token.scope,
        auditor=token.is_auditor,
        personas=None if token.personas is None else [name for name, _ in rows if name],
        templates=[name for _, name in rows if name],
        requests_per_minute=token.requests_per_minute,
        created_at=token.created_at,
        expires_at=token.expires_at,
        token=secret,
    )


def _select(connection: Connection, rest: str, values: list[str]) -> list[StoredToken]:
    rows = connection.execute(f"SELECT {_COLUMNS} FROM access.token {rest}", values)
    return [StoredToken(**dict(zip(StoredToken.model_fields, row, strict=True))) for row in rows]


def _add(connection: Connection, token: StoredToken) -> bool:
    values = ", ".join(f"%({name})s" for name in StoredToken.model_fields)
    statement = f"INSERT INTO access.token ({_COLUMNS}) VALUES ({values}) ON CONFLICT DO NOTHING"
    return bool(connection.execute(statement, vars(token)).rowcount)


def _remove(connection: Connection, token: StoredToken) -> None:
    connection.execute("DELETE FROM access.token WHERE id = %s", [token.id])
    append_one(connection, SYSTEM, NewEvent(TokenRevoked(id=token.id)))


CODE_PREFIX = "mp_once_"
SESSION_PREFIX = "mp_session_"
_CODE_LIFE = timedelta(minutes=5)


def create_code(connection: Connection, rights: Rights, session_s: int) -> Token:
    expires_at, prefix = datetime.now(UTC) + _CODE_LIFE, f"{CODE_PREFIX}{session_s}_"
    return create_token(connection, None, rights, DEFAULT_REQUESTS_PER_MINUTE, expires_at, prefix)


def exchange_code(connection: Connection, code: str) -> str | None:
    """The session's secret. One statement both spends the code and makes that, so only one caller can get it."""
    if not code.startswith(CODE_PREFIX):
        return None
    session_s = code.split("_")[2]
    if not session_s.isdecimal():
        return None
    secret = f"{SESSION_PREFIX}{secrets.token_hex(24)}"
    spent = connection.execute(
        "UPDATE access.token SET digest = %s, expires_at = now() + %s WHERE digest = %s AND expires_at > now()",
        [digest_of(secret), timedelta(seconds=int(session_s)), digest_of(code)],
    )
    return secret if spent.rowcount else None
