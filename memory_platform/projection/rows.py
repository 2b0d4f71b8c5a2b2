"""Bulk writes to projection tables, going by their declarations."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from uuid import UUID

from psycopg import sql
from sqlalchemy import Table

from memory_platform.schemas.tables import PendingRow, Row
from memory_platform.services.database import Connection, execute_afresh

# COPY takes several round trips, so a turn's few rows go in one statement.
_MOST_INSERTED = 3


def table_of(row_type: type[Row]) -> Table:
    return row_type.metadata.tables[f"projection.{row_type.__tablename__}"]


def insert_rows(
    connection: Connection, row_type: type[Row], persona: UUID, rows: Iterable[Mapping[str, object]]
) -> None:
    """Plain mappings, since building a SQLModel object costs more than storing its row. Missing columns are null."""
    if not (rows := list(rows)):
        return
    owner, (target, columns) = str(persona), _target(row_type)
    if len(rows) <= _MOST_INSERTED:
        values = ", ".join([f"(%s{', %s' * len(columns)})"] * len(rows))
        flat = [value for row in rows for value in (owner, *map(row.get, columns))]
        connection.execute(f"INSERT INTO {target} VALUES {values}", flat)
        return
    with connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row([owner, *map(row.get, columns)])


@cache
def _target(row_type: type[Row]) -> tuple[str, list[str]]:
    """The table with its list of columns, as SQL, and those after `persona`."""
    table = table_of(row_type)
    columns = [column.name for column in table.columns if column.name != "persona"]
    target = sql.SQL("{} (persona, {})").format(
        sql.Identifier(table.name), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    return target.as_string(), columns


def delete_rows(connection: Connection, row_type: type[Row], persona: UUID) -> None:
    table = sql.Identifier("projection", table_of(row_type).name)
    connection.execute(sql.SQL("DELETE FROM {} WHERE persona = %s").format(table), [persona])


def delete_at(connection: Connection, persona: UUID, seqs: Collection[int], *row_types: type[Row]) -> None:
    """The rows of these events: by `subject` in a table of pending subjects, and otherwise by `seq`."""
    for row_type in row_types if seqs else ():
        column = "subject" if issubclass(row_type, PendingRow) else "seq"
        statement = sql.SQL("DELETE FROM {} WHERE persona = %s AND {} = ANY(%s::bigint[])")
        table = sql.Identifier(table_of(row_type).name)
        execute_afresh(connection, statement.format(table, sql.Identifier(column)), [persona, list(seqs)])
