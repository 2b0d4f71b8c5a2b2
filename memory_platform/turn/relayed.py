"""A chat client's own messages, and how they are set around our context."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memory_platform.log.event import Event
from memory_platform.models.chat import ChatMessage, Relay
from memory_platform.models.extras import Json
from memory_platform.schemas.events import PromptMessage
from memory_platform.turn.prompt import Piece, Sources

_BREAK = "\n\n"
# A long history is cut at a multiple of this, so that its start stays the same for some turns.
_STEP = 16


class RelayedPart(NamedTuple):
    sent: ChatMessage
    # The event that holds its text. None for our own wording, and where nothing is logged.
    seq: int | None = None


@dataclass(frozen=True)
class Relayed:
    relay: Relay
    # The client's opening system messages, which join ours.
    instructions: Sequence[RelayedPart] = ()
    history: Sequence[RelayedPart] = ()
    # Whether that holds lines of the conversation. If not, the context shows them from the log.
    has_turns: bool = False
    # What came with the latest message: images, or passages that the client has looked up.
    enclosure: RelayedPart | None = None
    # Tool calls and their results, a nudge, or the start of the reply.
    tail: Sequence[RelayedPart] = ()
    events: Mapping[int, Event] = field(default_factory=dict)
    # The reply that this request keeps. That is logged after the message, so no projection holds it yet.
    just_kept: Sequence[int] = ()
    # The client's temperature, top_p and max_tokens, where it gave them.
    sampling: Json = field(default_factory=dict)
    # Whether the reply is kept if no further request comes.
    is_default: bool = True
    # A rewritten draft wouldn't fit what the client asked for, such as JSON or the rest of a sentence.
    is_verbatim: bool = False

    @property
    def notes(self) -> list[str]:
        """What the client has told the model, and a reply may therefore say."""
        told = (*self.instructions, *self.history, *filter(None, [self.enclosure]), *self.tail)
        return [part.sent.content for part in told if part is self.enclosure or part.sent.role in ("system", "tool")]

    def seqs_from(self, start: int) -> set[int]:
        return {part.seq for part in self.history[start:] if part.seq}

    def starts(self) -> Iterator[int]:
        """Ever later places at which the history may begin, for a model whose window is too small for all of it."""
        turns = [place for place, part in enumerate(self.history) if part.sent.role == "user"]
        start = 0
        while left := len(self.history) - start:
            step = _STEP if left > 4 * _STEP else 1
            wanted = -(-(start + max(1, left // 3)) // step) * step
            if (start := next((place for place in turns if place >= wanted), -1)) < 0:
                return
            yield start

    def as_logged(self, ours: Sequence[PromptMessage], start: int, sources: Sources) -> tuple[PromptMessage, ...]:
        def pieces(part: RelayedPart) -> list[Piece]:
            return sources.quote(part.seq) if part.seq else [part.sent.content]

        def whole(parts: Sequence[RelayedPart]) -> Iterator[PromptMessage]:
            return (PromptMessage(role=part.sent.role, pieces=tuple(pieces(part))) for part in parts)

        system, *between, last = ours
        joined = (piece for part in self.instructions for piece in (_BREAK, *pieces(part)))
        enclosed = [*pieces(self.enclosure), _BREAK] if self.enclosure else []
        return (
            PromptMessage(role=system.role, pieces=(*system.pieces, *joined)),
            *whole(self.history[start:]),
            *between,
            PromptMessage(role=last.role, pieces=(*enclosed, *last.pieces)),
            *whole(self.tail),
        )

    def as_sent(self, ours: Sequence[ChatMessage], start: int) -> tuple[ChatMessage, ...]:
        system, *between, last = ours
        opening = _BREAK.join([system.content, *(part.sent.content for part in self.instructions)])
        if enclosure := self.enclosure and self.enclosure.sent:
            parts, original = enclosure.as_sent()["content"], None
            if isinstance(parts, list):
                original = {"role": last.role, "content": [*parts, {"type": "text", "text": last.content}]}
            last = ChatMessage(last.role, enclosure.content + _BREAK + last.content, original)
        return (
            ChatMessage(system.role, opening),
            *(part.sent for part in self.history[start:]),
            *between,
            last,
            *(part.sent for part in self.tail),
        )
