"""Holding a token to its rate, over every server process of the installation.

A minute's worth of requests may come at once, and is then refilled evenly.
"""

import threading
import time
from contextlib import suppress

from memory_platform.access.tokens import StoredToken
from memory_platform.errors import ServiceError
from memory_platform.server.failures import RefusedError
from memory_platform.services.database import Database, one_row

# A process draws a tenth of a second's requests at once, so that a busy token's row isn't written for each.
_DRAWS_A_MINUTE = 600

_DRAW = """
    INSERT INTO access.allowance AS a VALUES (%(token)s, now() + %(cost_s)s * interval '1 s')
    ON CONFLICT (token) DO UPDATE SET full_at = greatest(a.full_at, now()) + %(cost_s)s * interval '1 s'
    WHERE a.full_at + %(cost_s)s * interval '1 s' <= now() + interval '60.001 s'
"""
_FULL_IN = "SELECT coalesce(date_part('epoch', max(full_at) - now()), 0) FROM access.allowance WHERE token = %s"


class Allowance:
    """One token's, as this process knows it."""

    def __init__(self, database: Database, token: StoredToken) -> None:
        self._database = database
        self._token = token
        self._request_s = 60 / token.requests_per_minute
        self._lock = threading.Lock()
        self._drawn = 0
        # The same count as the database's, of this process's requests alone. It holds while that is out of reach.
        self._full_at = 0.0

    def spend(self, *, ask_database: bool) -> None:
        with self._lock:
            now = time.monotonic()
            if (wait_s := self._full_at + self._request_s - 60 - now) > 0:
                raise self._refusal(wait_s)
            is_drawn = self._drawn > 0
            self._drawn -= is_drawn
        if ask_database and not is_drawn:
            with suppress(ServiceError):
                self._draw()
        with self._lock:
            self._full_at = max(self._full_at, now) + self._request_s

    def _draw(self) -> None:
        count = max(1, self._token.requests_per_minute // _DRAWS_A_MINUTE)
        cost_s = count * self._request_s
        with self._database.connection() as connection:
            if not connection.execute(_DRAW, {"token": self._token.id, "cost_s": cost_s}).rowcount:
                raise self._refusal(one_row(connection, _FULL_IN, [self._token.id])[0] + cost_s - 60)
        with self._lock:
            self._drawn += count - 1

    def _refusal(self, wait_s: float) -> RefusedError:
        most = self._token.requests_per_minute
        message = f"This token may make {most:,} request(s) a minute. Wait, or make one with a higher --rate."
        return RefusedError(429, "rate_limit_exceeded", message, max(wait_s, 0.001))
