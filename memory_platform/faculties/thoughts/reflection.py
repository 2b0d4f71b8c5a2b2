"""Tracing an event back through its causes."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from memory_platform.faculties.thoughts.queries import items_at
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.schemas.events import ContextBuilt, ReplyGenerated
from memory_platform.schemas.knowledge import DocumentLearned, KnowledgeNoted
from memory_platform.schemas.thoughts import Cause, Reflection, Thought, ThoughtFormed
from memory_platform.services.database import Connection

_MOST_CAUSES = 200


def reflect(connection: Connection, persona: UUID, seq: int) -> Reflection:
    """Each cause is followed once, where it is first met."""
    read.require(connection, persona, [seq])
    causes: list[Cause] = []
    followed: set[int] = set()
    left: list[tuple[int, int | None, Any, int]] = [(seq, None, "asked", 0)]
    while left and len(causes) < _MOST_CAUSES:
        at, explains, how, depth = left.pop()
        [event] = read.require(connection, persona, [at])
        item = items_at(connection, persona, [at]).get(at)
        if item:
            causes.append(Cause(at, item.type, item.text, item.attention, item.role, explains, how, depth))
        else:
            causes.append(Cause(at, _type_of(event), _text_of(event), None, None, explains, how, depth))
        if at not in followed:
            followed.add(at)
            # What raised a memory that was only drawn on says little about this thought.
            links = _links(connection, persona, event, item, with_raising=how in ("asked", "set off by"))
            left += [(cause, at, link, depth + 1) for cause, link in links][::-1]
    return Reflection(seq, causes, [f"Only the first {_MOST_CAUSES} causes are shown."] if left else [])


def _links(
    connection: Connection, persona: UUID, event: Event, item: Thought | None, *, with_raising: bool
) -> Iterator[tuple[int, str]]:
    if reply := event.body(ReplyGenerated):
        yield reply.message_seq, "set off by"
        context = read.require(connection, persona, [reply.context_seq])[0].body(ContextBuilt)
        yield from ((memory.seq, "drew on") for memory in (context.memories if context else ()))
        return
    thought = event.body(ThoughtFormed)
    cause = item.cause if item else thought and thought.cause_seq
    if cause:
        yield cause, "set off by"
    how = {ThoughtFormed.TYPE: "drew on", KnowledgeNoted.TYPE: "read in"}.get(event.type, "made from")
    yield from ((seq, how) for seq in sorted(read.seqs_of(connection, persona, event.sources).values()) if seq != cause)
    if item and item.raised_by and with_raising:
        yield item.raised_by, "raised by"


def _type_of(event: Event) -> str:
    return {KnowledgeNoted.TYPE: "knowledge", DocumentLearned.TYPE: "document"}.get(event.type, event.type)


def _text_of(event: Event) -> str | None:
    """None if it is erased."""
    body = event.for_callers().body
    return None if body is None else str(body.get("text") or "")
