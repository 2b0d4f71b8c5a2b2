"""Mend edges and note what is to be scrubbed"""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    run_sql_beside(__file__)
