"""Carrying out what a user can type in any chat client in place of a message. Its words and answer are not stored."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from memory_platform.api.persona import Persona
from memory_platform.erasure.preview import preview_of
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.settings import read_settings
from memory_platform.memory.background import Speaking, lines_of
from memory_platform.memory.lines import digest_of
from memory_platform.memory.messages import MESSAGES
from memory_platform.operations.choosing import Choice, forget, own_events
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.schemas.audit import Affected
from memory_platform.schemas.leaving_alone import ForgettingPreviewed
from memory_platform.schemas.results import Memory
from memory_platform.server.gateway.dialogue import ClientLine, Dialogue
from memory_platform.server.gateway.protocol import Hints
from memory_platform.server.gateway.threads import Thread, find_thread, in_other_log

_SHOWN_CHARS = 200
_REASON = "Asked for in the chat."
_MARKUP = re.compile(r"[`*\[\]<>]")


class CommandWords(NamedTuple):
    recalled: str
    nothing_recalled: str
    nothing_stored: str
    would_forget: str
    forgotten: str
    read_only: str
    not_yours: str
    would_erase: str
    more_lines: str
    doubtful: str
    go_ahead: str
    nothing_found: str
    erased: str
    name_it_again: str


WORDS = {
    "en": CommandWords(
        "These memories were in view for the last reply:",
        "No memories were in view for the last reply.",
        "Nothing of this chat is stored.",
        "This would erase the {} stored message(s) of this chat for good. To go ahead, send: !forget yes",
        "This chat is forgotten. Delete it in your client too, which has its own copy.",
        "Memory is read-only here, so nothing can be forgotten.",
        "This chat is another user's, so only they or an admin can have it forgotten.",
        "These would be erased for good, with all that was made from them:",
        "And {} more.",
        "These may tell of it too. To erase one as well, put its number after the yes, as in: !forget yes #{} {}",
        "To go ahead, send: !forget yes {}",
        "Nothing that you have said clearly tells of that. Try the words that you used.",
        "That is forgotten. Delete it in your client too, which has its own copy.",
        "Nothing is erased. Name the subject again, as in: !forget yes my PIN. For the whole chat, send: !forget",
    ),
    "zh": CommandWords(
        "上一条回复参考了这些记忆：",
        "上一条回复没有参考任何记忆。",
        "这段对话没有存下任何内容。",
        "这将永久删除本对话已存的 {} 条消息。如要继续，请发送：!忘记 确认",
        "本对话已被忘记。客户端另存有一份，请一并删除。",
        "此处的记忆是只读的，无法删除。",
        "这段对话属于另一位用户，只有本人或管理员可以删除。",
        "以下内容将被永久删除，由它们得出的一切也会一并删除：",
        "另有 {} 条。",
        "以下内容可能也与此有关。如要一并删除，请在“确认”后加上编号，例如：!忘记 确认 #{} {}",
        "如要继续，请发送：!忘记 确认 {}",
        "没有找到你明确说过这件事的内容。请换成你当时的说法再试。",
        "这件事已被忘记。客户端另存有一份，请一并删除。",
        "尚未删除任何内容。请再写一次要忘记的事，例如：!忘记 确认 我的密码。如要删除整段对话，请发送：!忘记",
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


def obey(persona: Persona | None, dialogue: Dialogue, hints: Hints, *, writes: bool, is_admin: bool) -> str:
    """There is no persona for a user who has stored nothing yet."""
    assert dialogue.command is not None
    words = WORDS[dialogue.command.language]
    if dialogue.command.name == "forget" and not writes:
        return words.read_only
    if persona is None:
        return words.nothing_stored
    if dialogue.command.name == "why":
        return _why(persona, _thread_in(persona, dialogue, hints), words)
    if dialogue.command.subject is not None or dialogue.command.also:
        return _forget_about(persona, dialogue, hints, words, is_admin=is_admin)
    return _forget(persona, dialogue, hints, words)


def _forget_about(persona: Persona, dialogue: Dialogue, hints: Hints, words: CommandWords, *, is_admin: bool) -> str:
    """Only among what this user has said. With no user, an admin's token may reach all that the persona holds."""
    command, installation, own = dialogue.command, persona._installation, None
    assert command is not None
    if dialogue.user or not (is_admin or persona._is_one_users):
        own = own_events(installation, persona.id, Speaking(dialogue.user, hints.speaker) if dialogue.user else None)
    if hints.conversation and not dialogue.lines and not command.is_confirmed:
        _note_preview(persona, _lines_in(persona, dialogue, hints, hints.conversation), is_about_a_subject=True)
    choice = Choice(about=command.subject or "", also=command.also)
    erasure = forget(installation, persona.id, persona.name, choice, _REASON, preview=not command.is_confirmed, own=own)
    if command.is_confirmed:
        return words.erased if erasure.erased else words.nothing_found
    preview = preview_of(replace(erasure, events=[each for each in erasure.events if each.persona == persona.name]))
    subject = _MARKUP.sub(" ", " ".join((command.subject or "").split()))
    lines = [words.would_erase, *_fenced(preview.lines)] if erasure.erased else [words.nothing_found]
    if preview.more_lines:
        lines.append(words.more_lines.format(preview.more_lines))
    if preview.doubtful:
        lines += [words.doubtful.format(preview.doubtful[0].seq, subject), *_fenced(preview.doubtful)]
    if erasure.erased:
        lines.append(words.go_ahead.format(subject))
    return "\n".join(lines)


