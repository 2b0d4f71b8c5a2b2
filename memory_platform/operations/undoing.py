"""Taking imports back."""

from collections.abc import Iterable
from uuid import UUID

from memory_platform import arguments
from memory_platform.errors import InvalidInputError
from memory_platform.importers.history import events_of
from memory_platform.importers.keys import release_keys
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.operations.erasing import forget
from memory_platform.schemas.audit import Erasure
from memory_platform.services.database import Connection


def undo_imports(installation: Installation, persona: UUID, ids: Iterable[int], *, preview: bool) -> Erasure:
    chosen = arguments.seqs(ids)
    if not chosen:
        raise InvalidInputError("Say which import to take back. List them with: memory-platform imports list")
    with installation.database.connection() as connection:
        events = events_of(connection, persona, chosen)
        # First, so that no crash leaves them erased and their keys spent. The erasure reaches forks too.
        for holder in () if preview else _holders(connection, events[min(events)]):
            release_keys(connection, holder, read.seqs_of(connection, holder, events.values()).values())
    return forget(installation, persona, list(events), None, None, "An import was taken back.", preview=preview)


def _holders(connection: Connection, uid: UUID) -> list[UUID]:
    query = "SELECT persona FROM log.event JOIN log.stream USING (persona) WHERE uid = %s AND secret IS NOT NULL"
    return [persona for (persona,) in connection.execute(query, [uid])]
