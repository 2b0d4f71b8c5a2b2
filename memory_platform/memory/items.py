"""What can be recalled. Recall itself knows no event type: a new kind of memory is added here."""

from collections.abc import Iterable
from datetime import UTC, datetime
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.log.event import Event
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.queries import hidden_facts
from memory_platform.memory.messages import MESSAGES, hidden_messages
from memory_platform.schemas.events import MessagePerceived, ReplyGenerated
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.schemas.results import Memory
from memory_platform.services.database import Connection

KINDS = ("message", "fact", "scene", "thought")
RETRACTABLE_TYPES = frozenset({MessagePerceived.TYPE, ReplyGenerated.TYPE, FactAdded.TYPE})
ITEM_TYPES = RETRACTABLE_TYPES | {KnowledgeNoted.TYPE}
# The projectors whose tables `hidden_items` reads.
VISIBILITY = (MESSAGES, FACTS)


def checked_kinds(kinds: Iterable[str] | None) -> tuple[str, ...]:
    chosen = (kinds,) if isinstance(kinds, str) else tuple(kinds or ())
    for kind in chosen:
        if kind not in KINDS:
            raise InvalidInputError(f"Unknown kind of memory {kind!r}. The kinds are: {', '.join(KINDS)}.")
    return chosen


def memory_of(event: Event) -> Memory | None:
    """None if the event is erased, or is not something to recall."""
    if message := event.body(MessagePerceived):
        return Memory(
            event.seq,
            message.id,
            "message",
            message.conversation,
            message.speaker,
            message.role,
            message.at,
            message.text,
        )
    if reply := event.body(ReplyGenerated):
        return Memory(event.seq, None, "message", reply.conversation, reply.speaker, "assistant", reply.at, reply.text)
    if fact := event.body(FactAdded):
        return Memory(event.seq, str(event.seq), "fact", None, fact.subject, None, fact.valid_from, fact.text)
    if lore := event.body(KnowledgeNoted):
        subject = lore.title or next(iter(lore.keywords), None)
        return Memory(event.seq, None, "fact", None, subject, None, event.at.astimezone(UTC), lore.text)
    return None


def hidden_items(connection: Connection, persona: UUID, known_at: int, as_of: datetime | None) -> set[int]:
    """What must not be recalled by someone who knows the log up to `known_at`, and asks what holds now or `as_of`."""
    true_at = as_of or datetime.now(UTC)
    return hidden_messages(connection, persona, known_at) | hidden_facts(connection, persona, known_at, true_at)