def _fenced(events: Sequence[Affected]) -> list[str]:
    return ["```", *(" ".join(f"#{each.seq} {each.text}".split()) for each in events), "```"]


def _why(persona: Persona, thread: Thread, words: CommandWords) -> str:
    replies = [each.seq for each in (*thread.alignment.shared, *thread.alignment.assumed) if each.answers]
    if not replies:
        return words.nothing_stored
    told = persona.explain(replies[-1])
    return listed([each for each in told.memories if each.seq not in (*told.erased, *told.retracted)], words)


def _forget(persona: Persona, dialogue: Dialogue, hints: Hints, words: CommandWords) -> str:
    assert dialogue.command is not None
    thread = _thread_in(persona, dialogue, hints)
    going_on = replace(dialogue, lines=[*dialogue.lines, _NEXT])
    chosen = {persona: _lines_in(persona, dialogue, hints, thread.conversation)}
    if not dialogue.lines and _was_about_a_subject(persona, chosen[persona]):
        if dialogue.command.is_confirmed:
            return words.name_it_again
        _note_preview(persona, chosen[persona], is_about_a_subject=False)
    with persona._database.connection() as connection:
        quiet = timedelta(minutes=read_settings(connection, persona.id).scene_quiet_minutes)
        if other := in_other_log(connection, persona.id, going_on, hints, quiet):
            chosen[Persona(persona._installation, other.persona, other.name)] = other.own_seqs
    if not (count := sum(map(len, chosen.values()))):
        return words.not_yours if thread.stored else words.nothing_stored
    if not dialogue.command.is_confirmed:
        return words.would_forget.format(count)
    for holder, seqs in chosen.items():
        if seqs:
            holder.forget(*seqs, reason=_REASON)
    return words.forgotten


def _lines_in(persona: Persona, dialogue: Dialogue, hints: Hints, conversation: str) -> list[int]:
    speaking = Speaking(dialogue.user, hints.speaker) if dialogue.user else None
    persona._installation.runtime.advance(persona.id, [MESSAGES], within_s=READ_WAIT_S)
    with persona._database.connection() as connection:
        return lines_of(connection, persona.id, speaking, conversation)


def _note_preview(persona: Persona, lines: Sequence[int], *, is_about_a_subject: bool) -> None:
    """So that a bare yes to a subject never erases the whole chat, when the request has no history."""
    if lines:
        note = ForgettingPreviewed(after=max(lines), is_about_a_subject=is_about_a_subject)
        with persona._database.connection(persona.id) as connection:
            append_one(connection, persona.id, NewEvent(note))


def _was_about_a_subject(persona: Persona, lines: Sequence[int]) -> bool:
    """The latest preview in the chat that has these lines."""
    with persona._database.connection() as connection:
        events = read.of_types(connection, persona.id, [ForgettingPreviewed.TYPE])
    notes = [note for event in events if (note := event.body(ForgettingPreviewed)) and note.after in lines]
    return bool(notes) and notes[-1].is_about_a_subject


def _thread_in(persona: Persona, dialogue: Dialogue, hints: Hints) -> Thread:
    going_on = replace(dialogue, lines=[*dialogue.lines, _NEXT])
    with persona._installation.runtime.level_and_locked(persona.id, MESSAGES, READ_WAIT_S) as connection:
        quiet = timedelta(minutes=read_settings(connection, persona.id).scene_quiet_minutes)
        return find_thread(connection, persona.id, going_on, hints, quiet)
