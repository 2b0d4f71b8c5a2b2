"""Tables as Postgres itself words them, so that two spellings of one index, check or default compare as equal."""

from typing import NamedTuple

from memory_platform.services.database import Connection

# The queue's schema is dramatiq-postgres's, and `memory_platform` holds only Alembic's own table.
DECLARED_SCHEMAS = ("log", "projection", "access", "memory", "audit")

_WITH_TABLES = """
    WITH tables AS (
        SELECT c.oid, c.reloptions, c.relpersistence,
            n.nspname || '.' || c.relname AS name, format('%%I.%%I', n.nspname, c.relname) AS quoted
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind = 'r' AND n.nspname = ANY(%s)
    )
"""

_COLUMN_TYPES = """
    SELECT t.name, a.attname, format_type(a.atttypid, a.atttypmod)
    FROM tables t JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
"""

# Each query below gives the fields of a TableFeature that follow its kind.

_DEFAULTS = """
    SELECT t.name, a.attname,
        format('ALTER TABLE %%s ALTER %%I SET DEFAULT %%s', t.quoted, a.attname, pg_get_expr(d.adbin, d.adrelid)),
        format('ALTER TABLE %%s ALTER %%I DROP DEFAULT', t.quoted, a.attname)
    FROM tables t
    JOIN pg_attrdef d ON d.adrelid = t.oid
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
    UNION ALL
    SELECT t.name, a.attname,
        format(
            'ALTER TABLE %%s ALTER %%I ADD GENERATED %%s AS IDENTITY', t.quoted, a.attname,
            CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END
        ),
        format('ALTER TABLE %%s ALTER %%I DROP IDENTITY', t.quoted, a.attname)
    FROM tables t JOIN pg_attribute a ON a.attrelid = t.oid AND a.attidentity <> '' AND NOT a.attisdropped
"""

_CONSTRAINTS = """
    SELECT t.name, NULL,
        format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', t.quoted, c.conname, pg_get_constraintdef(c.oid)),
        format('ALTER TABLE %%s DROP CONSTRAINT %%I', t.quoted, c.conname)
    FROM tables t JOIN pg_constraint c ON c.conrelid = t.oid
"""

# An index's statistics go when it is dropped, so they count as part of its definition.
_INDEXES = """
    SELECT t.name, NULL,
        pg_get_indexdef(i.indexrelid) || (
            SELECT coalesce(string_agg(
                format(E';\\nALTER INDEX %%s ALTER %%s SET STATISTICS %%s', attrelid::regclass, attnum, attstattarget),
                '' ORDER BY attnum
            ), '')
            FROM pg_attribute WHERE attrelid = i.indexrelid AND attstattarget >= 0
        ),
        format('DROP INDEX %%s', i.indexrelid::regclass)
    FROM tables t JOIN pg_index i ON i.indrelid = t.oid
    WHERE NOT EXISTS (SELECT FROM pg_constraint c WHERE (c.conrelid, c.conindid) = (t.oid, i.indexrelid))
"""

_OPTIONS = """
    SELECT name, NULL,
        format('ALTER TABLE %%s SET (%%s)', quoted, setting),
        format('ALTER TABLE %%s RESET (%%s)', quoted, split_part(setting, '=', 1))
    FROM tables, unnest(reloptions) setting
    UNION ALL
    SELECT name, NULL, format('ALTER TABLE %%s SET UNLOGGED', quoted), format('ALTER TABLE %%s SET LOGGED', quoted)
    FROM tables WHERE relpersistence = 'u'
"""

_STORAGE = """
    SELECT t.name, a.attname,
        format(
            'ALTER TABLE %%s ALTER %%I SET STORAGE %%s', t.quoted, a.attname,
            CASE a.attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END
        ),
        format('ALTER TABLE %%s ALTER %%I SET STORAGE DEFAULT', t.quoted, a.attname)
    FROM tables t
    JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0
    JOIN pg_type y ON y.oid = a.atttypid AND y.typstorage <> a.attstorage
"""

# In the order in which they can be added: a foreign key needs the key that it refers to.
_QUERIES_BY_KIND = {
    "option": _OPTIONS,
    "storage": _STORAGE,
    "default": _DEFAULTS,
    "constraint": _CONSTRAINTS + "WHERE c.contype IN ('p', 'u', 'c', 'x')",
    "index": _INDEXES,
    "foreign key": _CONSTRAINTS + "WHERE c.contype = 'f'",
}


class TableFeature(NamedTuple):
    """Something that a table has besides its columns, with the statements that add and drop it."""

    kind: str
    table: str
    # For a default or a storage mode.
    column: str | None
    add: str
    drop: str


class TableCatalog(NamedTuple):
    # By the table's name with its schema, and the column's name.
    column_types: dict[tuple[str, str], str]
    features: list[TableFeature]

    @property
    def tables(self) -> set[str]:
        return {table for table, _ in self.column_types}


def read_catalog(connection: Connection) -> TableCatalog:
    schemas = list(DECLARED_SCHEMAS)
    column_types = {}
    for table, column, type_name in connection.execute(_WITH_TABLES + _COLUMN_TYPES, [schemas]):
        column_types[table, column] = type_name
    features = []
    for kind, query in _QUERIES_BY_KIND.items():
        for row in connection.execute(f"{_WITH_TABLES} {query} ORDER BY 1, 3", [schemas]):
            features.append(TableFeature(kind, *row))
    return TableCatalog(column_types, features)
