"""Folding a log again: in place of the live rows, or beside them."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple
from uuid import UUID

from psycopg import sql

from memory_platform.log.stream_state import read_state
from memory_platform.projection import checkpoints, folding
from memory_platform.projection.folding import Failure
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import table_of
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.tables import Row
from memory_platform.services.database import Connection, Database

_ROWS_LISTED = 20

_DIFFERENCES = """
    SELECT to_jsonb(live_row), to_jsonb(replayed_row), count(*) OVER ()
    FROM (SELECT * FROM projection.{table} WHERE persona = %s) live_row
    FULL JOIN pg_temp.{table} replayed_row USING ({keys})
    WHERE live_row::text IS DISTINCT FROM replayed_row::text
    ORDER BY {keys}
    LIMIT %s
"""


class TableDifference(NamedTuple):
    table: str
    rows: int
    # The key, the live row and the replayed row, for the first few.
    samples: list[tuple[dict[str, Any], dict[str, Any] | None, dict[str, Any] | None]]


Comparison = tuple[list[TableDifference], Failure | None]


def rebuild_without(
    connection: Connection, runtime: Runtime, persona: UUID, erased: Collection[int] | None
) -> dict[str, Failure]:
    """After bodies were deleted in this transaction, take all trace of them out of every projection and cache.

    Rebuilding costs more than deleting rows would, but no projector has to know how to forget. None empties
    the caches.
    """
    failures = folding.rebuild(connection, persona, *runtime.projectors)
    for cache in runtime.caches:
        checkpoints.lock(connection, persona, cache)
        cache.purge(connection, persona, erased)
        checkpoints.start_generation(connection, persona, cache)
    return failures


def compare(database: Database, personas: Iterable[UUID], projector: Projector) -> dict[UUID, Comparison]:
    """Fold into temporary tables, as far as the live ones have come, and compare. It takes no lock.

    The personas take turns with the tables, since making those costs more than folding a short log.
    """
    with database.snapshot() as connection:
        for row_type in projector.tables:
            create = sql.SQL("CREATE TEMPORARY TABLE {0} (LIKE projection.{0} INCLUDING ALL)")
            connection.execute(create.format(sql.Identifier(table_of(row_type).name)))
        return {persona: _compare_one(connection, persona, projector) for persona in personas}


def _compare_one(connection: Connection, persona: UUID, projector: Projector) -> Comparison:
    checkpoint = checkpoints.read_with_head(connection, persona)[1].get(projector.name)
    if checkpoint and not checkpoint.belongs_to(projector):
        return [], None
    with connection.transaction(force_rollback=True), folding.tables_in(connection, "pg_temp"):
        through = checkpoint.seq if checkpoint else 0
        stream = read_state(connection, persona)
        failure = folding.fold_between(connection, persona, stream, {projector: 0}, through).get(projector.name)
        if failure is None and checkpoint and checkpoint.halted:
            failure = Failure(checkpoint.failed_seq or 0, checkpoint.error or "")
        differences = [_difference(connection, persona, row_type) for row_type in projector.tables]
        return [each for each in differences if each.rows], failure


def _difference(connection: Connection, persona: UUID, row_type: type[Row]) -> TableDifference:
    table = table_of(row_type)
    keys = table.primary_key.columns.keys()
    query = sql.SQL(_DIFFERENCES).format(
        table=sql.Identifier(table.name), keys=sql.SQL(", ").join(map(sql.Identifier, keys))
    )
    rows = connection.execute(query, [persona, _ROWS_LISTED]).fetchall()
    samples = [
        ({key: (live or replayed)[key] for key in keys if key != "persona"}, live, replayed)
        for live, replayed, _ in rows
    ]
    return TableDifference(table.name, rows[0][2] if rows else 0, samples)
