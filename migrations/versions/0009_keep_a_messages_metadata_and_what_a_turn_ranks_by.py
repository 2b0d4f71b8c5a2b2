"""Keep a message's metadata, and what a turn ranks by"""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    run_sql_beside(__file__)
