"""Clearing erased text out of the database's files: its tables, and then its write-ahead log."""

import math
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from memory_platform.errors import BusyError
from memory_platform.projection.rows import table_of
from memory_platform.projection.runtime import Runtime
from memory_platform.services import rewriting
from memory_platform.services.database import Connection, one_row

# A slow disk rewrites so much in a second. A table that takes longer is too large to lock.
BYTES_A_SECOND = 15_000_000
# For an open transaction. Backups wait meanwhile, so it is better to come back later.
_LONGEST_WAIT_S = 30
_POLL_S = 0.05

# Those with a column of variable size: text, arrays, bytes or vectors. One that a vacuum has emptied may still
# have keys in its indexes.
_TABLES = """
    SELECT name, pg_total_relation_size(c.oid)
    FROM unnest(%s::text[]) name JOIN pg_class c ON c.oid = to_regclass(name)
    WHERE (pg_relation_size(c.oid) > 0 OR c.reltuples >= 0)
        AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attlen = -1)
        AND EXISTS (SELECT FROM projection.unscrubbed WHERE name <> ALL(rewritten))
    ORDER BY 2
"""
# Postgres keeps a dead row for any snapshot, transaction or replica that is older than the erasure.
_NOTHING_IS_OLDER = """
    SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint > %(xid)s AND NOT EXISTS (
        SELECT FROM (
            SELECT backend_xmin FROM pg_stat_activity
            WHERE coalesce(datname = current_database(), true) AND pid <> pg_backend_pid()
                AND backend_type IS DISTINCT FROM 'autovacuum worker'
            UNION ALL
            SELECT xmin FROM pg_replication_slots
        ) held (oldest)
        WHERE age(oldest) >= age(%(xid)s::text::xid8::xid)
    )
"""


@dataclass
class Clearing:
    """How the files stand, in sentences for a receipt. They name no persona and no path."""

    cleared: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    beyond_reach: list[str] = field(default_factory=list)


def is_due(connection: Connection) -> bool:
    return bool(connection.execute("SELECT FROM projection.unscrubbed LIMIT 1").rowcount)


def expected_s(connection: Connection, runtime: Runtime) -> float:
    return sum(_tables_to_rewrite(connection, runtime).values()) / BYTES_A_SECOND


def scrub(
    runtime: Runtime, clearing: Clearing, *, is_embedded: bool, within_s: float = math.inf, may_lock: bool = False
) -> None:
    """Unless `may_lock`, nobody is held up for more than about a second. The caller has the turn at "files"."""
    deadline = time.monotonic() + within_s
    with runtime.database.connection() as connection:
        erasures = [xid for (xid,) in connection.execute("SELECT xid FROM projection.unscrubbed")]
        if not erasures:
            clearing.cleared.append("Postgres' tables hold no erased text.")
            return
        if expected_s(connection, runtime) > within_s:
            clearing.pending.append(_LEFT_TO_WORKERS)
            return
        try:
            _outwait(connection, max(erasures), min(deadline, time.monotonic() + _LONGEST_WAIT_S))
            is_whole = _rewrite(connection, runtime, erasures, deadline, is_embedded=is_embedded, may_lock=may_lock)
            if is_embedded:
                _empty_orphans(connection, deadline)
        except BusyError:
            clearing.pending.append(f"{_LEFT_TO_WORKERS} An open transaction is in the way.")
            return
        if not is_whole:
            clearing.pending.append(
                "The larger tables of the outside Postgres hold the text in dead rows, and can't be rewritten without "
                "a lock. At a quiet time, run: memory-platform forget --scrub"
            )
            return
        clearing.cleared.append("Postgres' tables are rewritten.")
        _retire_wal(connection, clearing)
        connection.execute("DELETE FROM projection.unscrubbed WHERE xid = ANY(%s::bigint[])", [erasures])


_LEFT_TO_WORKERS = (
    "Postgres' files still hold the text. The workers clear them within a day, or: memory-platform forget --scrub."
)


def _tables_to_rewrite(connection: Connection, runtime: Runtime) -> dict[str, int]:
    """With their sizes. Any of them may hold an older version of a row, so it isn't only those that lost one now."""
    projected = [table_of(table).name for projector in runtime.projectors for table in projector.tables]
    names = [f"projection.{name}" for name in (*projected, *(cache.table for cache in runtime.caches))]
    return dict(connection.execute(_TABLES, [["log.body", "log.stream", "projection.reply", *names]]).fetchall())


