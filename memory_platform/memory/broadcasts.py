"""One persona's word to others, who log it as hearsay."""

from collections.abc import Collection, Mapping
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one, lock_stream
from memory_platform.log.mutex import take_turn
from memory_platform.log.retraction import retract
from memory_platform.log.settings import read_settings
from memory_platform.memory.items import RETRACTABLE_TYPES
from memory_platform.memory.language import language_for
from memory_platform.schemas.broadcasts import Broadcast, BroadcastSent
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection

_CONVERSATIONS = {"en": "broadcasts", "zh": "广播"}


def send(connection: Connection, origin: UUID, name: str, sent: BroadcastSent, names: Mapping[UUID, str]) -> Broadcast:
    """To all of its recipients or to none."""
    with connection.transaction():
        # Erasure locks streams as it finds them, so the two must not overlap.
        take_turn(connection, "erasing")
        for persona in sorted([origin, *sent.recipients]):
            lock_stream(connection, persona)
        sources = [event.uid for event in read.require(connection, origin, sent.source_seqs)]
        logged = append_one(connection, origin, NewEvent(sent, sources=sources))
        delivered = {}
        for persona in sent.recipients:
            settings = read_settings(connection, persona)
            conversation = _CONVERSATIONS[language_for(settings, sent.text)]
            heard = MessagePerceived(
                text=sent.text, speaker=name, conversation=conversation, at=settings.now(), live=True
            )
            delivered[names[persona]] = append_one(
                connection, persona, NewEvent(heard, heard.at, sources=[logged.uid])
            ).seq
    return Broadcast(logged.seq, delivered)


def hearings_of(connection: Connection, uids: Collection[UUID]) -> list[tuple[UUID, int, UUID]]:
    """The persona, seq and uid of each message that one of these events was heard as. No other message has a source."""
    rows = connection.execute(
        """
        SELECT e.* FROM unnest(%s::uuid[]) sent, LATERAL (
            SELECT persona, seq, uid FROM log.event
            WHERE type = 'message.perceived' AND sources <> '{}' AND sources[1] = sent OFFSET 0
        ) e
        """,
        [list(uids)],
    )
    return list(rows)


def retract_everywhere(connection: Connection, origin: UUID, seqs: Collection[int], reason: str | None) -> list[int]:
    """Retract memories or broadcasts, and what others heard of them. Returns what is newly hidden in the origin."""
    hidden = retract(connection, origin, seqs, {*RETRACTABLE_TYPES, BroadcastSent.TYPE}, reason)
    # An event is retracted only once, so this ends even if the hearers told each other.
    waiting = [(origin, {*hidden, *seqs})]
    while waiting:
        persona, fallen = waiting.pop()
        events = read.by_seq(connection, persona, fallen).values()
        for hearer, seq, _ in hearings_of(connection, [each.uid for each in events if each.type == BroadcastSent.TYPE]):
            if read.by_seq(connection, hearer, [seq])[seq].json is not None:
                waiting.append((hearer, set(retract(connection, hearer, [seq], RETRACTABLE_TYPES, reason))))
    return hidden
