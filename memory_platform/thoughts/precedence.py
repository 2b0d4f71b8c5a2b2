"""A user's turn gets the model before any thought does, whichever personas and processes they are in."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from memory_platform.errors import ServiceError
from memory_platform.services.database import Connection, Database

_LAPSES_AFTER_S = 600
_LOOK_EVERY_S = 0.05


class GaveWayError(Exception):
    """A turn wants the model."""


@contextmanager
def turn_first(database: Database) -> Iterator[None]:
    """Meanwhile no thought starts, and one under way breaks off. Where nobody thinks, it writes nothing."""
    id = uuid4()
    with database.connection() as connection:
        is_announced = connection.execute(
            """
            INSERT INTO projection.turn_under_way SELECT %s, now() + %s * interval '1 s'
            WHERE EXISTS (SELECT FROM projection.thinker)
                OR EXISTS (SELECT FROM projection.driver WHERE busy_until > now() - interval '1 minute')
            """,
            [id, _LAPSES_AFTER_S],
        ).rowcount
    try:
        yield
    finally:
        if is_announced:
            with suppress(ServiceError), database.connection() as connection:
                connection.execute("DELETE FROM projection.turn_under_way WHERE id = %s OR lapses_at < now()", [id])


def a_turn_waits(connection: Connection) -> bool:
    return bool(connection.execute("SELECT FROM projection.turn_under_way WHERE lapses_at > now() LIMIT 1").rowcount)


def giving_way(database: Database) -> Callable[[str], None]:
    """For a call's `on_text`. Raising closes the request, and the server stops generating."""
    looked_at = 0.0

    def look(_: str) -> None:
        nonlocal looked_at
        if time.monotonic() - looked_at >= _LOOK_EVERY_S:
            looked_at = time.monotonic()
            with database.connection() as connection:
                if a_turn_waits(connection):
                    raise GaveWayError

    return look
