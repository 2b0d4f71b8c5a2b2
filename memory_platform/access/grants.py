"""Making, listing and revoking logins."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from uuid import UUID

import psycopg
from psycopg import sql

from memory_platform.access import logins
from memory_platform.audit.ledger import LedgerEntry, write_entry
from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError, ServiceError
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.mutex import take_turn
from memory_platform.log.personas import SYSTEM
from memory_platform.log.templates import names as template_names
from memory_platform.schemas.audit import Grant
from memory_platform.schemas.events import LoginGranted, LoginRevoked, Part
from memory_platform.services.database import Connection, Database, is_neon
from memory_platform.services.storage import Store

_LABEL = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_RESERVED = ("readers", "writers", "sql")


class Login(Part):
    """A row of access.login."""

    name: str
    label: str
    is_auditor: bool
    can_write: bool
    personas: list[UUID] | None
    templates: list[UUID] = []  # noqa: RUF012  (pydantic copies it)
    verifier: str

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.verifier.encode()).hexdigest()


def create_grant(
    database: Database, label: str, personas: list[UUID] | None, templates: list[UUID], *, auditor: bool, write: bool
) -> Grant:
    label = label.strip().lower()
    if not _LABEL.fullmatch(label) or label in _RESERVED:
        raise InvalidInputError(
            f"{label[:50]!r} cannot name a grant. Use a letter, then up to 39 letters, digits, - or _; "
            f"and none of: {', '.join(_RESERVED)}."
        )
    url = database.url

    def create(sends_password: bool) -> Grant:
        take_turn(connection, "granting")
        if any(each.label == label for each in read_logins(connection)):
            raise ConflictError(f'A grant named "{label}" exists. To change it, revoke it first.')
        name = logins.role_name(connection, label)
        password, verifier = logins.new_password(connection, name)
        login = Login(
            name=name,
            label=label,
            is_auditor=auditor,
            can_write=write,
            personas=personas,
            templates=templates,
            verifier=verifier,
        )
        _add(connection, login, password if sends_password else verifier)
        granted = LoginGranted(login=name, auditor=auditor, write=write, personas=personas, templates=tuple(templates))
        append_one(connection, SYSTEM, NewEvent(granted))
        return _as_grant(connection, login, logins.login_url(url, connection, name, password))

    with database.connection() as connection:
        try:
            return logins.creating_login(connection, create)
        except psycopg.errors.InsufficientPrivilege as error:
            raise ServiceError(
                f"Cannot create the login: {error.diag.message_primary}. "
                f"Have a superuser run: ALTER ROLE {logins.admin_role(connection)} CREATEROLE"
            ) from error


def list_grants(connection: Connection) -> list[Grant]:
    return [_as_grant(connection, login, None) for login in read_logins(connection)]


def revoke_grant(database: Database, store: Store, label: str) -> None:
    """Its open connections see nothing from their next transaction on."""
    with database.transaction() as connection:
        take_turn(connection, "granting")
        login = next((each for each in read_logins(connection) if each.label == label.strip().lower()), None)
        if login is None:
            raise NotFoundError(f'No grant named "{label}". List them with: memory-platform grant list')
        write_entry(store, LedgerEntry(revoked_logins=(login.fingerprint,)))
        _remove(connection, login)


def read_logins(connection: Connection) -> list[Login]:
    rows = connection.execute(f"SELECT {', '.join(Login.model_fields)} FROM access.login ORDER BY label")
    return [Login(**dict(zip(Login.model_fields, row, strict=True))) for row in rows]


def restore_logins(connection: Connection, saved: Iterable[Login], ledger: Sequence[LedgerEntry]) -> list[str]:
    """Bring back those that are missing and were never revoked. Returns a note for each that can't be."""
    revoked = {fingerprint for entry in ledger for fingerprint in entry.revoked_logins}
    present = {login.label for login in read_logins(connection)}
    notes = []
    for login in saved:
        if login.label not in present and login.fingerprint not in revoked:
            try:
                with connection.transaction():
                    # A backup can't take over a role that was never a grant's.
                    if not login.name.startswith(f"memory_{login.label}_") or login.label in _RESERVED:
                        raise psycopg.errors.InsufficientPrivilege
                    # A backup holds only the verifier, for which Neon would refuse the whole restore at its commit.
                    if is_neon(connection):
                        raise psycopg.errors.InsufficientPrivilege
                    _add(connection, login, login.verifier)
            except psycopg.errors.InsufficientPrivilege:
                notes.append(f'The login of the grant "{login.label}" could not be created here. Grant it again.')
    return notes


def revoke_again(connection: Connection, ledger: Sequence[LedgerEntry]) -> None:
    revoked = {fingerprint for entry in ledger for fingerprint in entry.revoked_logins}
    for login in read_logins(connection):
        if login.fingerprint in revoked:
            _remove(connection, login)


def _add(connection: Connection, login: Login, secret: str) -> None:
    logins.put_role(connection, login.name, secret, can_write=login.can_write)
    columns = ", ".join(Login.model_fields)
    values = ", ".join(f"%({name})s" for name in Login.model_fields)
    connection.execute(f"INSERT INTO access.login ({columns}) VALUES ({values})", vars(login))
    connection.execute("CALL access.limit_logins()")


def _remove(connection: Connection, login: Login) -> None:
    connection.execute("DELETE FROM access.login WHERE name = %s", [login.name])
    try:
        with connection.transaction():
            connection.execute(sql.SQL("DROP ROLE IF EXISTS {}").format(sql.Identifier(login.name)))
    except psycopg.errors.DependentObjectsStillExist:
        connection.execute(sql.SQL("ALTER ROLE {} NOLOGIN").format(sql.Identifier(login.name)))
    append_one(connection, SYSTEM, NewEvent(LoginRevoked(login=login.name)))


def _as_grant(connection: Connection, login: Login, url: str | None) -> Grant:
    query = "SELECT name FROM log.stream WHERE persona = ANY(%s::uuid[]) AND name IS NOT NULL ORDER BY name"
    names = None if login.personas is None else [name for (name,) in connection.execute(query, [login.personas])]
    covered = [name for template, name in template_names(connection).items() if template in login.templates]
    return Grant(login.label, login.name, names, login.is_auditor, login.can_write, url, covered)
