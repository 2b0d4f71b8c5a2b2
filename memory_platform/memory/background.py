"""What a persona's users may know of its own log.

Its background is what it was given: perceptions, imports, documents and facts. What was said in a chat with it is talk,
and only the user who said it may recall that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple
from uuid import UUID

from memory_platform.log.settings import read_settings
from memory_platform.log.users import Parent, parent_of
from memory_platform.memory.facts.outdated import outdated_lines, read_ends
from memory_platform.memory.facts.queries import read_for_profile
from memory_platform.memory.items import VISIBILITY
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.memory.recall.search import Recall
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.facts import Fact
from memory_platform.schemas.results import Memory, Recollection
from memory_platform.services.database import Connection

# Summaries and thoughts are made from talk too.
_KINDS = ("message", "fact")

_MESSAGES = """
    WITH RECURSIVE message AS (
        SELECT seq, conversation, role,
            -- The first release imported mem0's users under conversations of their own, with no other mark.
            chat OR coalesce(conversation = 'mem0 ' || speaker, false) OR seq IN (
                SELECT message_seq FROM projection.message WHERE persona = %(persona)s AND generated
            ) AS talk,
            coalesce(user_id = %(user)s, role = 'user' AND speaker IN (%(user)s, %(speaker)s), false) AS own
        FROM projection.message
        WHERE persona = %(persona)s {among}
    )
"""
# A fact is hidden if it was told in someone else's chat, or rests on anything but background and this user's own lines.
_HIDDEN = f"""
    {_MESSAGES.format(among="")}, fact AS (
        SELECT * FROM projection.fact WHERE persona = %(persona)s
    ), hidden_fact (seq) AS (
        SELECT seq FROM fact WHERE (chat AND user_id IS DISTINCT FROM %(user)s) OR EXISTS (
            SELECT FROM unnest(source_seqs) source
            WHERE source NOT IN (SELECT seq FROM message WHERE own OR NOT talk) AND NOT EXISTS (
                SELECT FROM log.event
                WHERE (persona, seq) = (%(persona)s, source) AND type IN ('fact.added', 'knowledge.noted')
            )
        )
        UNION
        SELECT fact.seq FROM fact JOIN hidden_fact ON hidden_fact.seq = ANY(fact.source_seqs)
    )
    SELECT seq FROM message WHERE talk AND NOT own
    UNION ALL
    SELECT seq FROM hidden_fact
    UNION ALL
    -- Pictures come only in chats.
    SELECT seq FROM log.event WHERE persona = %(persona)s AND type = 'picture.captioned'
"""
# Where others spoke too, the replies to this user's lines go with those lines, as what was made from them.
_LINES = f"""
    {_MESSAGES}
    SELECT seq FROM message WHERE talk AND (own OR conversation IN (
        SELECT conversation FROM message WHERE talk AND role = 'user' GROUP BY conversation HAVING bool_and(own)
    ))
"""
# Two statements, since one plan for both would read all of a parent's messages in a user's turn.
_LINES_OF_ONE_CHAT = _LINES.format(among="AND conversation = %(conversation)s")
_LINES_AND_FACTS = f"""
    {_LINES.format(among="")}
    UNION ALL
    SELECT seq FROM projection.fact WHERE persona = %(persona)s AND user_id = %(user)s
"""
_LINES_OF_NO_USER = """
    SELECT seq FROM projection.message m
    WHERE persona = %(persona)s AND conversation = %(conversation)s AND digest IS NOT NULL AND NOT EXISTS (
        SELECT FROM projection.message named
        WHERE named.persona = m.persona AND named.seq = coalesce(m.message_seq, m.seq) AND named.user_id IS NOT NULL
    )
"""
_TALK_OF_NO_USER = """
    SELECT seq FROM projection.message
    WHERE persona = %(persona)s AND digest IS NOT NULL AND user_id IS NULL AND NOT generated
"""


class Speaking(NamedTuple):
    """How one user's lines are known in a log that holds several users' talk."""

    user: str
    # For lines that record no user.
    speaker: str | None


def speaking_in_parent(connection: Connection, persona: UUID, parent: Parent) -> Speaking:
    return Speaking(parent.user, read_settings(connection, persona).earlier_speaker or None)


def lines_of(connection: Connection, persona: UUID, who: Speaking | None, conversation: str | None) -> list[int]:
    """That user's talk, retracted or not. With no user, what came through the gateway and names none."""
    values = {"persona": persona, "conversation": conversation} | (who._asdict() if who else {})
    theirs = _LINES_AND_FACTS if conversation is None else _LINES_OF_ONE_CHAT
    return [seq for (seq,) in connection.execute(theirs if who else _LINES_OF_NO_USER, values)]


