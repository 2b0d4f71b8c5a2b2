"""Limits on logins, no messages from the future, and the time zone at a position."""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    run_sql_beside(__file__)
