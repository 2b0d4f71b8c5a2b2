"""Jobs that only one process of the whole installation may do at a time."""

from typing import Literal

from memory_platform.services.database import Connection

# Whatever copies events takes "erasing" too, so that no copy slips past an erasure.
Job = Literal["erasing", "signing", "granting", "drilling", "upkeep", "leasing", "files"]


def take_turn(connection: Connection, job: Job, *, wait: bool = True) -> bool:
    """The turn lasts until the transaction ends. Without `wait`, returns False if someone else has it."""
    query = "SELECT FROM log.mutex WHERE job = %s FOR UPDATE" + ("" if wait else " SKIP LOCKED")
    return bool(connection.execute(query, [job]).rowcount)
