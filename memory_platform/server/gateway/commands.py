"""Carrying out what a user can type in any chat client in place of a message. Neither it nor its answer is stored."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from memory_platform.api.persona import Persona
from memory_platform.log.settings import read_settings
from memory_platform.memory.background import Speaking, lines_of
from memory_platform.memory.lines import digest_of
from memory_platform.memory.messages import MESSAGES
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.results import Memory
from memory_platform.server.gateway.dialogue import ClientLine, Dialogue
from memory_platform.server.gateway.protocol import Hints
from memory_platform.server.gateway.threads import Thread, find_thread, in_other_log

_SHOWN_CHARS = 200


class CommandWords(NamedTuple):
    recalled: str
    nothing_recalled: str
    nothing_stored: str
    would_forget: str
    forgotten: str
    read_only: str
    not_yours: str


WORDS = {
    "en": CommandWords(
        "These memories were in view for the last reply:",
        "No memories were in view for the last reply.",
        "Nothing of this chat is stored.",
        "This would erase the {} stored message(s) of this chat for good. To go ahead, send: !forget yes",
        "This chat is forgotten. Delete it in your client too, which has its own copy.",
        "Memory is read-only here, so nothing can be forgotten.",
        "This chat is another user's, so only they or an admin can have it forgotten.",
    ),
    "zh": CommandWords(
        "上一条回复参考了这些记忆：",
        "上一条回复没有参考任何记忆。",
        "这段对话没有存下任何内容。",
        "这将永久删除本对话已存的 {} 条消息。如要继续，请发送：!忘记 确认",
        "本对话已被忘记。客户端另存有一份，请一并删除。",
        "此处的记忆是只读的，无法删除。",
        "这段对话属于另一位用户，只有本人或管理员可以删除。",
    ),
}


def listed(memories: Sequence[Memory], words: CommandWords) -> str:
    """Fenced, so that a client which renders Markdown shows it as plain text. No line can close the fence."""
    lines = (
        " ".join(
            f"#{each.seq} {each.at:%Y-%m-%d} {each.speaker or each.role or ''}: {each.text[:_SHOWN_CHARS]}".split()
        )
        for each in memories
    )
    return "\n".join([words.recalled, "```", *lines, "```"]) if memories else words.nothing_recalled


# Stands where the user's next line would, and matches nothing.
_NEXT = ClientLine(-1, "user", "", None, digest_of("none", ""))


def obey(persona: Persona | None, dialogue: Dialogue, hints: Hints, *, writes: bool) -> str:
    """There is no persona for a user who has stored nothing yet."""
    assert dialogue.command is not None
    words = WORDS[dialogue.command.language]
    if dialogue.command.name == "forget" and not writes:
        return words.read_only
    if persona is None:
        return words.nothing_stored
    if dialogue.command.name == "why":
        return _why(persona, _thread_in(persona, dialogue, hints), words)
    return _forget(persona, dialogue, hints, words)


def _why(persona: Persona, thread: Thread, words: CommandWords) -> str:
    replies = [each.seq for each in (*thread.alignment.shared, *thread.alignment.assumed) if each.answers]
    if not replies:
        return words.nothing_stored
    told = persona.explain(replies[-1])
    return listed([each for each in told.memories if each.seq not in (*told.erased, *told.retracted)], words)


def _forget(persona: Persona, dialogue: Dialogue, hints: Hints, words: CommandWords) -> str:
    assert dialogue.command is not None
    thread = _thread_in(persona, dialogue, hints)
    speaking = Speaking(dialogue.user, hints.speaker) if dialogue.user else None
    going_on = replace(dialogue, lines=[*dialogue.lines, _NEXT])
    with persona._database.connection() as connection:
        chosen = {persona: lines_of(connection, persona.id, speaking, thread.conversation)}
        quiet = timedelta(minutes=read_settings(connection, persona.id).scene_quiet_minutes)
        if other := in_other_log(connection, persona.id, going_on, hints, quiet):
            chosen[Persona(persona._installation, other.persona, other.name)] = other.own_seqs
    if not (count := sum(map(len, chosen.values()))):
        return words.not_yours if thread.stored else words.nothing_stored
    if not dialogue.command.is_confirmed:
        return words.would_forget.format(count)
    for holder, seqs in chosen.items():
        if seqs:
            holder.forget(*seqs, reason="Asked for in the chat.")
    return words.forgotten


def _thread_in(persona: Persona, dialogue: Dialogue, hints: Hints) -> Thread:
    going_on = replace(dialogue, lines=[*dialogue.lines, _NEXT])
    with persona._installation.runtime.level_and_locked(persona.id, MESSAGES, READ_WAIT_S) as connection:
        quiet = timedelta(minutes=read_settings(connection, persona.id).scene_quiet_minutes)
        return find_thread(connection, persona.id, going_on, hints, quiet)
