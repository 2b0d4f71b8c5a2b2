"""Giving a table new files, which hold only its live rows. Postgres leaves deleted ones on disk until then.

A small table is locked for the moment that this takes. A large one is copied while it is in use, and then trades files
with its copy, as pg_repack has tables do.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import psycopg
from psycopg import sql

from memory_platform.errors import BusyError
from memory_platform.services.database import Connection, one_row

T = TypeVar("T")

# Holds the copy and what keeps it current. Dropping it undoes a rewrite that was cut short.
SCHEMA = "memory_rewriting"

# Whoever comes after a wait for a lock queues behind it, so each wait is short, and is tried again.
_LOCK_WAIT = "150ms"
_PAUSE_S = 0.2
_BATCH_PAGES = 256
_COPY = sql.Identifier(SCHEMA, "copy")

_SWAP_FILES = """
    UPDATE pg_class c
    SET relfilenode = o.relfilenode, reltoastrelid = o.reltoastrelid, relpages = o.relpages, reltuples = o.reltuples,
        relallvisible = o.relallvisible, relallfrozen = o.relallfrozen, relfrozenxid = o.relfrozenxid,
        relminmxid = o.relminmxid
    FROM pg_class o
    WHERE (c.oid, o.oid) IN ((%(one)s::oid, %(other)s::oid), (%(other)s::oid, %(one)s::oid))
"""
_SWAP_TOAST = """
    UPDATE pg_depend d SET refobjid = c.oid FROM pg_class c
    WHERE c.oid IN (%(one)s::oid, %(other)s::oid) AND (d.classid, d.objid) = ('pg_class'::regclass, c.reltoastrelid)
"""
_MIRROR = """
    BEGIN
        IF TG_OP <> 'INSERT' THEN DELETE FROM {copy} WHERE ({key}) = ({old_key}); END IF;
        IF TG_OP <> 'DELETE' THEN INSERT INTO {copy} SELECT NEW.* ON CONFLICT DO NOTHING; END IF;
        RETURN NULL;
    END
"""
# The files and columns of the table, of its indexes and of the copy. The mirror sees no change to these.
_LAYOUT = f"""
    SELECT c.oid, c.relfilenode, ARRAY(
        SELECT (attnum, atttypid, attcollation, attisdropped)::text FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum
    )
    FROM pg_class c
    WHERE c.oid IN (%(table)s::regclass, to_regclass('{SCHEMA}.copy'))
        OR c.oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = %(table)s::regclass)
    ORDER BY c.oid
"""
_CHANGED = "Something else changed the table meanwhile. Try again."
_HOLDING_SNAPSHOTS = """
    SELECT l.virtualxid FROM pg_locks l JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'virtualxid' AND l.granted AND a.datname = current_database() AND a.backend_xmin IS NOT NULL
        AND a.backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


def rewrite_locked(connection: Connection, table: str, deadline: float) -> None:
    """`table` is a name with its schema, as Postgres writes it. Raises BusyError if it stays in use."""

    def cluster() -> None:
        query = "SELECT relname FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = %s::regclass"
        [key] = one_row(connection, f"{query} AND indisprimary", [table])
        # Unlike VACUUM FULL it runs in a transaction, to which the short wait can be confined behind a pooler too.
        connection.execute(sql.SQL("CLUSTER {} USING {}").format(sql.SQL(table), sql.Identifier(key)))
        connection.execute(f"ALTER TABLE {table} SET WITHOUT CLUSTER")

    _briefly(connection, cluster, deadline, locking=table)


def rewrite_in_use(connection: Connection, table: str, deadline: float) -> None:
    """Needs a superuser, and PostgreSQL 18. Reads and writes wait only while the files are traded."""
    drop_leftovers(connection, deadline)
    try:
        indexes, layout = _briefly(connection, partial(_create_copy, connection, table), deadline, locking=table)
        _briefly(connection, partial(_mirror_changes, connection, table), deadline, locking=table)
        [pages] = one_row(connection, "SELECT pg_relation_size(%s) / current_setting('block_size')::int", [table])
        for start in range(0, pages, _BATCH_PAGES):
            _briefly(connection, partial(_copy_pages, connection, table, start), deadline)
        connection.execute(sql.SQL("VACUUM {}").format(_COPY))
        _outwait_snapshots(connection, deadline)
        _require_complete(connection, table)
        _briefly(connection, partial(_trade_files, connection, table, indexes, layout), deadline, locking=table)
    finally:
        # Left in place, the mirror would double every write.
        drop_leftovers(connection, time.monotonic() + 60)


def drop_leftovers(connection: Connection, deadline: float) -> None:
    if connection.execute("SELECT FROM pg_namespace WHERE nspname = %s", [SCHEMA]).rowcount:
        _briefly(connection, partial(connection.execute, f"DROP SCHEMA {SCHEMA} CASCADE"), deadline)


def _briefly(connection: Connection, work: Callable[[], T], deadline: float, locking: str | None = None) -> T:
    """In a transaction of its own, which gives up on a lock before anyone behind it has waited long."""
    while True:
        try:
            with connection.transaction():
                if locking:
                    # This lock holds up no read or write, and waiting a while for it makes autovacuum give way.
                    connection.execute("SET LOCAL lock_timeout = '2s'")
                    connection.execute(f"LOCK {locking} IN SHARE UPDATE EXCLUSIVE MODE")
                connection.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
                return work()
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
            _pause(deadline)


