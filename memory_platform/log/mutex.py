"""Jobs that only one process of the whole installation may do at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from memory_platform.errors import BusyError
from memory_platform.services.database import Connection, Database

# Whatever copies events takes "erasing" too, so that no copy slips past an erasure.
# Backups, restores, drills and the clearing of erased text all take "files".
Job = Literal["erasing", "signing", "granting", "upkeep", "leasing", "files"]

_POLL_S = 0.1


def take_turn(connection: Connection, job: Job, *, wait: bool = True) -> bool:
    """The turn lasts until the transaction ends. Without `wait`, returns False if someone else has it."""
    query = "SELECT FROM log.mutex WHERE job = %s FOR UPDATE" + ("" if wait else " SKIP LOCKED")
    return bool(connection.execute(query, [job]).rowcount)


@contextmanager
def turn_within(database: Database, job: Job, seconds: float) -> Iterator[None]:
    """For long work on other connections. It holds no transaction open while it waits."""
    deadline = time.monotonic() + seconds
    while True:
        with database.transaction() as connection:
            if take_turn(connection, job, wait=False):
                # A statement with parameters keeps its snapshot until the next, and a scrub would wait for that.
                connection.execute("SELECT")
                yield
                return
        if time.monotonic() > deadline:
            raise BusyError("A backup, restore, drill or scrub is running. Try again when it has ended.")
        time.sleep(_POLL_S)
