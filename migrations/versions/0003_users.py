"""A persona for each user, and what the gateway knows of a chat's branches."""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    run_sql_beside(__file__)
