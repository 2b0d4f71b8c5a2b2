"""A new persona that starts with a copy of another's log. The copies keep their positions and uids."""

from collections.abc import Iterable
from uuid import UUID, uuid4

from memory_platform.log import erasure, personas
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.chain import EventRecord, rechained
from memory_platform.log.mutex import take_turn
from memory_platform.log.records import read_records, read_secret, write_records
from memory_platform.projection import cache_rows
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.events import PersonaForked
from memory_platform.services.database import Connection

_REASON = "Erased in the origin."


def fork(runtime: Runtime, origin: UUID, name: str, through: int) -> UUID:
    with runtime.database.transaction("erasing") as writing, runtime.database.connection() as reading:
        take_turn(writing, "erasing")
        records = read_records(reading, origin, 0, through)
        persona = copy_as_fork(writing, origin, read_secret(reading, origin), records, name)
        for cache in runtime.caches:
            cache_rows.copy_to_fork(writing, cache, origin, persona, through)
    return persona


def copy_as_fork(
    connection: Connection,
    origin: UUID,
    secret: bytes | None,
    records: Iterable[EventRecord],
    name: str,
    parent: UUID | None = None,
    user: str | None = None,
) -> UUID:
    """It shares its origin's secret, so that a file which the origin imported adds nothing to it either."""
    persona = uuid4()
    personas.open_stream(connection, persona, name, parent, user)
    connection.execute("UPDATE log.stream SET secret = %s WHERE persona = %s", [secret, persona])
    write_records(connection, persona, rechained(records, persona))
    append_one(connection, persona, NewEvent(PersonaForked(name=name, origin=origin, template=parent, user=user)))
    # The origin may have erased some of these events after the point where the copy ends.
    unexplained = connection.execute(
        """
        SELECT uid FROM audit.chain WHERE id = %(persona)s AND body IS NULL
        EXCEPT
        SELECT unnest(saw) FROM log.event WHERE persona = %(persona)s AND type = 'log.erased'
        """,
        {"persona": persona},
    )
    erasure.log_erasure(connection, persona, [uid for (uid,) in unexplained], _REASON)
    return persona