def all_of_user(connection: Connection, persona: UUID, who: Speaking | None) -> set[int]:
    """Their talk, the replies to it, and the facts that rest on it alone. With no user, the talk that names none."""
    values = {"persona": persona} | (who._asdict() if who else {})
    lines = [seq for (seq,) in connection.execute(_LINES_AND_FACTS if who else _TALK_OF_NO_USER, values)]
    made = connection.execute(
        """
        SELECT seq FROM projection.message WHERE persona = %(persona)s AND message_seq = ANY(%(lines)s::bigint[])
        UNION ALL
        SELECT seq FROM projection.fact
        WHERE persona = %(persona)s AND source_seqs <> '{}' AND source_seqs <@ %(lines)s::bigint[]
        """,
        {"persona": persona, "lines": lines},
    )
    return {*lines, *(seq for (seq,) in made)}


class _Visible(NamedTuple):
    known_at: int
    hidden: set[int]


@dataclass(frozen=True)
class Background:
    """A parent's log as one user sees it now. A memory from it has its seq there, with a minus sign."""

    runtime: Runtime
    recall: Recall
    parent: UUID
    who: Speaking

    def search(self, query: RecallQuery) -> Recollection:
        kinds = [kind for kind in _KINDS if kind in (query.kinds or _KINDS)]
        if not (kinds and self._visible):
            return Recollection()
        known_at, hidden = self._visible
        wanted = replace(query, kinds=kinds, known_at=known_at, without=hidden, with_thoughts=False, narrow=list)
        if query.occasion:
            # The talk lies in another log, so its seqs mean nothing here.
            talk = [replace(line, seq=-abs(line.seq)) for line in query.occasion.talk]
            wanted = replace(wanted, occasion=replace(query.occasion, talk=talk, about_them=(), about_namesakes=()))
        found = self.recall.search(self.parent, wanted)
        return Recollection(map(self.shown, found), found.lag, found.notes)

    def facts(self, at: datetime, speaker: str | None) -> list[Fact]:
        """The pinned facts, and those about this user that a profile could hold."""
        if not self._visible:
            return []
        known_at, hidden = self._visible
        subjects = [name for name in (*self.who, speaker) if name]
        with self.runtime.database.connection() as connection:
            facts = read_for_profile(connection, self.parent, known_at, subjects, None, at.date())
        return [fact for fact in facts if fact.id not in hidden]

    def shown(self, memory: Memory) -> Memory:
        """A user's id is no name, even where it was stored as the speaker."""
        speaker = None if memory.speaker == self.who.user else memory.speaker
        return replace(memory, seq=-memory.seq, id=None, speaker=speaker, background=True)

    @cached_property
    def _visible(self) -> _Visible | None:
        """None if the parent has no memories, which is usual and quick to tell."""
        with self.runtime.database.connection() as connection:
            memories = connection.execute(
                """
                SELECT FROM log.event
                WHERE persona = %s AND type IN ('message.perceived', 'fact.added', 'knowledge.noted') LIMIT 1
                """,
                [self.parent],
            )
            if not memories.rowcount:
                return None
        # Nothing later is searched, so talk that arrives meanwhile is out of sight too.
        standing = self.runtime.advance(self.parent, VISIBILITY, within_s=READ_WAIT_S)
        with self.runtime.database.connection() as connection:
            rows = connection.execute(_HIDDEN, {"persona": self.parent} | self.who._asdict())
            known_at, hidden = standing.head - standing.lag(VISIBILITY), {seq for (seq,) in rows}
            # They are left out, since a mark could quote a fact that this user may not see.
            hidden.update(outdated_lines(read_ends(connection, self.parent, known_at), datetime.now(UTC)))
            return _Visible(known_at, hidden)


def background_of(runtime: Runtime, recall: Recall, persona: UUID) -> Background | None:
    """None unless it is the persona of another persona's user."""
    with runtime.database.connection() as connection:
        if parent := parent_of(connection, persona):
            return Background(runtime, recall, parent.id, speaking_in_parent(connection, persona, parent))
    return None


def together(own: Recollection, background: Recollection, most: int) -> Recollection:
    """One of each in turn. Their scores come from two logs, and can't be compared."""
    known = {memory.text for memory in own}
    others: Sequence[Memory] = [memory for memory in background if memory.text not in known]
    memories = [memory for pair in zip_longest(own, others) for memory in pair if memory]
    return Recollection(memories[:most], own.lag + background.lag, dict.fromkeys([*own.notes, *background.notes]))
