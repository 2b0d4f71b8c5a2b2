"""Writing to the log."""

import hmac
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeVar
from uuid import UUID

import psycopg

from memory_platform.errors import ConflictError, NotFoundError
from memory_platform.schemas.events import Body
from memory_platform.services.database import Connection

Key = TypeVar("Key", str, bytes)

_DELETED = "This persona has been deleted. List those that exist with: memory-platform persona list"

# Set while a request is served, so that what it writes names its token and not the server's login.
ACTING_FOR: ContextVar[str | None] = ContextVar("acting_for", default=None)


class FallenSourceError(ConflictError):
    """What the event was made from was erased or retracted meanwhile."""


@dataclass(frozen=True, slots=True)
class NewEvent:
    body: Body
    # None stands for the moment it is recorded.
    at: datetime | None = None
    # A second draft with this key adds nothing. Bytes are taken for an HMAC that was already computed.
    key: str | bytes | None = None
    sources: Sequence[UUID] = ()
    saw: Sequence[UUID] = ()


class Appended(NamedTuple):
    seq: int
    uid: UUID
    added: bool


def append(
    connection: Connection,
    persona: UUID,
    drafts: Sequence[NewEvent],
    *,
    actor: str | None = None,
    expected_head: int | None = None,
) -> list[Appended]:
    """All of the drafts or none. Their keys must differ from each other, and the actor defaults to the login."""
    columns: list[Sequence[object]] = [
        [draft.body.TYPE for draft in drafts],
        [draft.at for draft in drafts],
        [draft.body.model_dump_json() for draft in drafts],
        _hmacs(connection, persona, [draft.key for draft in drafts]),
        [_array_literal(draft.sources) for draft in drafts],
        [_array_literal(draft.saw) for draft in drafts],
    ]
    try:
        rows = connection.execute(
            """
            SELECT * FROM log.append(
                %s, %s, %b::text[], %b::timestamptz[], %b::text[], %b::bytea[], %b::text[], %b::text[], %s
            )
            """,
            [persona, actor or ACTING_FOR.get(), *(_unless_empty(column) for column in columns), expected_head],
        ).fetchall()
    except psycopg.Error as error:
        if error.sqlstate == "MP001":
            raise NotFoundError(_DELETED) from None
        if error.sqlstate == "MP002":
            raise ConflictError(f"{error.diag.message_primary}. Read what is new, and try again.") from None
        if error.sqlstate == "MP003":
            raise FallenSourceError(f"{error.diag.message_primary}, so it was not written.") from None
        raise
    return [Appended(*row) for row in rows]


def append_one(connection: Connection, persona: UUID, draft: NewEvent, *, expected_head: int | None = None) -> Appended:
    return append(connection, persona, [draft], expected_head=expected_head)[0]


def seqs_of_keys(connection: Connection, persona: UUID, keys: Sequence[Key]) -> dict[Key, int]:
    """The event behind each of these keys that has been used."""
    rows = connection.execute(
        """
        SELECT wanted.place, used.seq FROM unnest(%b::bytea[]) WITH ORDINALITY AS wanted (key, place), LATERAL (
            SELECT e.seq FROM log.event e
            WHERE e.key IS NOT NULL AND substr(sha256(uuid_send(e.persona) || e.key), 1, 15)
                = substr(sha256(uuid_send(%s) || wanted.key), 1, 15)
            OFFSET 0
        ) used
        """,
        [_unless_empty(_hmacs(connection, persona, list(keys))), persona],
    )
    return {keys[place - 1]: seq for place, seq in rows}


def lock_stream(connection: Connection, persona: UUID) -> int:
    """Hold off other appends until the transaction ends, and return the head. Never call it under a checkpoint."""
    row = connection.execute(
        "SELECT head FROM log.stream WHERE persona = %s AND secret IS NOT NULL FOR NO KEY UPDATE", [persona]
    ).fetchone()
    if row is None:
        raise NotFoundError(_DELETED)
    return int(row[0])


def hashed_key(secret: bytes | None, key: str) -> bytes:
    """A key as the stream with this secret stores it."""
    if secret is None:
        raise NotFoundError(_DELETED)
    return hmac.digest(secret, key.encode(), "sha256")


def _hmacs(connection: Connection, persona: UUID, keys: list[str | bytes | None]) -> list[bytes | None]:
    secret = None
    if any(isinstance(key, str) for key in keys):
        row = connection.execute("SELECT secret FROM log.stream WHERE persona = %s", [persona]).fetchone()
        secret = row[0] if row else None
    return [hashed_key(secret, key) if isinstance(key, str) else key for key in keys]


def _array_literal(uids: Sequence[UUID]) -> str | None:
    return "{" + ",".join(map(str, uids)) + "}" if uids else None


def _unless_empty(column: Sequence[object]) -> Sequence[object] | None:
    """An array of nothing but nulls has no type to be sent as, and `unnest` pads a missing one with nulls."""
    return column if any(value is not None for value in column) else None
