"""Share the servers' state and find active streams"""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    run_sql_beside(__file__)
