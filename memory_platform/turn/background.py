"""Bringing a parent's background into a user's turn.

A prompt is logged as references to its own log. So each memory from the parent is copied there when a turn first needs
it. The copy is never recalled, and is erased with its original.
"""

from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from memory_platform.log import read, users
from memory_platform.log.append import NewEvent, append
from memory_platform.log.event import Event, unlogged
from memory_platform.memory.background import Background, together
from memory_platform.memory.facts.profile import arrange, pinned_among
from memory_platform.memory.items import memory_of
from memory_platform.schemas.events import BackgroundQuoted, MessagePerceived
from memory_platform.schemas.results import Memory, Recollection
from memory_platform.services.database import Connection
from memory_platform.turn.participant import OpenTurn

# Of the room that a profile has. The user's own persona knows them better.
_PROFILE_SHARE = 0.6

_COPIES = f"""
    SELECT original, copy.seq FROM unnest(%s::uuid[]) original, LATERAL (
        SELECT persona, seq FROM log.event WHERE actor = '{users.COPY}' AND saw[1] = original
            AND persona = %s AND type = '{BackgroundQuoted.TYPE}'
        ORDER BY seq DESC LIMIT 1
    ) copy
"""


def add_background(turn: OpenTurn, *, with_hits: bool = True) -> None:
    if (background := turn.background) is None:
        return
    message, settings, hits = turn.message, turn.settings, turn.hits
    if settings.recall and with_hits:
        hits = together(hits, background.search(turn.query), turn.query.k)
    facts = background.facts(settings.now(), message.speaker)
    pinned = pinned_among(facts, settings.now())
    lines = arrange(facts, [], {}, settings.now(), share=_PROFILE_SHARE) if settings.profile else []
    profile = [line.seq for line in lines]
    if not (wanted := {*pinned, *profile, *(-hit.seq for hit in hits if hit.background)}):
        return
    persona = turn.view.persona if turn.logs else None
    with background.runtime.database.connection(persona) as connection:
        copies = _copies(connection, background, wanted, persona)

    def memories(seqs: list[int]) -> list[Memory]:
        return [memory for seq in seqs if seq in copies and (memory := memory_of(copies[seq]))]

    turn.hits = Recollection([], hits.lag, hits.notes)
    for hit in hits:
        if not hit.background:
            turn.hits.append(hit)
        # What has no copy was erased a moment ago.
        elif -hit.seq in copies:
            turn.hits.append(replace(hit, seq=copies[-hit.seq].seq))
    turn.pinned, turn.profile = [*memories(pinned), *turn.pinned], [*turn.profile, *memories(profile)]
    turn.profile_lines += [line._replace(seq=copies[line.seq].seq) for line in lines if line.seq in copies]
    turn.quote_from(copies.values())


def _copies(
    connection: Connection, background: Background, seqs: Collection[int], persona: UUID | None
) -> dict[int, Event]:
    """By their seqs in the parent. `persona` is where they are logged, and a dry turn gives none."""
    originals = read.by_seq(connection, background.parent, seqs)
    if persona is None:
        return {seq: unlogged(-seq, body.at, body) for seq, body in _bodies(background, originals).items()}
    seq_of = {event.uid: seq for seq, event in originals.items() if event.json is not None}
    places = {seq_of[uid]: place for uid, place in connection.execute(_COPIES, [[*seq_of], persona]).fetchall()}
    events = read.by_seq(connection, persona, places.values())
    copies = {seq: events[place] for seq, place in places.items() if events[place].json is not None}
    if new := originals.keys() - copies.keys():
        with connection.transaction():
            users.hold(connection, background.parent)
            bodies = _bodies(background, read.by_seq(connection, background.parent, new))
            drafts = [NewEvent(body, saw=[originals[seq].uid]) for seq, body in bodies.items()]
            appended = append(connection, persona, drafts, actor=users.COPY) if drafts else []
            events = read.by_seq(connection, persona, [each.seq for each in appended])
        copies |= {seq: events[each.seq] for seq, each in zip(bodies, appended, strict=True)}
    return copies


def _bodies(background: Background, originals: dict[int, Event]) -> dict[int, BackgroundQuoted]:
    bodies = {}
    for seq, event in originals.items():
        if memory := memory_of(event):
            name, is_fact = background.shown(memory).speaker, memory.kind == "fact"
            bodies[seq] = BackgroundQuoted(
                text=memory.text,
                at=memory.at,
                role=memory.role,
                speaker=None if is_fact else name,
                subject=name if is_fact else None,
                hearsay=memory.hearsay,
                own=_is_own(background, event),
            )
    return bodies


def _is_own(background: Background, event: Event) -> bool:
    """Of the parent's talk, a user sees only their own."""
    said = event.body(MessagePerceived)
    return bool(said and (said.chat or said.relayed or said.user or said.speaker == background.who.user))
