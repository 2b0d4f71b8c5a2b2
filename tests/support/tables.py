"""Looks into the database's tables, behind the product's back."""

from psycopg import sql

from memory_platform.projection.rows import table_of


def texts(database, persona):
    with database.connection() as connection:
        rows = connection.execute("SELECT text FROM projection.message WHERE persona = %s ORDER BY seq", [persona.id])
        return [text for (text,) in rows]


def projected_rows(platform, persona):
    """Every row of every projector, without the persona's id."""
    rows = {}
    with platform._database.connection() as connection:
        for projector in platform._installation.runtime.projectors:
            for table in map(table_of, projector.tables):
                query = sql.SQL("SELECT (to_jsonb(t) - 'persona')::text FROM {} t WHERE persona = %s ORDER BY 1")
                found = connection.execute(query.format(sql.Identifier("projection", table.name)), [persona.id])
                rows[table.name] = [row for (row,) in found]
    return rows


def tables_holding(database, text):
    """Searches every table of the database, the catalogues too."""
    with database.connection() as connection:
        tables = connection.execute(
            "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't'"
        )
        query = "SELECT FROM {} t WHERE strpos(lower(t::text), %s) > 0 OR strpos(t::text, %s) > 0 LIMIT 1"
        return [
            table
            for (table,) in tables.fetchall()
            if connection.execute(query.format(table), [text.lower(), text.encode().hex()]).rowcount
        ]


def view_rows(platform):
    """Every row of every view that apps can read."""
    with platform._database.connection() as connection:
        views = connection.execute("SELECT viewname FROM pg_views WHERE schemaname = 'memory'").fetchall()
        return {
            view: connection.execute(f"SELECT v::text FROM memory.{view} v ORDER BY 1").fetchall() for (view,) in views
        }
