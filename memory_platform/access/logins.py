"""The Postgres roles behind the logins, and holding apps' logins to their limits.

The limits matter because an open transaction keeps Postgres from clearing any persona's dead rows.
"""

import logging
import re
import secrets
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote, urlencode

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from memory_platform.log.mutex import take_turn
from memory_platform.schemas.limits import APP_IDLE_TRANSACTION_S, APP_TRANSACTION_S
from memory_platform.services.database import Connection, one_row

T = TypeVar("T")


def role_name(connection: Connection, purpose: str) -> str:
    return str(one_row(connection, "SELECT access.role_name(%s)", [purpose])[0])


def admin_role(connection: Connection) -> str:
    """Behind a pooler, it may differ from the user in the URL."""
    return str(one_row(connection, "SELECT session_user")[0])


def role_exists(connection: Connection, name: str) -> bool:
    return bool(connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount)


def new_password(connection: Connection, name: str) -> tuple[str, str]:
    """A password and its SCRAM verifier."""
    password = secrets.token_urlsafe(32)
    return password, connection.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256").decode()


def creating_login(connection: Connection, create: Callable[[bool], T]) -> T:
    """Runs `create` in a transaction, telling it whether to send the password itself in place of its verifier.

    A verifier keeps the password out of the server's log, so it is tried first. Neon refuses one at the commit.
    """
    try:
        with connection.transaction():
            return create(False)
    except psycopg.Error as error:
        if not re.search(r"plain.?text", error.diag.message_primary or "", re.IGNORECASE):
            raise
    with connection.transaction():
        return create(True)


def put_role(connection: Connection, name: str, secret: str, *, can_write: bool) -> None:
    """Create the login, or bring it into line. `secret` is a password or a verifier. The caller has a transaction."""
    take_turn(connection, "granting")
    readers, writers = role_name(connection, "readers"), role_name(connection, "writers")
    for group in (readers, writers):
        if not role_exists(connection, group):
            connection.execute(sql.SQL("CREATE ROLE {}").format(sql.Identifier(group)))
    connection.execute("CALL access.share()")
    statements = [
        ("ALTER" if role_exists(connection, name) else "CREATE") + " ROLE {login} LOGIN PASSWORD {secret}",
        "GRANT {readers} TO {login}",
        "GRANT {writers} TO {login}" if can_write else "REVOKE {writers} FROM {login}",
    ]
    names = {"login": sql.Identifier(name), "readers": sql.Identifier(readers), "writers": sql.Identifier(writers)}
    for statement in statements:
        connection.execute(sql.SQL(statement).format(secret=sql.Literal(secret), **names))


def login_url(admin_url: str, connection: Connection, name: str, password: str) -> str:
    """The admin's URL, with another login and without the admin's other credentials."""
    parts = conninfo_to_dict(admin_url)
    host, port = str(parts.get("host", connection.info.host)), str(parts.get("port", connection.info.port))
    options = {key: value for key, value in parts.items() if key in ("sslmode", "sslrootcert", "channel_binding")}
    # Neon finds the database by this where a client can't name the host in its TLS handshake.
    if endpoint := re.search(r"\b(endpoint|project)=\S+", str(parts.get("options", ""))):
        options["options"] = endpoint[0]
    # Supabase's pooler finds it by a suffix to the user's name, which Postgres never sees.
    given, admin = connection.info.user, admin_role(connection)
    name += given.removeprefix(admin) if given.startswith(f"{admin}.") else ""
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    if host.startswith("/") or "," in host:
        address, options = "", options | {"host": host, "port": port}
    query = f"?{urlencode(options, quote_via=quote)}" if options else ""
    return f"postgresql://{quote(name)}:{password}@{address}/{quote(connection.info.dbname, safe='')}{query}"


logger = logging.getLogger(__name__)

_OVERDUE = """
    WITH overdue AS MATERIALIZED (
        SELECT pid, usename FROM pg_stat_activity
        WHERE datname = current_database() AND usename IN (SELECT name FROM access.login)
            AND pg_has_role(usesysid, 'USAGE')
            AND (
                xact_start < now() - %(open_s)s * interval '1 s'
                OR (state LIKE 'idle in%%' AND state_change < now() - %(idle_s)s * interval '1 s')
            )
    )
    SELECT usename FROM overdue WHERE pg_terminate_backend(pid)
"""


def enforce_limits(connection: Connection) -> None:
    """A login can switch its own time-outs off, so they are also enforced from outside."""
    # Roles that were put back by other means than a restore may lack their limits.
    connection.execute("CALL access.limit_logins()")
    limits = {"open_s": APP_TRANSACTION_S, "idle_s": APP_IDLE_TRANSACTION_S}
    for (login,) in connection.execute(_OVERDUE, limits):
        logger.warning("Ended a transaction of the login %s, which had been open too long", login)
