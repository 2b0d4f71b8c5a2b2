"""Runs Alembic: in one transaction, one process at a time."""

from pathlib import Path
from typing import cast

import psycopg
import sqlalchemy
from alembic import command, op
from alembic.config import Config
from alembic.script import ScriptDirectory

from memory_platform.errors import ServiceError
from memory_platform.migrations import HEAD, current_revision
from memory_platform.services import rewriting
from memory_platform.services.database import Connection

_OLDEST_SERVER = 16
_FOLDER = Path(__file__).parent


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def run_sql_beside(revision_file: str) -> None:
    """For a revision: run the .sql file of the same name."""
    connection = cast(Connection, op.get_bind().connection.driver_connection)
    connection.execute(Path(revision_file).with_suffix(".sql").read_bytes())


def upgrade(connection: Connection, target: str = HEAD) -> None:
    if connection.info.server_version < _OLDEST_SERVER * 10_000:
        raise ServiceError(f"This PostgreSQL is too old. Use version {_OLDEST_SERVER} or later.")
    if connection.info.parameter_status("server_encoding") != "UTF8":
        raise ServiceError("The database's encoding is not UTF8. Create one with: CREATE DATABASE … ENCODING 'UTF8'")
    config = alembic_config()
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool, use_native_hstore=False
    )
    connection.autocommit = False
    try:
        with engine.begin() as config.attributes["connection"]:
            connection.execute("SELECT pg_advisory_xact_lock(hashtext('memory_platform.migrations'))")
            revision = current_revision(connection)
            if revision == target:
                return
            if revision is None:
                _create_extensions(connection)
                connection.execute("CREATE SCHEMA memory_platform")
            elif revision not in {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}:
                raise ServiceError(
                    f"The database has schema {revision}, from a later version than this one. Upgrade memory-platform."
                )
            # A scrub that was cut short has left a copy of some table, which would no longer match it.
            connection.execute(f"DROP SCHEMA IF EXISTS {rewriting.SCHEMA} CASCADE")
            command.upgrade(config, target)
            if target == HEAD:
                connection.execute((_FOLDER / "after_upgrade.sql").read_bytes())
    except psycopg.errors.DuplicateSchema as error:
        raise ServiceError(
            f"Cannot set up the database: {error.diag.message_primary}. Give memory-platform a database of its own."
        ) from error
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None
    finally:
        if not connection.closed:
            connection.autocommit = True


def _create_extensions(connection: Connection) -> None:
    for extension in ("vector", "pgcrypto"):
        statement = f"CREATE EXTENSION IF NOT EXISTS {extension}"
        try:
            connection.execute(statement)
        except psycopg.DatabaseError as error:
            raise ServiceError(
                f"The database needs the extension {extension}: {error.diag.message_primary}. "
                f"Install it on the server, and have a superuser run in this database: {statement}"
            ) from error
