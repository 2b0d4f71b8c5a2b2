"""Holding apps' logins to their limits. An open transaction keeps Postgres from clearing any persona's dead rows."""

import logging

from memory_platform.schemas.limits import APP_IDLE_TRANSACTION_S, APP_TRANSACTION_S
from memory_platform.services.database import Connection

logger = logging.getLogger(__name__)

_OVERDUE = """
    WITH overdue AS MATERIALIZED (
        SELECT pid, usename FROM pg_stat_activity
        WHERE datname = current_database() AND usename IN (SELECT name FROM access.login)
            AND pg_has_role(usesysid, 'USAGE')
            AND (
                xact_start < now() - %(open_s)s * interval '1 s'
                OR (state LIKE 'idle in%%' AND state_change < now() - %(idle_s)s * interval '1 s')
            )
    )
    SELECT usename FROM overdue WHERE pg_terminate_backend(pid)
"""


def enforce_limits(connection: Connection) -> None:
    """A login can switch its own time-outs off, so they are also enforced from outside."""
    # Roles that were put back by other means than a restore may lack their limits.
    connection.execute("CALL access.limit_logins()")
    limits = {"open_s": APP_TRANSACTION_S, "idle_s": APP_IDLE_TRANSACTION_S}
    for (login,) in connection.execute(_OVERDUE, limits):
        logger.warning("Ended a transaction of the login %s, which had been open too long", login)
