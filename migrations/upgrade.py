"""Runs Alembic: in one transaction, one process at a time."""

from importlib import resources

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from memory_platform.errors import ServiceError
from memory_platform.migrations import HEAD, current_revision, run_scripts
from memory_platform.services.database import Connection

_OLDEST_SERVER = 16


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(resources.files("memory_platform.migrations")).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    if connection.info.server_version < _OLDEST_SERVER * 10_000:
        raise ServiceError(f"This PostgreSQL is too old. Use version {_OLDEST_SERVER} or later.")
    config = alembic_config()
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool, use_native_hstore=False
    )
    connection.autocommit = False
    try:
        with engine.begin() as config.attributes["connection"]:
            connection.execute("SELECT pg_advisory_xact_lock(hashtext('memory_platform.migrations'))")
            revision = current_revision(connection)
            if revision == HEAD:
                return
            if revision is None:
                _create_extensions(connection)
                connection.execute("CREATE SCHEMA memory_platform")
            elif revision not in {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}:
                raise ServiceError(
                    f"The database has schema {revision}, from a later version than this one. Upgrade memory-platform."
                )
            command.upgrade(config, HEAD)
            run_scripts(connection, "after_upgrade")
    except psycopg.errors.DuplicateSchema as error:
        raise ServiceError(
            f"Cannot set up the database: {error.diag.message_primary}. Give memory-platform a database of its own."
        ) from error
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
