"""The `sql` command: one read-only statement, run under a reader's login."""

import logging
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import psycopg

from memory_platform.access import logins
from memory_platform.errors import InvalidInputError
from memory_platform.log.mutex import take_turn
from memory_platform.schemas.limits import MAX_SQL_ROWS, SQL_TIMEOUT_S
from memory_platform.schemas.values import checked_text
from memory_platform.services.database import Connection, Database, database_errors, one_row, open_connection

logger = logging.getLogger(__name__)


def run_query(database: Database, query: str, *, as_reader: bool) -> list[dict[str, Any]]:
    query = checked_text(query, "query")
    with (
        database_errors(),
        closing((as_reader and _connect_as_reader(database)) or open_connection(database.url)) as connection,
        connection.transaction(force_rollback=True),
    ):
        connection.execute(f"SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = '{SQL_TIMEOUT_S}s'")
        connection.execute("SET LOCAL search_path = memory, public, extensions")
        cursor = connection.cursor()
        try:
            # Streaming takes only a single statement, so nothing can follow a COMMIT.
            with closing(cursor.stream(query.encode())) as stream:  # type: ignore[type-var]
                rows = list(islice(stream, MAX_SQL_ROWS + 1))
        except psycopg.Error as error:
            if connection.broken:
                raise
            raise InvalidInputError(_explained(error)) from None
        if len(rows) > MAX_SQL_ROWS:
            raise InvalidInputError(f"The query returns over {MAX_SQL_ROWS:,} rows. Add a LIMIT or a WHERE.")
        names = _distinct([column.name for column in cursor.description or ()])
        return [dict(zip(names, row, strict=True)) for row in rows]


def _connect_as_reader(database: Database) -> Connection | None:
    """None where the owner may not create logins, or the server won't admit ours. Read-only mode still holds."""
    url = database.url
    with database.connection() as connection:
        try:
            name, password = _own_reader(connection)
            return open_connection(logins.login_url(url, connection, name, password))
        except (psycopg.errors.InsufficientPrivilege, psycopg.OperationalError) as error:
            logger.debug("No reader's login: %s", type(error).__name__)
            return None


def _own_reader(connection: Connection) -> tuple[str, str]:
    name = logins.role_name(connection, "sql")

    def create(sends_password: bool) -> tuple[str, str]:
        take_turn(connection, "granting")
        if not connection.execute("SELECT FROM access.own_reader WHERE name = %s", [name]).rowcount:
            password, verifier = logins.new_password(connection, name)
            logins.put_role(connection, name, password if sends_password else verifier, can_write=False)
            connection.execute("INSERT INTO access.own_reader VALUES (%s, %s)", [name, password])
        return name, one_row(connection, "SELECT password FROM access.own_reader WHERE name = %s", [name])[0]

    return logins.creating_login(connection, create)


def _explained(error: psycopg.Error) -> str:
    remedy = error.diag.message_hint or "Send one SELECT on the views in schema memory, such as memory.messages."
    if isinstance(error, psycopg.errors.QueryCanceled):
        remedy = f"A query may take {SQL_TIMEOUT_S} s. For longer ones, connect with a login of your own."
    return f"The query failed: {error.diag.message_primary or error}. {remedy}"


def _distinct(names: Sequence[str]) -> list[str]:
    """Two columns of one name would otherwise become one key."""
    distinct: list[str] = []
    for name in names:
        candidates = (name if count == 1 else f"{name}_{count}" for count in range(1, len(names) + 2))
        distinct.append(next(each for each in candidates if each not in distinct))
    return distinct
