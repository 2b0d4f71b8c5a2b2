"""Carrying out a command that was typed into the chat. Neither it nor its answer is stored."""

from datetime import timedelta

from memory_platform.api.installation import Installation
from memory_platform.api.persona import Persona
from memory_platform.log.settings import read_settings
from memory_platform.memory.lines import digest_of
from memory_platform.memory.messages import MESSAGES
from memory_platform.projection.runtime import READ_WAIT_S
from memory_platform.server.gateway.call import Hints
from memory_platform.server.gateway.commands import WORDS, listed
from memory_platform.server.gateway.dialogue import Dialogue, Line
from memory_platform.server.gateway.threads import find_thread, seqs_in

# Stands where the user's next line would, and matches nothing.
_NEXT = Line(-1, "user", "", None, digest_of("none", ""))


def obey(installation: Installation, persona: Persona, dialogue: Dialogue, hints: Hints, *, writes: bool) -> str:
    assert dialogue.command is not None
    words = WORDS[dialogue.command.language]
    if dialogue.command.name == "forget" and not writes:
        return words.read_only
    with installation.runtime.level_and_locked(persona.id, MESSAGES, READ_WAIT_S) as connection:
        quiet = timedelta(minutes=read_settings(connection, persona.id).scene_quiet_minutes)
        thread = find_thread(connection, persona.id, [*dialogue.lines, _NEXT], hints, quiet, goes_on=False)
        seqs = seqs_in(connection, persona.id, thread.conversation)
    if dialogue.command.name == "why":
        shown = (*thread.alignment.shared, thread.alignment.assumed)
        if not (replies := [each.seq for each in shown if each and each.answers]):
            return words.nothing_stored
        told = persona.explain(replies[-1])
        return listed([each for each in told.memories if each.seq not in (*told.erased, *told.retracted)], words)
    if not seqs:
        return words.nothing_stored
    if not dialogue.command.is_confirmed:
        return words.would_forget.format(len(seqs))
    persona.forget(*seqs, reason="Asked for in the chat.")
    return words.forgotten
