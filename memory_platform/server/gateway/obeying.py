"""Carrying out a command that was typed into the chat. Neither it nor its answer is stored."""

from dataclasses import replace
from datetime import timedelta

from memory_platform.api.persona import Persona
from memory_platform.log.settings import read_settings
from memory_platform.memory.background import Speaking, lines_of
from memory_platform.memory.lines import digest_of
from memory_platform.memory.messages import MESSAGES
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.server.gateway.call import Hints
from memory_platform.server.gateway.commands import WORDS, Words, listed
from memory_platform.server.gateway.dialogue import Dialogue, Line
from memory_platform.server.gateway.other_log import in_other_log
from memory_platform.server.gateway.threads import Thread, find_thread

# Stands where the user's next line would, and matches nothing.
_NEXT = Line(-1, "user", "", None, digest_of("none", ""))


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


def _why(persona: Persona, thread: Thread, words: Words) -> str:
    replies = [each.seq for each in (*thread.alignment.shared, *thread.alignment.assumed) if each.answers]
    if not replies:
        return words.nothing_stored
    told = persona.explain(replies[-1])
    return listed([each for each in told.memories if each.seq not in (*told.erased, *told.retracted)], words)


def _forget(persona: Persona, dialogue: Dialogue, hints: Hints, words: Words) -> str:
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
