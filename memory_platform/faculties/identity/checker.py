"""Checking a reply outside a turn."""

from collections.abc import Iterable, Sequence
from typing import Protocol
from uuid import UUID

from memory_platform.faculties.identity.evidence import Evidence
from memory_platform.faculties.identity.projector import standing_in
from memory_platform.faculties.identity.statements import read_statements
from memory_platform.faculties.identity.verifier import STATEMENTS_COMPARED, ReplyVerifier
from memory_platform.installation import Installation
from memory_platform.log import read
from memory_platform.log.left_alone import left_alone
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import memory_of
from memory_platform.memory.language import language_for
from memory_platform.memory.messages import MESSAGES, latest_in_conversation
from memory_platform.memory.perceptions import CHAT_CONVERSATION
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.audit import Erasure
from memory_platform.schemas.identity import Anchor, IdentityCheck
from memory_platform.schemas.limits import MAX_QUERY_CHARS
from memory_platform.schemas.results import LoggedEvent, Memory

_MEMORIES = 8


class Examinee(Protocol):
    """The public calls that checking and probing make on a persona."""

    id: UUID
    name: str

    @property
    def head(self) -> int: ...

    def recall(self, query: str, k: int) -> list[Memory]: ...

    def log(self, *, types: Iterable[str], after: int) -> list[LoggedEvent]: ...

    def fork(self, name: str) -> "Examinee": ...

    def delete(self, *, reason: str) -> Erasure: ...


class Checker:
    def __init__(self, installation: Installation, persona: Examinee, anchors: Sequence[Anchor]) -> None:
        self.installation = installation
        self.persona = persona
        with installation.database.connection() as connection:
            self.settings = read_settings(connection, persona.id)
        self.anchors = standing_in(anchors, self.settings.own_name or persona.name, self.settings.identity)

    def history(self, conversation: str | None) -> list[Memory]:
        persona, most = self.persona.id, self.settings.history_turns
        self.installation.runtime.advance(persona, [MESSAGES], within_s=READ_WAIT_S)
        with self.installation.database.connection() as connection:
            seqs = latest_in_conversation(connection, persona, conversation or CHAT_CONVERSATION, most, read.LAST_SEQ)
            hidden = left_alone(connection, persona)
            seqs = [seq for seq in seqs if seq not in hidden]
            events = read.by_seq(connection, persona, seqs)
        return [memory for seq in seqs if (memory := memory_of(events[seq]))]

    def check(
        self, reply: str, message: str, history: Sequence[Memory], *, speaker: str | None = None, judge: bool = False
    ) -> IdentityCheck:
        """The evidence is what a turn would have had in view, and what the reply itself brings to mind."""
        recalled = {memory.seq: memory for text in (message, reply) for memory in self._recall(text)}
        memories = [memory for seq, memory in recalled.items() if all(each.seq != seq for each in history)]
        with self.installation.database.connection() as connection:
            said = read_statements(connection, self.persona.id, message, STATEMENTS_COMPARED, reply=reply)
        settings = self.settings
        speaker, notes = speaker or settings.user_name or None, [settings.instructions] if settings.instructions else []
        evidence = Evidence(message, speaker, settings.now(), history, memories, notes, [each.text for each in said])
        verifier = ReplyVerifier(self.anchors, evidence)
        if not judge:
            return verifier.check(reply)
        language = language_for(self.settings, message or reply)
        return verifier.judged(reply, self.installation.language_model, language, self.persona.id.hex)

    def _recall(self, text: str) -> list[Memory]:
        return self.persona.recall(text[:MAX_QUERY_CHARS], _MEMORIES) if text[:MAX_QUERY_CHARS].strip() else []
