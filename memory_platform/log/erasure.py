"""Taking bodies out of the log. Their envelopes stay, so the chain still verifies."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log.append import Draft, append, append_one
from memory_platform.schemas.events import LogErased, LogRestored, PersonaDeleted
from memory_platform.services.database import Connection

_UIDS_PER_EVENT = 10_000


def log_erasure(connection: Connection, persona: UUID, uids: Sequence[UUID], reason: str | None) -> None:
    groups = (uids[start : start + _UIDS_PER_EVENT] for start in range(0, len(uids), _UIDS_PER_EVENT))
    append(connection, persona, [Draft(LogErased(reason=reason), saw=group) for group in groups])


def delete_erased_bodies(connection: Connection, persona: UUID) -> list[int]:
    """Delete each body that a logged erasure names, and return the positions."""
    rows = connection.execute(
        """
        DELETE FROM log.body WHERE persona = %(persona)s AND seq = ANY(ARRAY(
            SELECT log.seq_of(persona, unnest(saw)) FROM log.event WHERE persona = %(persona)s AND type = 'log.erased'
        ))
        RETURNING seq
        """,
        {"persona": persona},
    )
    return [seq for (seq,) in rows]


def close_stream(connection: Connection, persona: UUID, reason: str | None) -> int:
    """Log the deletion, delete the bodies, and free the name. Returns how many bodies went."""
    deletion = append_one(connection, persona, Draft(PersonaDeleted(reason=reason)))
    connection.execute(
        "UPDATE log.stream SET name = NULL, template_name = NULL, template_user = NULL, secret = NULL "
        "WHERE persona = %s",
        [persona],
    )
    # The record of a restore holds no user text, and `verify` needs it.
    return connection.execute(
        """
        DELETE FROM log.body WHERE persona = %(persona)s AND seq < %(seq)s AND seq <> ALL(ARRAY(
            SELECT seq FROM log.event WHERE persona = %(persona)s AND type = %(kept)s
        ))
        """,
        {"persona": persona, "seq": deletion.seq, "kept": LogRestored.TYPE},
    ).rowcount
