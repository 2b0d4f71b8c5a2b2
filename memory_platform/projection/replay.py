"""Taking erased events out of the projections, and folding a log again: in place of the live rows, or beside them."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import UUID

from psycopg import sql

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.log.stream_state import read_state
from memory_platform.projection import checkpoints, folding
from memory_platform.projection.failures import describe, is_transient
from memory_platform.projection.folding import Failure
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import delete_rows, table_of
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.bodies import body_class
from memory_platform.schemas.events import ProjectionSkipped, SettingChanged
from memory_platform.schemas.tables import Row
from memory_platform.services.database import Connection, Database

logger = logging.getLogger(__name__)

# Past this share of a log, folding the rest again costs less than taking each event out.
_FEW_EVENTS, _EVENTS_PER_FORGETTING = 2_000, 20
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
    """After the log was changed in this transaction, fold all of it again, and purge the caches. None empties them."""
    failures = folding.rebuild(connection, persona, *runtime.projectors)
    _purge_caches(connection, runtime, persona, erased)
    return failures


@contextmanager
def taking_out(connection: Connection, runtime: Runtime, persona: UUID, seqs: Collection[int]) -> Iterator[None]:
    """The block deletes these events' bodies. After it, no projection or cache has any trace of them.

    A projector that took one of them, and can't take it out, is emptied. Call `Runtime.advance` after the commit,
    when folding it again holds up no writer.
    """
    is_few = len(seqs) <= max(_FEW_EVENTS, read.head(connection, persona) // _EVENTS_PER_FORGETTING)
    erased = sorted(read.by_seq(connection, persona, seqs).values()) if is_few else None
    yield
    skips = read.of_types(connection, persona, [ProjectionSkipped.TYPE])
    skipping = {skip.projection for event in skips if (skip := event.body(ProjectionSkipped))}
    if erased and _changes_other_events(erased):
        erased = None
    locked = checkpoints.lock(connection, persona, *runtime.projectors)
    with folding.tables_in(connection, "projection"):
        for projector, checkpoint in zip(runtime.projectors, locked, strict=True):
            is_plain = checkpoint.belongs_to(projector) and not checkpoint.error and projector.name not in skipping
            if erased is None or not is_plain or not _forgets(connection, persona, projector, erased, checkpoint.seq):
                for table in projector.tables:
                    delete_rows(connection, table, persona)
                checkpoints.outdate(connection, persona, projector)
    checkpoints.start_generation(connection, persona, *runtime.projectors)
    _purge_caches(connection, runtime, persona, seqs)


def _changes_other_events(erased: list[Event]) -> bool:
    """Any projector may read the settings. And what keeps or settles an event goes without it only with a persona."""
    uids = {event.uid for event in erased}
    return any(
        event.type == SettingChanged.TYPE
        or (not body_class(event.type).CAN_BE_CHOSEN and uids.isdisjoint(event.sources))
        for event in erased
    )


def _forgets(connection: Connection, persona: UUID, projector: Projector, erased: list[Event], through: int) -> bool:
    folded = [event for event in erased if event.type in projector.types and event.seq <= through]
    if not folded:
        return True
    # A body that was lost to damage can't say which rows it made.
    if projector.forget is None or any(event.json is None for event in folded):
        return False
    try:
        with connection.transaction():
            return projector.forget(connection, persona, folded, through)
    except Exception as error:
        if is_transient(error):
            raise
        # Rows that differ from the log must not stand in an erasure's way.
        logger.warning("Projection %s could not forget, and is folded again: %s", projector.name, describe(error))
        return False


def _purge_caches(connection: Connection, runtime: Runtime, persona: UUID, erased: Collection[int] | None) -> None:
    connection.execute("DELETE FROM projection.reply WHERE persona = %s", [persona])
    for cache in runtime.caches:
        checkpoints.lock(connection, persona, cache)
        cache.purge(connection, persona, erased)
        checkpoints.start_generation(connection, persona, cache)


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
