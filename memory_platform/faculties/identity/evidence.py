"""What a reply may rest on: the message, the conversation, and all else that its prompt held."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memory_platform.memory.items import memory_of
from memory_platform.schemas.events import ContextRelayed, PromptMessage, Quote, SettingChanged
from memory_platform.schemas.identity import AnchorSet
from memory_platform.schemas.results import Memory
from memory_platform.turn.prompt import Sources

_CLOCK = re.compile(r"^.*\d\d:\d\d ?[(（].*$", re.MULTILINE)


@dataclass(frozen=True)
class Evidence:
    message: str = ""
    speaker: str | None = None
    now: datetime | None = None
    # The conversation, newest first.
    history: Sequence[Memory] = ()
    # From elsewhere: recalled lines, facts and summaries.
    memories: Sequence[Memory] = ()
    # Whatever else the model was shown, such as a client's system prompt, a supplement or an axiom.
    notes: Sequence[str] = ()
    # What the persona has said of itself before, newest first.
    statements: Sequence[str] = ()
    # The line of its prompt that gave the time, and how long the user had been away.
    clock: str = ""

    @property
    def told(self) -> list[Memory]:
        """Without the persona's own words and thoughts, or one invention would support the next."""
        return [each for each in (*self.history, *self.memories) if each.role != "assistant" and each.kind != "thought"]

    @property
    def own_lines(self) -> list[Memory]:
        return [each for each in (*self.history, *self.memories) if each.role == "assistant"]


def evidence_in(
    prompt: Sequence[PromptMessage], sources: Sources, message: Memory, statements: Sequence[str] = ()
) -> Evidence:
    """From a prompt as it is logged. What has been erased since is left out."""
    quotes = [piece for each in prompt for piece in each.pieces if isinstance(piece, Quote)]
    history: list[Memory] = []
    memories: list[Memory] = []
    notes: list[str] = []
    for seq, field in dict.fromkeys((quote.seq, quote.field) for quote in quotes):
        event = sources.events[seq]
        is_identity = event.type == SettingChanged.TYPE and sources.field(seq, "key") == "identity"
        if seq == message.seq or event.type == AnchorSet.TYPE or is_identity:
            continue
        if memory := memory_of(event):
            is_turn = memory.kind == "message" and memory.conversation == message.conversation
            (history if is_turn else memories).append(memory)
        elif text := sources.field(seq, field):
            # A client's instructions come first, since a long list of notes is cut at its end.
            notes.insert(0 if event.type == ContextRelayed.TYPE else len(notes), text)
    history = sorted({each.seq: each for each in history}.values(), key=lambda each: -each.seq)
    wording = "\n".join(piece for each in prompt for piece in each.pieces if isinstance(piece, str))
    clock = " ".join(_CLOCK.findall(wording))
    return Evidence(message.text, message.speaker, message.at, history, memories, notes, statements, clock)
