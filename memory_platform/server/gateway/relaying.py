"""Making the client's messages ready for the prompt, with an event behind each so that the turn can be explained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent, append, seqs_of_keys
from memory_platform.log.event import Event
from memory_platform.memory.items import memory_of
from memory_platform.models.chat import ChatMessage
from memory_platform.models.extras import Json
from memory_platform.schemas.events import ContextRelayed
from memory_platform.server.gateway.dialogue import Dialogue, attachments_of, described, for_the_model
from memory_platform.server.gateway.recording import Recorded
from memory_platform.services.database import Connection
from memory_platform.turn.prompt import ERASED
from memory_platform.turn.relayed import Relayed, RelayedPart

# An over-long history loses this share of its room at a time, so that its start stays put in between.
_CUT_SHARE = 4


class LoggedMessage(NamedTuple):
    message: Json
    # The event that holds its text, if one does.
    seq: int | None


class _Other(NamedTuple):
    """A message that no stored line stands for."""

    text: str
    # The line that it goes with, and is erased with.
    source: UUID


@dataclass(frozen=True)
class Layout:
    """Which of the request's messages go where, by their places."""

    dialogue: Dialogue
    start: int

    @classmethod
    def of(cls, dialogue: Dialogue, most_messages: int) -> "Layout":
        opening, latest, step = dialogue.opening, dialogue.lines[-1].place, max(1, most_messages // _CUT_SHARE)
        if (over := latest - opening - most_messages) <= 0:
            return cls(dialogue, opening)
        wanted = opening + -(-over // step) * step
        places = (line.place for line in dialogue.lines if line.role == "user" and line.place >= wanted)
        return cls(dialogue, next(places, latest))

    @property
    def latest(self) -> int:
        return self.dialogue.lines[-1].place

    def messages(self) -> dict[int, Json]:
        """In the latest line's place stands what came with it, if anything did."""
        sent = self.dialogue.messages
        chosen = {n: sent[n] for n in (*range(self.dialogue.opening), *range(self.start, len(sent)))}
        attachments, preface = attachments_of(chosen.pop(self.latest)), self.dialogue.preface
        if attachments or preface:
            parts = [*([{"type": "text", "text": preface}] if preface else []), *attachments]
            chosen[self.latest] = {"role": "user", "content": parts if attachments else preface}
        return dict(sorted(chosen.items()))

    def fill(self, relayed: Relayed, parts: dict[int, RelayedPart]) -> Relayed:
        opening = self.dialogue.opening
        return replace(
            relayed,
            instructions=[part for n, part in parts.items() if n < opening and part.sent.content],
            history=[part for n, part in parts.items() if opening <= n < self.latest],
            has_turns=len(self.dialogue.lines) > 1,
            enclosure=parts.get(self.latest),
            tail=[part for n, part in parts.items() if n > self.latest],
        )


def unlogged(layout: Layout, relayed: Relayed) -> Relayed:
    return layout.fill(relayed, {n: RelayedPart(for_the_model(message)) for n, message in layout.messages().items()})


def logged(
    connection: Connection, persona: UUID, layout: Layout, recorded: Recorded, relayed: Relayed
) -> tuple[Relayed, list[LoggedMessage]]:
    """Also gives the messages that are in view, as the client sent them. The caller holds the stream."""
    events = read.by_seq(connection, persona, [seq for n, seq in recorded.seqs.items() if n >= layout.start])
    latest = events[recorded.seqs[layout.latest]]
    asked = {line.place for line in layout.dialogue.lines if line.role == "user"}
    parts: dict[int, RelayedPart] = {}
    others: dict[int, _Other] = {}
    source: Event | None = latest
    for n, message in layout.messages().items():
        line = events.get(recorded.seqs.get(n, 0))
        if n in asked:
            source = None if n in recorded.withheld else line or latest
        source = latest if n > layout.latest else source
        if n in recorded.withheld:
            parts[n] = RelayedPart(ChatMessage(message["role"], ERASED))
        elif line and n != layout.latest and not attachments_of(message) and (said := memory_of(line)):
            parts[n] = RelayedPart(for_the_model(message, said.text), line.seq)
        elif source or line:
            parts[n] = RelayedPart(for_the_model(message))
            if text := described(message):
                others[n] = _Other(text, (line or source or latest).uid)
    in_view = [event.uid for event in events.values()]
    for n, event in zip(others, _copies(connection, persona, recorded, [*others.values()], in_view), strict=True):
        parts[n], events[event.seq] = parts[n]._replace(seq=event.seq), event
    just_kept = [] if recorded.again_at else recorded.kept
    seqs = {n: part.seq for n, part in parts.items()} | recorded.seqs
    shown = [
        LoggedMessage(layout.dialogue.messages[n], seqs.get(n)) for n in sorted({*layout.messages(), layout.latest})
    ]
    return layout.fill(replace(relayed, events=events, just_kept=just_kept), parts), shown


def _copies(
    connection: Connection, persona: UUID, recorded: Recorded, others: Sequence[_Other], in_view: list[UUID]
) -> Iterator[Event]:
    """Each text is logged once in a conversation, and again only if that copy has been erased."""
    keys = {other: f"relayed:{len(recorded.conversation)}:{recorded.conversation}{other.text}" for other in others}
    found: dict[_Other, Event] = {}
    while keys:
        seqs = seqs_of_keys(connection, persona, list(set(keys.values())))
        drafts = {
            key: NewEvent(ContextRelayed(text=text, conversation=recorded.conversation), None, key, [source], in_view)
            for (text, source), key in keys.items()
            if key not in seqs
        }
        if drafts:
            seqs |= {
                key: each.seq for key, each in zip(drafts, append(connection, persona, [*drafts.values()]), strict=True)
            }
        events = read.by_seq(connection, persona, set(seqs.values()))
        found |= {other: events[seqs[key]] for other, key in keys.items()}
        keys = {other: f"relayed after:{found[other].uid}" for other in keys if found[other].json is None}
    return (found[other] for other in others)
