"""Bulk writes to projection tables, going by their declarations."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from psycopg import sql
from sqlalchemy import Table

from memory_platform.schemas.tables import Row
from memory_platform.services.database import Connection


def table_of(row_type: type[Row]) -> Table:
    return row_type.metadata.tables[f"projection.{row_type.__tablename__}"]


def insert_rows(
    connection: Connection, row_type: type[Row], persona: UUID, rows: Iterable[Mapping[str, object]]
) -> None:
    """Plain mappings, since building a SQLModel object costs more than storing its row. Missing columns are null."""
    if not (rows := list(rows)):
        return
    table = table_of(row_type)
    columns = [column.name for column in table.columns if column.name != "persona"]
    statement = sql.SQL("COPY {} (persona, {}) FROM STDIN").format(
        sql.Identifier(table.name), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    owner = str(persona)
    with connection.cursor().copy(statement) as copy:
        for row in rows:
            copy.write_row([owner, *map(row.get, columns)])


def delete_rows(connection: Connection, row_type: type[Row], persona: UUID) -> None:
    table = sql.Identifier("projection", table_of(row_type).name)
    connection.execute(sql.SQL("DELETE FROM {} WHERE persona = %s").format(table), [persona])
