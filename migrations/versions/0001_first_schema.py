"""The log, the projections, grants and the views."""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0001"
down_revision = None


def upgrade() -> None:
    run_sql_beside(__file__)
