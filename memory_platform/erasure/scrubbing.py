"""Clearing erased text out of the database's files."""

from psycopg import sql

from memory_platform.services.database import Connection, one_row


def scrub(connection: Connection) -> list[str]:
    """Rewrite the tables without their dead rows, and retire the write-ahead log. Returns what it couldn't do."""
    notes = []
    [older] = one_row(
        connection,
        """
        SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'
            AND backend_xmin IS NOT NULL AND xact_start < now() - interval '1 s'
        """,
    )
    if older:
        notes.append("A long transaction is open, and Postgres keeps dead rows for it. Scrub again when it has ended.")
    tables = connection.execute(
        """
        SELECT schemaname, tablename FROM pg_tables
        WHERE schemaname = 'projection' OR (schemaname = 'log' AND tablename IN ('body', 'stream'))
        """
    ).fetchall()
    for table in tables:
        connection.execute(sql.SQL("VACUUM FULL {}").format(sql.Identifier(*table)))
    if one_row(connection, "SELECT current_setting('is_superuser') = 'on'")[0]:
        connection.execute("SELECT pg_switch_wal()")
        connection.execute("CHECKPOINT")
        if one_row(connection, "SELECT current_setting('wal_recycle')::boolean")[0]:
            notes.append(
                "Recycled write-ahead log keeps old text until overwritten. Set wal_recycle = off in Postgres."
            )
    else:
        notes.append(
            "Only a superuser can retire the write-ahead log. Have one run: SELECT pg_switch_wal(); CHECKPOINT"
        )
    return notes
