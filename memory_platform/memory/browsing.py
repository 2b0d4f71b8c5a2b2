"""Reading a life by its parts, without a query."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.log import read
from memory_platform.memory.items import KINDS, hidden_items, memory_of
from memory_platform.memory.rings.queries import scenes_of
from memory_platform.schemas.events import ReplyGenerated
from memory_platform.schemas.surveys import Conversation, Growth, PlacedMemory, SceneSpan
from memory_platform.services.database import Connection

_STANDING = "projection.message WHERE persona = %s AND kept_seq IS NOT NULL AND retracted_seq IS NULL"
_SCENES = "projection.scene WHERE persona = %s AND messages > 0"


def read_growth(connection: Connection, persona: UUID) -> list[Growth]:
    rows = connection.execute(
        f"SELECT ring, min(started_at), max(ended_at), count(*), sum(messages) FROM {_SCENES} AND ring IS NOT NULL "
        "GROUP BY ring ORDER BY 2, 1",
        [persona],
    )
    return [Growth(*row) for row in rows]


def read_scene_spans(connection: Connection, persona: UUID, ring: int) -> list[SceneSpan]:
    query = f"SELECT number, started_at, ended_at, messages FROM {_SCENES} AND ring = %s ORDER BY 2, 1"
    return [SceneSpan(*row) for row in connection.execute(query, [persona, ring])]


def read_conversations(connection: Connection, persona: UUID, last: int) -> list[Conversation]:
    query = f"SELECT conversation, count(*), max(at) FROM {_STANDING} GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT %s"
    return [Conversation(*row) for row in connection.execute(query, [persona, last])]


def latest_seqs(connection: Connection, persona: UUID, conversation: str, last: int, before: int | None) -> list[int]:
    """Oldest first."""
    earlier = "AND (at, seq) < (SELECT at, seq FROM projection.message WHERE (persona, seq) = (%s, %s))"
    rows = connection.execute(
        f"SELECT seq FROM {_STANDING} AND conversation = %s {earlier if before else ''} "
        "ORDER BY at DESC, seq DESC LIMIT %s",
        [persona, conversation, *([persona, before] if before else []), last],
    )
    return [seq for (seq,) in rows][::-1]


def read_memories(connection: Connection, persona: UUID, seqs: Sequence[int]) -> list[PlacedMemory]:
    """In the order given, less whatever recall would hide."""
    events, scenes = read.by_seq(connection, persona, seqs), scenes_of(connection, persona, seqs)
    hidden = hidden_items(connection, persona, read.LAST_SEQ, None, KINDS)
    return [
        PlacedMemory(**vars(memory), scene=scenes.get(seq), generated=events[seq].type == ReplyGenerated.TYPE)
        for seq in seqs
        if seq in events and seq not in hidden and (memory := memory_of(events[seq]))
    ]
