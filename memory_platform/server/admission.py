"""Who is asking: checking their token, holding it to its rate, and which personas they may reach."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from memory_platform.access.tokens import COVERED, Rights, StoredToken, digest_of, find_token
from memory_platform.api.persona import Persona
from memory_platform.api.templates import Templates
from memory_platform.errors import InvalidInputError, NotFoundError, ServiceError
from memory_platform.installation import Installation
from memory_platform.log.personas import checked_name
from memory_platform.log.settings import read_settings
from memory_platform.schemas.results import PersonaSummary
from memory_platform.schemas.tokens import SCOPES, Scope
from memory_platform.server.failures import RefusedError
from memory_platform.server.rates import Allowance
from memory_platform.services.database import reusing_plans
from memory_platform.templates.members import NoSuchUserError, checked_user


class NamedStream(NamedTuple):
    id: UUID
    name: str
    is_template: bool


@dataclass(frozen=True)
class Caller:
    installation: Installation
    rights: Rights
    actor: str | None = None
    # The token was taken on an earlier check's word, since the database is out of reach.
    is_unchecked: bool = False

    @property
    def coverage(self) -> dict[str, object]:
        return {"personas": self.rights.personas, "templates": self.rights.templates}

    def may(self, scope: Scope) -> bool:
        return SCOPES.index(self.rights.scope) >= SCOPES.index(scope)

    def require(self, scope: Scope = "read", *, auditor: bool = False, everyone: bool = False) -> None:
        if not self.may(scope):
            raise _forbidden(f"has the scope {self.rights.scope}, and this needs {scope}", f"--scope {scope}")
        if auditor and not self.rights.is_auditor:
            raise _forbidden("may not see prompts, drafts or retracted text", "--auditor")
        if everyone and self.rights.personas is not None:
            raise _forbidden("covers only some personas, and this concerns them all", f"--scope {scope}")

    def find(self, name: str) -> NamedStream:
        """By name or id. What the token doesn't cover gets the same error as what doesn't exist."""
        name, id = checked_name(name), None
        with suppress(ValueError):
            id = UUID(name)
        with self.installation.database.connection() as connection:
            row = connection.execute(
                f"""
                SELECT persona, coalesce(name, template_name), name IS NULL FROM log.stream s
                WHERE (coalesce(name, template_name) = %(name)s OR persona = %(id)s)
                    AND coalesce(name, template_name) IS NOT NULL AND {COVERED}
                ORDER BY persona = %(id)s DESC LIMIT 1
                """,
                {"name": name, "id": id} | self.coverage,
            ).fetchone()
        if row is None:
            raise NotFoundError(f'No persona named "{name}" is open to this token. List those that are at /v1/models.')
        return NamedStream(*row)

    def persona(self, name: str, user: str | None = None, *, create: bool = False) -> Persona:
        """The persona that holds what this user says. With `create`, it is made if need be."""
        return self.open(self.find(name), user, create=create)

    def for_one_user(self, name: str, user: str | None) -> Persona:
        """An app may look after what one of its users has said. The persona's own memory is an admin's matter."""
        self.require("write")
        persona = self.persona(name, user)
        if not persona._is_one_users:
            self.require("admin")
        return persona

    def open(self, found: NamedStream, user: str | None, *, create: bool) -> Persona:
        if user is not None and not self.is_shared(found):
            return self.users_own(found, user, create=create)
        if found.is_template:
            raise InvalidInputError(f'"{found.name}" is a template, with a persona for each user. Give the `user`.')
        return Persona(self.installation, found.id, found.name, user=None if user is None else checked_user(user))

    @contextmanager
    def adding_to(self, found: NamedStream, user: str | None) -> Iterator[Persona]:
        """A newcomer's persona is made in one transaction with the write, so a write that is refused makes none."""
        try:
            persona = self.open(found, user, create=False)
        except NoSuchUserError:
            persona = None
        if persona:
            yield persona
        else:
            with self.installation.database.all_or_nothing(found.id):
                yield self.open(found, user, create=True)

    def users_own(self, found: NamedStream, user: str, *, create: bool) -> Persona:
        if found.is_template:
            return Templates(self.installation).persona(found.name, user, create=create)
        return Persona(self.installation, found.id, found.name).user(user, create=create)

    def is_shared(self, found: NamedStream) -> bool:
        if found.is_template:
            return False
        with self.installation.database.connection() as connection:
            return read_settings(connection, found.id).shared_memory

    def personas(self, *, after: str = "", most: int | None = None, of_users: bool = True) -> list[PersonaSummary]:
        """By name. Without `of_users`, a template or persona that it covers stands for its users'."""
        with self.installation.database.connection() as connection:
            rows = connection.execute(
                f"""
                SELECT p.persona, p.id, p.created_at, p.head, p.template, p.template_user
                FROM memory.personas p JOIN log.stream s ON s.persona = p.id
                WHERE s.name > %(after)s AND {COVERED}
                    AND (%(of_users)s OR p.template IS NULL OR s.template_user IS NULL OR s.persona = ANY(%(personas)s))
                ORDER BY s.name LIMIT %(most)s
                """,
                {"after": after, "most": most, "of_users": of_users} | self.coverage,
            )
            return [PersonaSummary(*row) for row in rows]

    def covers_template(self, template: UUID) -> bool:
        return self.rights.personas is None or template in self.rights.templates


def _forbidden(lack: str, flag: str) -> RefusedError:
    return RefusedError(403, "forbidden", f"This token {lack}. Make another with: memory-platform token create {flag}")


# For this long after its last check, a token can go on chatting while the database is out of reach.
_TRUSTED_S = 3_600
# After a failure, such tokens don't wait for the database again so soon.
_REST_S = 5


@dataclass
class _Seen:
    token: StoredToken
    checked_at: float
    allowance: Allowance


class Admission:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._seen: dict[str, _Seen] = {}
        self._rests_until = 0.0

    @reusing_plans()
    def admit(self, authorization: str | None, *, even_unchecked: bool = False) -> Caller:
        secret = _secret_in(authorization)
        seen, now = self._seen.get(digest_of(secret)), time.monotonic()
        is_trusted = even_unchecked and seen and now - seen.checked_at < _TRUSTED_S and not seen.token.is_expired
        is_unchecked = bool(is_trusted) and now < self._rests_until
        try:
            seen = seen if is_unchecked else self._check(secret)
        except ServiceError:
            self._rests_until, is_unchecked = time.monotonic() + _REST_S, True
            if not is_trusted:
                raise
        assert seen is not None
        seen.allowance.spend(ask_database=not is_unchecked)
        return Caller(self._installation, seen.token, f"token:{seen.token.id}", is_unchecked)

    def check_again(self, authorization: str | None) -> None:
        """For a stream that is open already, and so costs nothing."""
        self._check(_secret_in(authorization))

    def _check(self, secret: str) -> _Seen:
        with self._installation.database.connection() as connection:
            token = find_token(connection, secret)
        if token is None or token.is_expired:
            self._seen.pop(digest_of(secret), None)
            raise _unauthorised("This token has expired" if token else "This token is unknown or revoked")
        now = time.monotonic()
        seen = self._seen.setdefault(token.digest, _Seen(token, now, Allowance(self._installation.database, token)))
        seen.checked_at = now
        return seen


def _secret_in(authorization: str | None) -> str:
    scheme, _, secret = (authorization or "").strip().partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise _unauthorised("Send a token, as Authorization: Bearer TOKEN")
    return secret.strip()


def _unauthorised(cause: str) -> RefusedError:
    return RefusedError(401, "invalid_api_key", f"{cause}. Make one with: memory-platform token create")
