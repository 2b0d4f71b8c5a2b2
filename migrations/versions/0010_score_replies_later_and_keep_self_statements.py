"""Score replies later and keep self statements"""

from memory_platform.migrations.upgrade import run_sql_beside

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    run_sql_beside(__file__)
