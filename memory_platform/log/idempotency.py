"""A caller's idempotency key: a request that is sent again finds what it wrote the first time."""

import json
from uuid import UUID

from memory_platform.errors import ConflictError
from memory_platform.log import read
from memory_platform.log.append import seqs_of_keys
from memory_platform.schemas.events import Body
from memory_platform.schemas.values import checked_label
from memory_platform.services.database import Connection


def callers_key(given: str | None) -> str | None:
    key = checked_label(given, "idempotency key")
    return key and f"caller:{key}"


def written_before(connection: Connection, persona: UUID, key: str | None, body: Body) -> int | None:
    """The event that has this key. The caller holds the stream, so that none appears after the answer."""
    seq = seqs_of_keys(connection, persona, [key]).get(key) if key else None
    if seq is not None and not require_same(connection, persona, seq, body):
        raise ConflictError("That idempotency key belongs to something that has been erased. Use a new key.")
    return seq


def require_same(connection: Connection, persona: UUID, seq: int, body: Body) -> bool:
    """Returns False if the event has been erased, so that there is nothing to compare."""
    [event] = read.require(connection, persona, [seq])
    if event.type != body.TYPE or (event.json and json.loads(event.json).get("text") != vars(body).get("text")):
        raise ConflictError(f"That idempotency key was used for something else, in event {seq}. Use a new key.")
    return event.json is not None


def notes_on_used_id(connection: Connection, persona: UUID, seq: int, text: str) -> list[str]:
    """A message with a used id adds nothing. Unless it is the same message, the caller must hear of that."""
    [event] = read.require(connection, persona, [seq])
    if event.json and json.loads(event.json).get("text") == text:
        return []
    state = "has another text" if event.json else "was erased"
    return [f"Event {seq} has this conversation and id, and {state}, so this message was not added. Give it a new id."]
