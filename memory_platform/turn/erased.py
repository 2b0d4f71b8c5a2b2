"""Generated text must not be logged once what it was made in view of has been erased."""

from collections.abc import Collection
from uuid import UUID

from memory_platform.errors import ConflictError
from memory_platform.log import read
from memory_platform.log.append import lock_stream
from memory_platform.services.database import Connection


def refuse_if_erased(connection: Connection, persona: UUID, seen: Collection[int]) -> None:
    """It holds the stream until the caller's transaction ends."""
    lock_stream(connection, persona)
    if any(event.json is None for event in read.by_seq(connection, persona, seen).values()):
        raise ConflictError(
            "Something in the context was erased while the model answered, so the reply is not kept. "
            "Send the message again."
        )
