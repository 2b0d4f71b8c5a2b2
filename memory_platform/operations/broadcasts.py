"""Sending a broadcast."""

from collections.abc import Iterable
from uuid import UUID

from memory_platform import arguments
from memory_platform.errors import InvalidInputError
from memory_platform.log import personas
from memory_platform.memory.broadcasts import send
from memory_platform.schemas.broadcasts import Broadcast, BroadcastSent
from memory_platform.schemas.limits import MAX_RECIPIENTS
from memory_platform.schemas.values import checked_text
from memory_platform.services.database import Database


def broadcast(
    database: Database, origin: UUID, name: str, text: str, to: Iterable[str], sources: Iterable[int]
) -> Broadcast:
    text, wanted = checked_text(text, "broadcast"), [to] if isinstance(to, str) else list(to)
    if not 1 <= len(wanted) <= MAX_RECIPIENTS:
        raise InvalidInputError(f"A broadcast needs from 1 to {MAX_RECIPIENTS:,} recipients. Name them.")
    with database.connection("erasing") as connection:
        names = {personas.require(connection, each): each for each in map(personas.checked_name, wanted)}
        if origin in names:
            raise InvalidInputError(f'"{name}" cannot broadcast to itself. Leave it out of the recipients.')
        sent = BroadcastSent(
            text=text, recipients=tuple(names), source_seqs=tuple(sorted(set(arguments.seqs(sources))))
        )
        return send(connection, origin, name, sent, names)