def _pause(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise BusyError("A long transaction is using the table. Try again when it has ended.")
    time.sleep(_PAUSE_S)


def _create_copy(connection: Connection, table: str) -> tuple[list[tuple[int, int]], list[object]]:
    """With rows laid out the same, dropped columns included. Returns each index beside its copy, and the layout."""
    columns = connection.execute(
        """
        SELECT quote_ident(attname), attisdropped, CASE WHEN attisdropped THEN 'bool' ELSE
            format_type(atttypid, atttypmod) || ' STORAGE '
            || CASE attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END
            || CASE attcollation WHEN 0 THEN '' ELSE ' COLLATE ' || attcollation::regcollation END
        END
        FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum
        """,
        [table],
    ).fetchall()
    [options] = one_row(connection, "SELECT reloptions FROM pg_class WHERE oid = %s::regclass", [table])
    declared = ", ".join(f"{name} {kind}" for name, _, kind in columns)
    # Autovacuum would hold the copy's lock when it is to be dropped, and sample its text.
    settings = ", ".join([*(options or ()), "autovacuum_enabled=false", "toast.autovacuum_enabled=true"])
    connection.execute(f"CREATE SCHEMA {SCHEMA}; CREATE TABLE {SCHEMA}.copy ({declared}) WITH ({settings})")
    for name in (name for name, is_dropped, _ in columns if is_dropped):
        connection.execute(f"ALTER TABLE {SCHEMA}.copy DROP COLUMN {name}")
    query = "SELECT indexrelid, indisunique, pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = %s::regclass"
    pairs = []
    for index, is_unique, definition in connection.execute(query, [table]).fetchall():
        method = definition.partition(" USING ")[2]
        connection.execute(f"CREATE {'UNIQUE' if is_unique else ''} INDEX i{index} ON {SCHEMA}.copy USING {method}")
        pairs.append((index, one_row(connection, "SELECT %s::regclass::oid", [f"{SCHEMA}.i{index}"])[0]))
    return pairs, _layout_of(connection, table)


def _mirror_changes(connection: Connection, table: str) -> None:
    """In the writer's own transaction, so that every later snapshot sees the same rows in both."""
    rows = connection.execute(
        """
        SELECT quote_ident(attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
        WHERE indrelid = %s::regclass AND indisprimary
        """,
        [table],
    )
    key = [name for (name,) in rows]
    body = _MIRROR.format(copy=f"{SCHEMA}.copy", key=", ".join(key), old_key=", ".join(f"OLD.{name}" for name in key))
    connection.execute(
        f"""
        CREATE FUNCTION {SCHEMA}.mirror() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $${body}$$;
        CREATE TRIGGER mirror AFTER INSERT OR UPDATE OR DELETE ON {table}
        FOR EACH ROW EXECUTE FUNCTION {SCHEMA}.mirror();
        ALTER TABLE {table} ENABLE ALWAYS TRIGGER mirror
        """
    )


def _copy_pages(connection: Connection, table: str, start: int) -> None:
    """Locking the rows keeps one that is being changed from being copied after the mirror has dealt with it."""
    connection.execute(
        f"""
        INSERT INTO {SCHEMA}.copy
        SELECT * FROM {table} WHERE ctid >= '({start},0)' AND ctid < '({start + _BATCH_PAGES},0)' FOR SHARE
        ON CONFLICT DO NOTHING
        """
    )


def _outwait_snapshots(connection: Connection, deadline: float) -> None:
    """One from before the copy was complete would find rows missing."""
    older = set(connection.execute(_HOLDING_SNAPSHOTS))
    while older := older.intersection(connection.execute(_HOLDING_SNAPSHOTS)):
        _pause(deadline)


def _require_complete(connection: Connection, table: str) -> None:
    query = f"SELECT (SELECT count(*) FROM {table}) = (SELECT count(*) FROM {SCHEMA}.copy)"
    if not one_row(connection, query)[0]:
        raise BusyError(_CHANGED)


def _layout_of(connection: Connection, table: str) -> list[object]:
    return list(connection.execute(_LAYOUT, {"table": table}))


def _trade_files(connection: Connection, table: str, indexes: list[tuple[int, int]], layout: list[object]) -> None:
    connection.execute(f"LOCK {table}, {SCHEMA}.copy IN ACCESS EXCLUSIVE MODE")
    # After a TRUNCATE the copy would bring rows back, and a new index would point into the old file.
    if _layout_of(connection, table) != layout:
        raise BusyError(_CHANGED)
    one, other = one_row(connection, "SELECT %s::regclass::oid, %s::regclass::oid", [table, f"{SCHEMA}.copy"])
    for pair in [(one, other), *indexes]:
        connection.execute(_SWAP_FILES, {"one": pair[0], "other": pair[1]})
    connection.execute(_SWAP_TOAST, {"one": one, "other": other})
    # The old files go with it.
    connection.execute(f"DROP SCHEMA {SCHEMA} CASCADE")
