"""Keeping a reply that went to a chat client: when the next request shows it, or when the scene closes."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from memory_platform.faculties.emotion.keeping import effects_of, log_effects
from memory_platform.log import read
from memory_platform.log.append import FallenSourceError, NewEvent
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import memory_of
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.schemas.events import ContextBuilt, ReplyGenerated, ReplyKept
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.tables import UnkeptRow
from memory_platform.services.database import Connection, Database


class Keeping:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.deriver = Deriver("keeping", UnkeptRow, self._derive, False, batch_size=20, keeps_time=True)

    def keep(self, connection: Connection, persona: UUID, replies: Sequence[Event]) -> list[Event]:
        """Returns those that a worker hadn't kept first. Pass them to `take_effect` once the user isn't waiting."""
        answers = [(Subject(reply.seq, 0), [_kept(reply)]) for reply in replies]
        won = deriving.append_answers(connection, persona, self.deriver, answers) if answers else []
        return [reply for reply in replies if Subject(reply.seq, 0) in won]

    def take_effect(self, persona: UUID, settings: Settings, replies: Sequence[Event]) -> None:
        for reply in replies if settings.emotion else ():
            with suppress(FallenSourceError), self._database.transaction(persona) as connection:
                log_effects(connection, persona, settings, reply.uid, *_turn_of(connection, persona, reply))

    def _derive(self, persona: UUID, subjects: Sequence[Subject]) -> dict[Subject, list[NewEvent]]:
        answers = {}
        with self._database.connection() as connection:
            settings = read_settings(connection, persona)
            replies = read.by_seq(connection, persona, [subject.seq for subject in subjects])
            for subject in subjects:
                answers[subject] = [_kept(reply := replies[subject.seq])]
                if settings.emotion:
                    _, recalled = _turn_of(connection, persona, reply)
                    answers[subject] += effects_of(connection, persona, settings, reply.uid, recalled)
        return answers


def _kept(reply: Event) -> NewEvent:
    return NewEvent(ReplyKept(seq=reply.seq), sources=[reply.uid])


def _turn_of(connection: Connection, persona: UUID, event: Event) -> tuple[str, list[int]]:
    """The message that it answers, and what was recalled for it."""
    if (reply := event.body(ReplyGenerated)) is None:
        return "", []
    asked, built = read.require(connection, persona, [reply.message_seq, reply.context_seq])
    message, context = memory_of(asked), built.body(ContextBuilt)
    return message.text if message else "", [each.seq for each in context.memories] if context else []
