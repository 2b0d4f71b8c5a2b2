"""The database schema, as Alembic revisions."""

import psycopg

from memory_platform.services.database import Connection, one_row

# Named here so that an up-to-date database is recognised without loading Alembic.
HEAD = "0015"
SCHEMAS = ("log", "projection", "access", "memory", "audit", "memory_queue", "memory_platform")


def ensure_current(connection: Connection) -> None:
    """Bring the schema up to date. Any number of processes may call this at once."""
    if current_revision(connection) != HEAD:
        from memory_platform.migrations.upgrade import upgrade

        upgrade(connection)


def current_revision(connection: Connection) -> str | None:
    try:
        with connection.transaction():
            return str(one_row(connection, "SELECT max(version_num) FROM memory_platform.alembic_version")[0])
    except psycopg.errors.UndefinedTable:
        return None
