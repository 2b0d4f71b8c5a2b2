"""A chat that began before `shared_memory` was switched has lines in two logs: the parent's and the user's own."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read, users
from memory_platform.log.retraction import retract
from memory_platform.memory.background import Speaking, lines_of, speaking_in_parent
from memory_platform.memory.items import RETRACTABLE_TYPES
from memory_platform.memory.lines import EDITED
from memory_platform.server.gateway.call import Hints
from memory_platform.server.gateway.dialogue import Dialogue, Line
from memory_platform.server.gateway.threads import Thread, find_thread
from memory_platform.services.database import Connection, Database


class OtherLog(NamedTuple):
    persona: UUID
    name: str
    # The request's lines, as that log would know them.
    lines: list[Line]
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
