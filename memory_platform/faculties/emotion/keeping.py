"""What a turn does to emotion once its reply is kept."""

from collections.abc import Sequence
from uuid import UUID

from memory_platform.faculties.emotion import queries
from memory_platform.faculties.emotion.edges import intensity
from memory_platform.faculties.emotion.narrative import narrative_if_due
from memory_platform.log.append import NewEvent
from memory_platform.schemas.emotion import Affect, MoodMoved, RecalledTogether
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection
from memory_platform.turn.budget import EVIDENCE
from memory_platform.turn.keeping import KeptReply


def keep(connection: Connection, persona: UUID, settings: Settings, reply: KeptReply) -> list[NewEvent]:
    """Now and then a narrative is written too."""
    if not settings.emotion:
        return []
    events = effects_of(connection, persona, settings, reply.uid, reply.recalled[:EVIDENCE])
    narrative = narrative_if_due(connection, persona, settings, reply.message) if reply.is_last else None
    return [*events, narrative] if narrative else events


def effects_of(
    connection: Connection, persona: UUID, settings: Settings, reply: UUID, recalled: Sequence[int]
) -> list[NewEvent]:
    """Edges strengthen, and what was recalled feeds back into the mood."""
    felt = queries.appraisals(connection, persona, recalled) if recalled else {}
    drafts = [NewEvent(RecalledTogether(seqs=tuple(recalled), appraised=tuple(sorted(felt))), sources=[reply])]
    if push := feedback(list(felt.values()), settings.recall_feedback):
        drafts.append(NewEvent(push, sources=[reply]))
    return drafts


def feedback(recalled: Sequence[Affect], share: float) -> MoodMoved | None:
    """Each memory counts by how strongly it was felt, and the push is as strong as the strongest."""
    weights = [intensity(round(1000 * each.valence), round(1000 * each.arousal)) for each in recalled]
    if not (weight := round(share * max(weights, default=0))):
        return None
    shares = [1000 * each / sum(weights) for each in weights]
    return MoodMoved(
        valence=round(sum(part * each.valence for part, each in zip(shares, recalled, strict=True))),
        arousal=round(sum(part * each.arousal for part, each in zip(shares, recalled, strict=True))),
        weight=weight,
        cause="recall",
    )
