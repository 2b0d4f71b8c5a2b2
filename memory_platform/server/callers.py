"""Who is asking, and which personas they may reach."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from memory_platform.access.tokens import COVERED, Rights
from memory_platform.api.persona import Persona
from memory_platform.api.templates import Templates
from memory_platform.errors import InvalidInputError, NotFoundError
from memory_platform.installation import Installation
from memory_platform.log.personas import checked_name
from memory_platform.log.settings import read_settings
from memory_platform.schemas.results import PersonaSummary
from memory_platform.schemas.tokens import SCOPES, Scope
from memory_platform.server.failures import RefusedError
from memory_platform.templates.members import checked_user


class Named(NamedTuple):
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

    def find(self, name: str) -> Named:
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
        return Named(*row)

    def persona(self, name: str, user: str | None = None, *, create: bool = False) -> Persona:
        """The persona that holds what this user says. With `create`, it is made if need be."""
        return self.open(self.find(name), user, create=create)

    def open(self, found: Named, user: str | None, *, create: bool) -> Persona:
        if user is not None and not self.is_shared(found):
            return self.users_own(found, user, create=create)
        if found.is_template:
            raise InvalidInputError(f'"{found.name}" is a template, with a persona for each user. Give the `user`.')
        return Persona(self.installation, found.id, found.name, user=None if user is None else checked_user(user))

    def users_own(self, found: Named, user: str, *, create: bool) -> Persona:
        if found.is_template:
            return Templates(self.installation).persona(found.name, user, create=create)
        return Persona(self.installation, found.id, found.name).user(user, create=create)

    def is_shared(self, found: Named) -> bool:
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
