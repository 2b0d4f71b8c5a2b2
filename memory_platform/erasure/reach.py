"""How far an erasure reaches in one persona's log."""

import json
from collections.abc import Collection, Set
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memory_platform.erasure.echoes import Phrase, distinctive_phrases, repeats
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.schemas.bodies import body_class
from memory_platform.schemas.events import LogErased, MessagePerceived, SettingChanged
from memory_platform.services.database import Connection

_GIST_CHARS = 120


@dataclass(frozen=True)
class Request:
    chosen: Set[UUID]
    # Speakers, whose names count as distinctive wherever else they occur.
    names: Collection[str] = ()
    # What an earlier run of this same erasure decided, when the ledger is applied again.
    erased_before: Set[UUID] = frozenset()
    spared_before: Set[UUID] = frozenset()
    # Chosen events whose bodies went without an erasure in the ledger. The tables and the backups still hold them.
    lost: Set[UUID] = frozenset()


class Touched(NamedTuple):
    seq: int
    type: str
    why: str
    gist: str | None


@dataclass
class Reach:
    persona: UUID
    erased: dict[UUID, Touched] = field(default_factory=dict)
    kept: dict[UUID, Touched] = field(default_factory=dict)


def reach_of(connection: Connection, persona: UUID, request: Request) -> Reach:
    """It follows sources. It follows `saw` only to generated text that repeats what was chosen."""
    reach = Reach(persona)
    gone, spared = {*request.chosen, *request.erased_before}, request.spared_before
    first = min(read.seqs_of(connection, persona, gone).values(), default=None)
    if first is None:
        return reach
    # A secret that was told twice is distinctive only when its last copy goes, and its echoes may be of the first.
    gone_before = {uid for event in read.of_types(connection, persona, [LogErased.TYPE]) for uid in event.saw}
    first = min([first, *read.seqs_of(connection, persona, gone_before).values()])
    distinctive: set[Phrase] | None = None
    for event in read.scan(connection, persona, first - 1):
        why = None
        saw_it = not gone.isdisjoint(event.saw)
        if event.uid in gone:
            why = "chosen; its setting goes back to the value before" if event.type == SettingChanged.TYPE else "chosen"
        elif not gone.isdisjoint(event.sources):
            why = "made from an erased event"
        elif (saw_it or not gone_before.isdisjoint(event.saw)) and event.uid not in spared and (text := text_of(event)):
            if distinctive is None:
                distinctive = _distinctive(connection, persona, request, first)
            if repeats(text, distinctive):
                why = "repeats an erased event"
            elif saw_it:
                reach.kept[event.uid] = _touched(event, "had an erased event in view")
        if why:
            gone.add(event.uid)
            if event.json is not None or event.uid in request.lost:
                reach.erased[event.uid] = _touched(event, why)
    return reach


def text_of(event: Event) -> str:
    body = json.loads(event.json) if event.json else {}
    fields = body_class(event.type).TEXT_FIELDS
    return "\n".join(body[name] for name in (body if fields is None else fields) if isinstance(body.get(name), str))


def _touched(event: Event, why: str) -> Touched:
    return Touched(event.seq, event.type, why, text_of(event)[:_GIST_CHARS] or None)


def _distinctive(connection: Connection, persona: UUID, request: Request, first: int) -> set[Phrase]:
    forgotten = (event for event in read.scan(connection, persona, first - 1) if event.uid in request.chosen)
    # What was generated later may itself be an echo, and so doesn't show that a word is common.
    remaining = (
        event
        for event in read.scan(connection, persona)
        if event.seq < first or (event.type == MessagePerceived.TYPE and event.uid not in request.chosen)
    )
    return distinctive_phrases(map(text_of, forgotten), map(text_of, remaining)) | distinctive_phrases(
        request.names, ()
    )
