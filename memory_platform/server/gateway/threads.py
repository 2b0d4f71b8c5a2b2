"""Finding the stored conversation that a request belongs to."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from uuid import UUID

from memory_platform.schemas.limits import MAX_CHAT_MESSAGES
from memory_platform.server.gateway.alignment import COMPARED_CHARS, Alignment, Stored, align, is_same_chat
from memory_platform.server.gateway.call import Hints
from memory_platform.server.gateway.dialogue import Line
from memory_platform.services.database import Connection

_SPARE_LINES = 32
_LINES_LOOKED_UP = 12
_MOST_CANDIDATES = 5

_THREAD = f"""
    SELECT seq, role, digest, at, left(text, {COMPARED_CHARS}), message_seq, kept_seq IS NOT NULL, live,
        seq = ANY(ARRAY(SELECT subject FROM projection.unkept WHERE persona = %(persona)s))
    FROM projection.message
    WHERE persona = %(persona)s AND conversation = %(conversation)s AND digest IS NOT NULL AND retracted_seq IS NULL
    ORDER BY at DESC, seq DESC LIMIT %(most)s
"""
_CANDIDATES = f"""
    SELECT m.conversation FROM unnest(%s::bytea[]) wanted, LATERAL (
        SELECT conversation, seq FROM projection.message
        WHERE persona = %s AND digest = wanted AND retracted_seq IS NULL ORDER BY seq DESC LIMIT 50
    ) m
    GROUP BY m.conversation ORDER BY count(DISTINCT wanted) DESC, max(m.seq) DESC LIMIT {_MOST_CANDIDATES}
"""


@dataclass(frozen=True)
class Thread:
    conversation: str
    # Oldest first. Only its end, if that is enough to place the request.
    stored: list[Stored]
    alignment: Alignment


def find_thread(
    connection: Connection, persona: UUID, lines: Sequence[Line], hints: Hints, quiet: timedelta, *, goes_on: bool
) -> Thread:
    """It may be a new one. `quiet` is the silence after which a chat that merely opens alike is another chat."""

    def aligned(conversation: str) -> Thread:
        for most in (2 * len(lines) + _SPARE_LINES, 2 * MAX_CHAT_MESSAGES):
            values = {"persona": persona, "conversation": conversation, "most": most}
            stored = [Stored(*row) for row in connection.execute(_THREAD, values, binary=True)][::-1]
            alignment = align(stored, lines, is_whole=hints.is_whole, goes_on=goes_on)
            is_placed = 0 in alignment.matched or (len(lines) == 1 and not hints.is_whole)
            if len(stored) < most or is_placed:
                break
        return Thread(conversation, stored, alignment)

    if hints.conversation:
        return aligned(hints.conversation)
    digests = list({line.digest for line in (*lines[:2], *lines[-_LINES_LOOKED_UP:])})
    threads = [
        aligned(conversation) for (conversation,) in connection.execute(_CANDIDATES, [digests, persona]).fetchall()
    ]
    since = datetime.now(UTC) - quiet
    same = [each for each in threads if is_same_chat(each.stored, each.alignment, is_recent=each.stored[-1].at > since)]
    if same:
        return max(same, key=lambda each: _fit(each.alignment, lines))
    first = max((_preamble(each.stored, lines) for each in threads), default=0)
    return Thread(f"chat-{secrets.token_hex(6)}", [], Alignment(first=first))


def seqs_in(connection: Connection, persona: UUID, conversation: str) -> list[int]:
    """All that came through the gateway, retracted or not. A conversation of that name may hold more."""
    query = "SELECT seq FROM projection.message WHERE persona = %s AND conversation = %s AND digest IS NOT NULL"
    return [seq for (seq,) in connection.execute(query, [persona, conversation])]


def _fit(alignment: Alignment, lines: Sequence[Line]) -> tuple[bool, int, int]:
    """One that the request simply carries on beats one that it would change."""
    carries_on = len(lines) - 2 in alignment.matched and not alignment.dropped
    return carries_on, len(alignment.shared), -len(alignment.dropped)


def _preamble(other: Sequence[Stored], lines: Sequence[Line]) -> int:
    """A greeting, or examples, that another chat came with too. They are stored once."""
    facing = zip(other, lines[:-1], strict=False)
    same = [new for _, new in takewhile(lambda pair: pair[0].digest == pair[1].digest and not pair[0].live, facing)]
    return len(same) if any(line.role == "assistant" for line in same) else 0
