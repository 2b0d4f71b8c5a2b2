"""Taking bodies out of the log. Their envelopes stay, so the chain still verifies."""

from collections.abc import Callable, Collection, Sequence
from uuid import UUID

from memory_platform.log.append import NewEvent, append, append_one
from memory_platform.log.chain import split_uids
from memory_platform.schemas.events import LogErased, LogRestored, PersonaDeleted
from memory_platform.services.database import Connection

_UIDS_PER_EVENT = 10_000

# Returns a key's id and its signature of a statement.
Sign = Callable[[bytes], tuple[str, str]]


def erasure_statement(persona: UUID, saw: bytes) -> bytes:
    uids = "".join(f"{uid.hex()}\n" for uid in split_uids(saw))
    return f"memory-platform erasure 1\n{persona}\n{uids}".encode()


def deletion_statement(persona: UUID) -> bytes:
    return f"memory-platform deletion 1\n{persona}\n".encode()


def log_erasure(
    connection: Connection, persona: UUID, uids: Sequence[UUID], reason: str | None, sign: Sign | None = None
) -> None:
    drafts = []
    for start in range(0, len(uids), _UIDS_PER_EVENT):
        group = uids[start : start + _UIDS_PER_EVENT]
        statement = erasure_statement(persona, b"".join(uid.bytes for uid in group))
        key_id, signature = sign(statement) if sign else (None, None)
        drafts.append(NewEvent(LogErased(reason=reason, key_id=key_id, signature=signature), saw=group))
    append(connection, persona, drafts)


def delete_bodies(connection: Connection, persona: UUID, seqs: Collection[int]) -> None:
    """A logged erasure must name each. It takes no others, since some erasure in the log may be forged."""
    connection.execute("DELETE FROM log.body WHERE persona = %s AND seq = ANY(%s::bigint[])", [persona, list(seqs)])
    if seqs:
        note_unscrubbed(connection)


def note_unscrubbed(connection: Connection) -> None:
    """Postgres' files hold erased text until a scrub takes this note away."""
    connection.execute(
        """
        INSERT INTO projection.unscrubbed (xid, erased_at) VALUES (pg_current_xact_id()::text::bigint, now())
        ON CONFLICT (xid) DO UPDATE SET rewritten = '{}'
        """
    )


def close_stream(connection: Connection, persona: UUID, reason: str | None, sign: Sign) -> int:
    """Log the deletion, delete the bodies, and free the name. Returns how many bodies went."""
    key_id, signature = sign(deletion_statement(persona))
    deletion = append_one(
        connection, persona, NewEvent(PersonaDeleted(reason=reason, key_id=key_id, signature=signature))
    )
    connection.execute(
        "UPDATE log.stream SET name = NULL, template_name = NULL, template_user = NULL, secret = NULL "
        "WHERE persona = %s",
        [persona],
    )
    note_unscrubbed(connection)
    # The record of a restore holds no user text, and `verify` needs it.
    return connection.execute(
        """
        DELETE FROM log.body WHERE persona = %(persona)s AND seq < %(seq)s AND seq <> ALL(ARRAY(
            SELECT seq FROM log.event WHERE persona = %(persona)s AND type = %(kept)s
        ))
        """,
        {"persona": persona, "seq": deletion.seq, "kept": LogRestored.TYPE},
    ).rowcount
