"""Finding the stored conversation that a request belongs to.

A chat that began before `shared_memory` was switched has lines in two logs: the parent's and the user's own.
"""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read, users
from memory_platform.log.retraction import retract
from memory_platform.memory.background import Speaking, lines_of, speaking_in_parent
from memory_platform.memory.items import RETRACTABLE_TYPES
from memory_platform.memory.lines import EDITED, digest_of, withheld
from memory_platform.schemas.limits import MAX_CHAT_MESSAGES
from memory_platform.server.gateway.alignment import (
    COMPARED_CHARS,
    Alignment,
    StoredLine,
    align,
    is_same_chat,
    with_stored_speakers,
)
from memory_platform.server.gateway.dialogue import ClientLine, Dialogue
from memory_platform.server.gateway.protocol import Hints
from memory_platform.services.database import Connection, Database

_SPARE_LINES = 32
_LINES_LOOKED_UP = 12
_MOST_CANDIDATES = 5

_THREAD = f"""
    SELECT seq, role, digest, at, left(text, {COMPARED_CHARS}), octet_length(text), speaker, user_id, message_seq,
        follows, missing, kept_seq IS NOT NULL, live,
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
_GIVEN_ONLY_ONCE = """
    SELECT FROM projection.message reply
    JOIN projection.message asked ON (asked.persona, asked.seq) = (reply.persona, reply.message_seq)
    WHERE reply.persona = %s AND reply.seq = ANY(%s) AND NOT EXISTS (
        SELECT FROM projection.message twin
        JOIN projection.message twin_asked ON (twin_asked.persona, twin_asked.seq) = (twin.persona, twin.message_seq)
        WHERE twin.persona = reply.persona AND twin.digest = reply.digest AND twin.seq <> reply.seq
            AND twin_asked.digest = asked.digest
    )
    LIMIT 1
