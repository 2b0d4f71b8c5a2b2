"""Keeping a reply, which makes it a memory: at once, when a chat client's next request shows it, or after a silence."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import memory_of
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.projection.view import View
from memory_platform.schemas.events import ContextBuilt, ReplyGenerated, ReplyKept
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.tables import UnkeptRow
from memory_platform.services.database import Connection, Database


class KeptReply(NamedTuple):
    seq: int
    uid: UUID
    # The text that it answers, and the seqs of the memories that its prompt held.
    message: str
    recalled: Sequence[int]
    # Of the replies that are kept together. What comes due once in a while goes with this one.
    is_last: bool = True


Keep = Callable[[Connection, UUID, Settings, KeptReply], Sequence[NewEvent]]


class Keeping:
    def __init__(self, database: Database, keeps: Sequence[Keep]) -> None:
        self._database = database
        self._keeps = keeps
        self.deriver = Deriver("keeping", UnkeptRow, self._after_silence, False, batch_size=20, keeps_time=True)

    def events_for(self, connection: Connection, persona: UUID, settings: Settings, reply: KeptReply) -> list[NewEvent]:
        """All that keeping it logs, whichever way it comes to be kept."""
        events = [NewEvent(ReplyKept(seq=reply.seq), sources=[reply.uid])]
        for keep in self._keeps:
            events += keep(connection, persona, settings, reply)
        return events

    def keep_provisional(self, connection: Connection, view: View, seqs: list[int]) -> list[int]:
        """The caller holds the stream. Returns those that a worker hadn't kept first."""
        persona, settings = view.persona, view.settings
        answers = [
            (Subject(reply.seq, 0), self.events_for(connection, persona, settings, reply))
            for reply in _read_replies(connection, persona, seqs)
        ]
        kept = deriving.append_answers(connection, persona, self.deriver, answers, view.stream)
        return [subject.seq for subject in kept]

    def _after_silence(self, persona: UUID, subjects: Sequence[Subject]) -> dict[Subject, list[NewEvent]]:
        with self._database.connection() as connection:
            settings = read_settings(connection, persona)
            replies = {each.seq: each for each in _read_replies(connection, persona, [each.seq for each in subjects])}
            return {each: self.events_for(connection, persona, settings, replies[each.seq]) for each in subjects}


def _read_replies(connection: Connection, persona: UUID, seqs: Sequence[int]) -> list[KeptReply]:
    events = read.require(connection, persona, seqs)
    bodies = [body for event in events if (body := event.body(ReplyGenerated))]
    turns = read.by_seq(connection, persona, {seq for body in bodies for seq in (body.message_seq, body.context_seq)})
    return [_as_kept(event, turns, is_last=event is events[-1]) for event in events]


def _as_kept(event: Event, turns: dict[int, Event], *, is_last: bool) -> KeptReply:
    """Any part of its turn may have been erased."""
    reply = event.body(ReplyGenerated)
    message = memory_of(turns[reply.message_seq]) if reply else None
    context = turns[reply.context_seq].body(ContextBuilt) if reply else None
    recalled = [each.seq for each in context.memories] if context else []
    return KeptReply(event.seq, event.uid, message.text if message else "", recalled, is_last)