def _outwait(connection: Connection, xid: int, deadline: float) -> None:
    # In a database that was dumped from another server, the number may lie ahead.
    [xid] = one_row(connection, "SELECT least(%s, pg_current_xact_id()::text::bigint)", [xid])
    while not one_row(connection, _NOTHING_IS_OLDER, {"xid": xid})[0]:
        if time.monotonic() > deadline:
            raise BusyError("A transaction from before the erasure is still open.")
        time.sleep(_POLL_S)


def _rewrite(
    connection: Connection, runtime: Runtime, erasures: list[int], deadline: float, *, is_embedded: bool, may_lock: bool
) -> bool:
    """Returns whether it did them all."""
    is_whole = True
    for table, size in _tables_to_rewrite(connection, runtime).items():
        patience = min(deadline, time.monotonic() + _LONGEST_WAIT_S + 10 * size / BYTES_A_SECOND)
        if size <= BYTES_A_SECOND or (may_lock and not is_embedded):
            rewriting.rewrite_locked(connection, table, patience)
        elif is_embedded:
            rewriting.rewrite_in_use(connection, table, patience)
        else:
            # It changes the catalogue, which is not ours to do on someone else's server.
            is_whole = False
            continue
        connection.execute(
            "UPDATE projection.unscrubbed SET rewritten = rewritten || %s::text WHERE xid = ANY(%s::bigint[])",
            [table, erasures],
        )
    return is_whole


def _empty_orphans(connection: Connection, deadline: float) -> None:
    """A crash in the middle of a rewrite leaves the half-made copy on the disk, and Postgres never removes it."""
    query = "SELECT current_setting('data_directory'), oid::text FROM pg_database WHERE datname = current_database()"
    data, database = one_row(connection, query)
    if not (suspects := _of_no_table(connection, Path(data, "base", database).glob("[0-9]*"))):
        return
    # A transaction that is still making a file hasn't shown it to us yet. It holds such a lock until it ends.
    query = "SELECT virtualtransaction FROM pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'"
    makers, deadline = set(connection.execute(query)), min(deadline, time.monotonic() + _LONGEST_WAIT_S)
    while makers.intersection(connection.execute(query)):
        if time.monotonic() > deadline:
            raise BusyError("A transaction that may be making a table is still open.")
        time.sleep(_POLL_S)
    for path in _of_no_table(connection, suspects):
        # As Postgres does when it drops a table. The name stays, so that its number isn't given out again.
        with suppress(FileNotFoundError):
            os.truncate(path, 0)


def _of_no_table(connection: Connection, paths: Iterable[Path]) -> list[Path]:
    """Those that aren't empty. A table's files are named by its number, as in 16401, 16401.1 and 16401_fsm."""
    filled = []
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_size:
                filled.append(path)
    query = "SELECT coalesce(nullif(relfilenode, 0), pg_relation_filenode(oid))::text FROM pg_class"
    known = {number for (number,) in connection.execute(query)}
    return [path for path in filled if re.split("[._]", path.name)[0] not in known]


def _retire_wal(connection: Connection, clearing: Clearing) -> None:
    try:
        [last] = one_row(connection, "SELECT pg_walfile_name(pg_switch_wal() - 1)")
        connection.execute("CHECKPOINT")
        [oldest] = one_row(connection, "SELECT min(name) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$'")
    except psycopg.errors.InsufficientPrivilege:
        clearing.beyond_reach.append(
            "The write-ahead log of the outside Postgres, until the server reuses it. With wal_recycle off, a "
            "superuser can retire it: SELECT pg_switch_wal(); CHECKPOINT"
        )
        return
    if one_row(connection, "SELECT current_setting('wal_recycle')::boolean")[0]:
        clearing.beyond_reach.append("Recycled write-ahead log, until overwritten. Set wal_recycle = off in Postgres.")
    elif oldest <= last:
        clearing.beyond_reach.append("The write-ahead log that Postgres keeps for an archive or a replica.")
    else:
        clearing.cleared.append("Postgres' write-ahead log is retired.")
