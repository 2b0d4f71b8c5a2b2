"""Bringing the stored conversation level with the client's, in one transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent, append
from memory_platform.log.retraction import retract
from memory_platform.log.users import COPY
from memory_platform.memory import lines as known_lines
from memory_platform.memory.items import RETRACTABLE_TYPES
from memory_platform.projection.view import View
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.values import in_zone
from memory_platform.server.gateway.alignment import Alignment
from memory_platform.server.gateway.dialogue import Dialogue
from memory_platform.server.gateway.threads import OtherLog, Thread, withheld_among
from memory_platform.services.database import Connection
from memory_platform.turn.keeping import Keeping

_APART = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Recorded:
    conversation: str
    # By the place of each line among the request's messages. A preamble has none.
    seqs: dict[int, int]
    # The places of the lines that someone has erased or retracted.
    withheld: set[int]
    # The seqs of the replies that this request keeps.
    kept: list[int]
    # Set unless the latest line is new and all that changed is after it: the head of the log now.
    again_at: int | None
    notes: list[str]
    # The uids of the lines in the other log whose copies here were retracted.
    edited_originals: list[UUID]


def record(
    connection: Connection,
    keeping: Keeping,
    view: View,
    thread: Thread,
    dialogue: Dialogue,
    other: OtherLog | None,
) -> Recorded:
    """The caller holds the stream. The latest line is always stored, since the user has just said it."""
    persona, settings, alignment, lines = view.persona, view.settings, thread.alignment, dialogue.lines
    last = len(lines) - 1
    withheld = _withheld(connection, persona, thread, dialogue, other)
    new = [n for n in range(alignment.first, last + 1) if n not in alignment.matched and n not in withheld]
    edited_originals = []
    if alignment.dropped:
        dropped = read.require(connection, persona, [each.seq for each in alignment.dropped])
        edited_originals = [event.saw[0] for event in dropped if event.actor == COPY]
        retract(connection, persona, [each.seq for each in alignment.dropped], RETRACTABLE_TYPES, known_lines.EDITED)

    seqs = {n: each.seq for n, each in alignment.matched.items()}
    # Where several share a chat, anyone's client may resend a line, so its key mustn't depend on who said it.
    digests = [known_lines.digest_of(lines[n].role, lines[n].text) if dialogue.user else lines[n].digest for n in new]
    keys = known_lines.free_keys(connection, persona, view.stream.secret, thread.conversation, digests) if new else []
    branching = next((n for n in new if n > max(alignment.matched, default=-1)), None)
    drafts = {}
    for n, at, key in zip(new, _times(thread, new, last, settings.now()), keys, strict=True):
        body = MessagePerceived(
            text=lines[n].text,
            speaker=lines[n].speaker,
            role=lines[n].role,
            conversation=thread.conversation,
            at=in_zone(at, settings.zone),
            # What a chat brings along when we first see it happened at times unknown.
            live=n == last or bool(thread.stored),
            relayed=True,
            user=dialogue.user,
            follows=alignment.follows if n == branching else None,
            missing=tuple(each.seq for each in alignment.missing) if n == last else (),
        )
        original = other.originals.get(n) if other and n < last else None
        drafts[n] = NewEvent(body, at=body.at, key=key, saw=[original] if original else [])
    for is_copy, run in groupby(new, key=lambda n: bool(drafts[n].saw)):
        places = list(run)
        appended = append(connection, persona, [drafts[n] for n in places], actor=COPY if is_copy else None)
        seqs |= {n: each.seq for n, each in zip(places, appended, strict=True)}

    # After the message, so that the usual turn finds every projection where the workers left it.
    shown = [each.seq for each in (*alignment.matched.values(), *alignment.assumed) if not each.kept]
    kept = keeping.keep_provisional(connection, view, shown) if shown else []
    is_usual = last in new and len(shown) <= 1
    return Recorded(
        thread.conversation,
        {lines[n].place: seq for n, seq in seqs.items()},
        {lines[n].place for n in withheld},
        kept,
        None if is_usual else read.head(connection, persona),
        list(_notes(alignment, last, len(withheld))),
        edited_originals,
    )


def _withheld(
    connection: Connection, persona: UUID, thread: Thread, dialogue: Dialogue, other: OtherLog | None
) -> set[int]:
    """The earlier lines that someone has erased or retracted, here or in the other log."""
    unknown = [n for n in range(len(dialogue.lines) - 1) if n not in thread.alignment.matched]
    withheld = withheld_among(connection, persona, thread.conversation, {n: dialogue.lines[n] for n in unknown})
    if other:
        withheld |= withheld_among(connection, other.persona, thread.conversation, {n: other.lines[n] for n in unknown})
    return withheld


def _notes(alignment: Alignment, last: int, withheld: int) -> Iterator[str]:
    if alignment.dropped:
        seqs = ", ".join(str(seq) for seq in sorted(each.seq for each in alignment.dropped))
        yield f"Retracted {len(alignment.dropped)} line(s) that the client has edited or deleted: event(s) {seqs}."
    if withheld:
        yield f"{withheld} line(s) of the history were erased or retracted before, and are not stored again."
    if last in alignment.matched:
        yield f"The message is stored already, as event {alignment.matched[last].seq}, and is not stored again."


def _times(thread: Thread, new: Sequence[int], last: int, now: datetime) -> Iterator[datetime]:
    """A conversation is ordered by time, so each new line is dated between its neighbours."""
    matched = thread.alignment.matched
    fallen = {each.seq for each in thread.alignment.dropped}
    staying = [
        each.at
        for each in thread.stored
        if (each.kept or each in thread.alignment.assumed or each in matched.values())
        and fallen.isdisjoint((each.seq, each.answers))
    ]
    end = max([now, *(at + len(new) * _APART for at in staying[-1:])]) + _APART
    for following, run in groupby(new, key=lambda n: min((m for m in matched if m > n), default=last + 1)):
        count, before = len(list(run)), matched[following].at if following in matched else end
        after = max((at for at in staying if at < before), default=before - (count + 1) * _APART)
        step = min((before - after) / (count + 1), _APART)
        yield from (before - step * (count - n) for n in range(count))
