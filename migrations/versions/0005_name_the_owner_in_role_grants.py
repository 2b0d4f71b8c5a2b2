"""Name the owner in role grants"""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    run_sql_beside(__file__)