"""


@dataclass(frozen=True)
class Thread:
    conversation: str
    # Oldest first. Only its end, if that is enough to place the request.
    stored: list[StoredLine]
    alignment: Alignment


def find_thread(connection: Connection, persona: UUID, dialogue: Dialogue, hints: Hints, quiet: timedelta) -> Thread:
    """It may be a new one. `quiet` is the silence after which a chat that merely opens alike is another chat."""
    lines = dialogue.lines

    def aligned(conversation: str) -> Thread:
        for most in (2 * len(lines) + _SPARE_LINES, 2 * MAX_CHAT_MESSAGES):
            values = {"persona": persona, "conversation": conversation, "most": most}
            stored = [StoredLine(*row) for row in connection.execute(_THREAD, values, binary=True)][::-1]
            known = with_stored_speakers(stored, lines)
            alignment = align(stored, known, hints.naming, dialogue.user, goes_on=dialogue.goes_on)
            is_placed = 0 in alignment.matched or (len(lines) == 1 and hints.naming != "whole")
            if len(stored) < most or is_placed:
                break
        unknown = {n: lines[n] for n in range(len(lines) - 1) if n not in alignment.matched}
        if stored and (gone := withheld_among(connection, persona, conversation, unknown)):
            known = [line._replace(is_withheld=n in gone) for n, line in enumerate(known)]
            alignment = align(stored, known, hints.naming, dialogue.user, goes_on=dialogue.goes_on)
        return Thread(conversation, stored, alignment)

    if hints.conversation:
        return aligned(hints.conversation)
    digests = list({line.digest for line in (*lines[:2], *lines[-_LINES_LOOKED_UP:])})
    threads = [aligned(name) for (name,) in connection.execute(_CANDIDATES, [digests, persona]).fetchall()]
    since = datetime.now(UTC) - quiet
    for thread in sorted(threads, key=lambda each: _fit(each.alignment, lines), reverse=True):
        is_alike = is_same_chat(thread.stored, thread.alignment, is_recent=thread.stored[-1].at > since)
        if is_alike and not _may_be_a_twin(connection, persona, thread.alignment):
            return thread
    first = max((_preamble(each.stored, lines) for each in threads), default=0)
    return Thread(f"chat-{secrets.token_hex(6)}", [], Alignment(first=first))


def withheld_among(connection: Connection, persona: UUID, conversation: str, lines: dict[int, ClientLine]) -> set[int]:
    """The places of those that someone has erased or retracted."""
    digests = {n: {line.digest, digest_of(line.role, line.text)} for n, line in lines.items()}
    gone = withheld(connection, persona, conversation, [*set().union(*digests.values())])
    return {n for n in lines if digests[n] & gone}


def _fit(alignment: Alignment, lines: Sequence[ClientLine]) -> tuple[bool, int, int]:
    """One that the request simply carries on beats one that it would change."""
    carries_on = len(lines) - 2 in alignment.matched and not (alignment.dropped or alignment.passed)
    return carries_on, len(alignment.shared), -len(alignment.dropped)


def _may_be_a_twin(connection: Connection, persona: UUID, alignment: Alignment) -> bool:
    """Whether a request that parts from a chat may be another one, which got the same replies to the same messages."""
    if not (alignment.passed or alignment.dropped):
        return False
    replies = [
        each.seq for each in alignment.shared if each.answers and (each.kept or (each.waits and not alignment.passed))
    ]
    return not connection.execute(_GIVEN_ONLY_ONCE, [persona, replies]).rowcount


def _preamble(other: Sequence[StoredLine], lines: Sequence[ClientLine]) -> int:
    """A greeting, or examples, that another chat came with too. They are stored once."""
    facing = zip(other, lines[:-1], strict=False)
    same = [new for _, new in takewhile(lambda pair: pair[0].digest == pair[1].digest and not pair[0].live, facing)]
    return len(same) if any(line.role == "assistant" for line in same) else 0


class OtherLog(NamedTuple):
    persona: UUID
    name: str
    # The request's lines, as that log would know them.
    lines: list[ClientLine]
    # All that it holds of this chat and this user.
    own_seqs: list[int]
    # The uids of those that the request shows, by their places among its lines.
    originals: dict[int, UUID]


class _Counterpart(NamedTuple):
    persona: UUID
    name: str
    # None for the user's own persona, where nobody else speaks.
    who: Speaking | None


def in_other_log(
    connection: Connection,
    persona: UUID,
    dialogue: Dialogue,
    hints: Hints,
    quiet: timedelta,
    *,
    unless: Thread | None = None,
) -> OtherLog | None:
    """None if this user has no other log, or if the thread `unless` accounts for the whole history."""
    if unless and all(n in unless.alignment.matched for n in range(len(dialogue.lines) - 1)):
        return None
    if (other := _counterpart(connection, persona, dialogue)) is None:
        return None
    there = dialogue.said_by(other.who.user if other.who else None)
    thread = find_thread(connection, other.persona, there, hints, quiet)
    own_seqs = lines_of(connection, other.persona, other.who, thread.conversation)
    shown = {n: each.seq for n, each in thread.alignment.matched.items() if each.seq in own_seqs}
    events = read.by_seq(connection, other.persona, shown.values())
    return OtherLog(other.persona, other.name, there.lines, own_seqs, {n: events[seq].uid for n, seq in shown.items()})


def retract_originals(database: Database, persona: UUID, dialogue: Dialogue, originals: Collection[UUID]) -> None:
    """Call it with no stream held, since a parent's is locked before its user's."""
    with database.connection(persona) as connection:
        other = _counterpart(connection, persona, dialogue)
        if other and (seqs := read.seqs_of(connection, other.persona, originals).values()):
            retract(connection, other.persona, seqs, RETRACTABLE_TYPES, EDITED)


def _counterpart(connection: Connection, persona: UUID, dialogue: Dialogue) -> _Counterpart | None:
    if dialogue.user is not None:
        own = users.persona_of(connection, persona, dialogue.user)
        return _Counterpart(*own, None) if own else None
    parent = users.parent_of(connection, persona)
    return _Counterpart(parent.id, parent.name, speaking_in_parent(connection, persona, parent)) if parent else None
