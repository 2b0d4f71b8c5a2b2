"""Knowing a line again when a chat client resends it, even after it has been erased."""

import hashlib
from collections.abc import Iterable, Sequence
from uuid import UUID

from memory_platform.log.append import hashed_key, seqs_of_keys
from memory_platform.services.database import Connection

EDITED = "The chat client no longer holds it."

_WITHHELD = """
    SELECT wanted FROM unnest(%(seqs)s::bigint[]) wanted,
        LATERAL (SELECT uid FROM log.event WHERE (persona, seq) = (%(persona)s, wanted) OFFSET 0) e
    WHERE NOT EXISTS (SELECT FROM log.body WHERE (persona, seq) = (%(persona)s, wanted) OFFSET 0) OR EXISTS (
        SELECT FROM log.event r JOIN log.body b USING (persona, seq)
        WHERE r.type = 'event.retracted' AND r.sources[1] = e.uid AND r.persona = %(persona)s
            AND b.body::json ->> 'reason' IS DISTINCT FROM %(edited)s
    )
"""


def digest_of(role: str, text: str, speaker: str | None = None) -> bytes:
    """White space doesn't count, since clients trim it. Stored keys are made from this, so it must never change."""
    who = speaker or "" if role == "user" else ""
    return hashlib.sha256(f"{role}:{len(who)}:{who}{''.join(text.split())}".encode()).digest()[:16]


def free_keys(
    connection: Connection, persona: UUID, secret: bytes | None, conversation: str, digests: Sequence[bytes]
) -> list[bytes | None]:
    """A key outlives erasure. A line gets one the first time that it is said, and once more in each conversation."""
    options = [[hashed_key(secret, key) for key in _keys(conversation, digest)] for digest in digests]
    used = set(seqs_of_keys(connection, persona, [key for keys in options for key in keys]))
    chosen = []
    for keys in options:
        key = next((each for each in keys if each not in used), None)
        chosen.append(key)
        if key:
            used.add(key)
    return chosen


def withheld(connection: Connection, persona: UUID, conversation: str, digests: Sequence[bytes]) -> set[bytes]:
    """Those that someone has erased or retracted. A client's history doesn't bring them back."""
    digests_by_key = {key: digest for digest in digests for key in _keys(conversation, digest)}
    if not digests or not (seqs := seqs_of_keys(connection, persona, list(digests_by_key))):
        return set()
    gone = withheld_seqs(connection, persona, seqs.values())
    return {digests_by_key[key] for key, seq in seqs.items() if seq in gone}


def withheld_seqs(connection: Connection, persona: UUID, seqs: Iterable[int]) -> set[int]:
    rows = connection.execute(_WITHHELD, {"persona": persona, "seqs": list(seqs), "edited": EDITED})
    return {seq for (seq,) in rows}


def _keys(conversation: str, digest: bytes) -> tuple[str, str]:
    return f"line:{digest.hex()}", f"line:{digest.hex()}:{conversation}"
