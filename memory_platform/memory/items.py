"""What can be recalled. Recall itself knows no event type: a new kind of memory is added here."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.log.event import Event
from memory_platform.memory.facts.projector import FACTS
from memory_platform.memory.facts.queries import HIDDEN_FACTS
from memory_platform.memory.messages import HIDDEN_MESSAGES, MESSAGES
from memory_platform.memory.rings.projector import RINGS, hidden_summaries
from memory_platform.schemas.events import BackgroundQuoted, MessagePerceived, PictureCaptioned, ReplyGenerated
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.schemas.results import Memory
from memory_platform.schemas.rings import SceneSummarised
from memory_platform.schemas.thoughts import ThoughtFormed
from memory_platform.schemas.values import Recording
from memory_platform.services.database import Connection

KINDS = ("message", "fact", "scene", "thought")
# A summary repeats its messages, and would only take their places in a recall that didn't ask for it.
KINDS_ON_REQUEST = ("scene",)
RETRACTABLE_TYPES = frozenset({MessagePerceived.TYPE, ReplyGenerated.TYPE, FactAdded.TYPE, ThoughtFormed.TYPE})
ITEM_TYPES = RETRACTABLE_TYPES | {KnowledgeNoted.TYPE, PictureCaptioned.TYPE, SceneSummarised.TYPE}
# The projectors whose tables `hidden_items` reads.
VISIBILITY = (MESSAGES, FACTS, RINGS)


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
            hearsay=bool(event.sources),
            metadata=message.metadata,
        )
    if seen := event.body(PictureCaptioned):
        return Memory(
            event.seq, None, "message", seen.conversation, seen.speaker, "user", seen.at, seen.text, picture=True
        )
    if reply := event.body(ReplyGenerated):
        return Memory(event.seq, None, "message", reply.conversation, reply.speaker, "assistant", reply.at, reply.text)
    if fact := event.body(FactAdded):
        return Memory(event.seq, str(event.seq), "fact", None, fact.subject, None, fact.valid_from, fact.text)
    if (scene := event.body(SceneSummarised)) and scene.text:
        return Memory(event.seq, str(scene.scene), "scene", scene.conversation, None, None, scene.ended_at, scene.text)
    if lore := event.body(KnowledgeNoted):
        subject = lore.title or next(iter(lore.keywords), None)
        noted_at = Recording(event.recorded_at, event.zone).local(event.at.astimezone(UTC))
        return Memory(event.seq, None, "fact", None, subject, None, noted_at, lore.text)
    if (thought := event.body(ThoughtFormed)) and thought.concludes:
        return Memory(event.seq, None, "thought", None, None, None, thought.at, thought.text)
    if copy := event.body(BackgroundQuoted):
        kind, name = "message" if copy.role else "fact", copy.speaker or copy.subject
        return Memory(
            event.seq, None, kind, None, name, copy.role, copy.at, copy.text, hearsay=copy.hearsay, background=True
        )
    return None


def hidden_items(
    connection: Connection, persona: UUID, known_at: int, as_of: datetime | None, kinds: Collection[str]
) -> set[int]:
    """What must not be recalled by someone who knows the log up to `known_at`, and asks what holds now or `as_of`."""
    true_at = as_of or datetime.now(UTC)
    hidden = _not_standing(connection, persona, known_at, true_at)
    return hidden | hidden_summaries(connection, persona, known_at) if "scene" in kinds else hidden


def _not_standing(connection: Connection, persona: UUID, known_at: int, true_at: datetime) -> set[int]:
    """What was retracted, not yet kept or left alone at that position, and the facts that weren't true at that time."""
    rows = connection.execute(
        f"""
        {HIDDEN_MESSAGES}
        UNION ALL
        {HIDDEN_FACTS}
        UNION ALL
        SELECT seq FROM log.left_alone(%(persona)s, %(known_at)s)
        UNION ALL
        SELECT e.seq FROM log.event e, LATERAL (
            SELECT r.persona, r.seq FROM log.event r WHERE r.type = 'event.retracted' AND r.sources[1] = e.uid OFFSET 0
        ) r
        WHERE e.persona = %(persona)s AND e.type IN ('knowledge.noted', 'picture.captioned')
            AND r.persona = e.persona AND r.seq <= %(known_at)s
        """,
        {"persona": persona, "known_at": known_at, "true_at": true_at},
    )
    return {seq for (seq,) in rows}
