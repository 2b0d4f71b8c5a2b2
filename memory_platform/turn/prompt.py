"""A prompt as it is logged: our own wording, and references to everything else.

Rendering must give the same text in every later version, or old prompts would no longer match their hashes.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from json.encoder import encode_basestring

from memory_platform.log.event import Event
from memory_platform.models.chat import ChatMessage, defuse
from memory_platform.schemas.events import PromptMessage, Quote

Piece = str | Quote

ERASED = "[erased]"


class Sources:
    """The events that a prompt quotes."""

    def __init__(self, events: Mapping[int, Event]) -> None:
        self.events = dict(events)
        self._bodies: dict[int, dict[str, object]] = {}
        self._insertions: dict[tuple[int, str], list[int]] = {}

    def field(self, seq: int, name: str) -> str | None:
        if seq not in self._bodies:
            event = self.events.get(seq)
            self._bodies[seq] = json.loads(event.json) if event and event.json is not None else {}
        value = self._bodies[seq].get(name)
        return None if value is None else str(value)

    def quote(
        self, seq: int, field: str = "text", span: tuple[int, int] | None = None, *, escaped: bool = False
    ) -> list[Piece]:
        """The spaces that defuse control tokens become pieces of their own, so rendering needn't know the rule."""
        whole = self.field(seq, field) or ""
        start, end = span or (0, len(whole))
        if (seq, field) not in self._insertions:
            self._insertions[seq, field] = list(_insertions(whole))
        cuts = [start, *(place for place in self._insertions[seq, field] if start < place <= end), end]
        pieces: list[Piece] = []
        for first, last in pairwise(cuts):
            pieces += [" ", Quote(seq=seq, field=field, start=first, end=last, escaped=escaped)]
        return pieces[1:]

    def text_of(self, pieces: Iterable[Piece]) -> str:
        return "".join(piece if isinstance(piece, str) else self._quoted(piece) for piece in pieces)

    def render(self, prompt: Sequence[PromptMessage]) -> tuple[ChatMessage, ...]:
        return tuple(ChatMessage(message.role, self.text_of(message.pieces)) for message in prompt)

    def hash_of(self, prompt: Sequence[PromptMessage]) -> str | None:
        """Salted by every event that it quotes: once one is erased, the hash can't confirm a guess at its text."""
        salts = [self.events[seq].salt for seq in quoted_seqs(prompt)]
        if None in salts:
            return None
        text = json.dumps([[message.role, message.content] for message in self.render(prompt)], separators=(",", ":"))
        return hashlib.sha256(b"".join(filter(None, salts)) + text.encode()).hexdigest()

    def _quoted(self, quote: Quote) -> str:
        whole = self.field(quote.seq, quote.field)
        if whole is None:
            return ERASED
        text = whole[quote.start : quote.end]
        return encode_basestring(text)[1:-1] if quote.escaped else text


def quoted_seqs(prompt: Sequence[PromptMessage]) -> list[int]:
    return sorted({piece.seq for message in prompt for piece in message.pieces if isinstance(piece, Quote)})


def prompt_of(parts: Iterable[tuple[str, Sequence[Piece]]]) -> tuple[PromptMessage, ...]:
    """Neighbours of one role are joined, since many chat templates demand that roles alternate."""
    merged: list[tuple[str, list[Piece]]] = []
    for role, pieces in parts:
        if merged and merged[-1][0] == role:
            pieces = ["\n\n", *pieces]
        else:
            merged.append((role, []))
        joined = merged[-1][1]
        for piece in pieces:
            if joined and (both := _joined(joined[-1], piece)) is not None:
                joined[-1] = both
            else:
                joined.append(piece)
    return tuple(PromptMessage(role=role, pieces=tuple(pieces)) for role, pieces in merged)


def transcript(messages: Iterable[ChatMessage]) -> str:
    return "\n\n".join(f"[{message.role}]\n{message.content}" for message in messages)


def _joined(last: Piece, piece: Piece) -> Piece | None:
    if isinstance(last, str) or isinstance(piece, str):
        return last + piece if isinstance(last, str) and isinstance(piece, str) else None
    goes_on = (last.seq, last.field, last.escaped, last.end) == (piece.seq, piece.field, piece.escaped, piece.start)
    return last.model_copy(update={"end": piece.end}) if goes_on else None


def _insertions(text: str) -> Iterable[int]:
    """Where `defuse` puts its spaces."""
    spaced, place = defuse(text), 0
    for character in spaced if spaced != text else "":
        if place < len(text) and character == text[place]:
            place += 1
        else:
            yield place
