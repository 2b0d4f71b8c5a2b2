"""Compares the declared tables with a migrated database, and gives the SQL that would bring the database level.

Alembic compares tables and columns. It overlooks primary keys, checks, an index's condition and a table's options,
so the declared tables are also built for a moment, and all the rest is compared in Postgres's catalog.
"""

import importlib
import io
import pkgutil
from typing import Any, cast

import sqlalchemy
from alembic.autogenerate import produce_migrations
from alembic.migration import MigrationContext
from alembic.operations import Operations, ops
from sqlalchemy import Column, MetaData

from memory_platform import schemas
from memory_platform.migrations.catalog import DECLARED_SCHEMAS, TableCatalog, TableFeature, read_catalog
from memory_platform.schemas.tables import BaseRow
from memory_platform.services.database import Connection

_NEEDS_VALUES = "-- This fails if a row has no value for the column. Give the existing rows one first.\n"


def declared_tables() -> MetaData:
    """A copy of the tables that the package `schemas` declares. Those of a test or an app are left out."""
    declared = MetaData()
    for found in pkgutil.walk_packages(schemas.__path__, f"{schemas.__name__}."):
        for value in vars(importlib.import_module(found.name)).values():
            is_row = isinstance(value, type) and issubclass(value, BaseRow)
            if is_row and value.__module__ == found.name and hasattr(value, "__table__"):
                copy = value.__table__.to_metadata(declared)
                # SQLAlchemy copies all but these, which is where UNLOGGED is.
                copy._prefixes = value.__table__._prefixes
    return declared


def missing_statements(url: str, declared: MetaData) -> list[str]:
    """Nothing is committed, but every table is locked meanwhile, so give it a database that nobody is using."""
    address = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg")
    with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).connect() as connection:
        present = read_catalog(_driver_of(connection))
        wanted = _catalog_if_built(connection, declared, present)
        operations = _compare_tables_and_columns(connection, declared, present, wanted)

    statements = []
    for feature in reversed(present.features):
        if feature not in wanted.features and feature.table in wanted.tables:
            statements.append(f"{feature.drop};")
    statements.extend(_as_sql(operation) for operation in operations)
    for feature in wanted.features:
        if feature not in present.features and not _is_made_by_alembic(feature, present):
            statements.append(f"{feature.add};")
    return statements


def _is_made_by_alembic(feature: TableFeature, present: TableCatalog) -> bool:
    """Whether it is part of a new table's CREATE TABLE, or of a new column's ADD COLUMN."""
    if feature.kind == "default":
        return (feature.table, feature.column) not in present.column_types
    return feature.kind in ("option", "constraint", "foreign key") and feature.table not in present.tables


def _driver_of(connection: sqlalchemy.Connection) -> Connection:
    return cast(Connection, connection.connection.driver_connection)


def _catalog_if_built(connection: sqlalchemy.Connection, declared: MetaData, present: TableCatalog) -> TableCatalog:
    driver = _driver_of(connection)
    with driver.transaction(force_rollback=True):
        for name in present.tables:
            driver.execute(f"DROP TABLE {name} CASCADE")
        declared.create_all(connection, checkfirst=False)
        for table in declared.tables.values():
            if "after_create" in table.info:
                driver.execute(table.info["after_create"])
        return read_catalog(driver)


def _compare_tables_and_columns(
    connection: sqlalchemy.Connection, declared: MetaData, present: TableCatalog, wanted: TableCatalog
) -> list[ops.MigrateOperation]:
    def type_differs(_context: object, _found: Column[Any], column: Column[Any], *_types: object) -> bool:
        key = (column.table.fullname, column.name)
        return present.column_types[key] != wanted.column_types[key]

    options = {
        "include_schemas": True,
        "include_name": lambda name, kind, _parents: kind != "schema" or name in DECLARED_SCHEMAS,
        "include_object": lambda _item, _name, kind, *_: kind in ("table", "column"),
        "compare_type": type_differs,
    }
    script = produce_migrations(MigrationContext.configure(connection, opts=options), declared)
    operations: list[ops.MigrateOperation] = []
    for operation in cast(ops.UpgradeOps, script.upgrade_ops).ops:
        if isinstance(operation, ops.ModifyTableOps):
            operations.extend(operation.ops)
        else:
            operations.append(operation)
    return operations


def _as_sql(operation: ops.MigrateOperation) -> str:
    script = io.StringIO()
    if isinstance(operation, ops.AddColumnOp):
        column = operation.column._copy()
        # Alembic would add these with the column, and the catalog already supplies them.
        column.unique = column.index = False
        column.constraints.clear()
        operation.column = column
        if not column.nullable and column.server_default is None:
            script.write(_NEEDS_VALUES)
    elif isinstance(operation, ops.AlterColumnOp) and operation.modify_nullable is False:
        script.write(_NEEDS_VALUES)
    context = MigrationContext.configure(
        dialect_name="postgresql",
        # Any other style would double each percent sign.
        dialect_opts={"paramstyle": "named"},
        opts={"as_sql": True, "output_buffer": script},
    )
    Operations(context).invoke(operation)
    return "\n".join(line.rstrip() for line in script.getvalue().splitlines() if line)
