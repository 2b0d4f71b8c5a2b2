"""The log, the projections, grants and the views."""

from typing import cast

from alembic import op
from dramatiq_postgres import schema as broker_schema

from memory_platform.migrations import run_scripts
from memory_platform.migrations.lexicon import create_lexicon
from memory_platform.services.database import Connection

revision = "0001"
down_revision = None


def upgrade() -> None:
    connection = cast(Connection, op.get_bind().connection.driver_connection)
    run_scripts(connection, "log", "projection", "access", "memory", "recall", "audit")
    create_lexicon(connection)
    broker_schema.init(connection.cursor(), schema="memory_queue")
