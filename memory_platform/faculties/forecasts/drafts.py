"""Forecasts and verdicts, made ready for the log."""

from collections.abc import Collection, Sequence
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.forecasts import Finding, ForecastMade, ForecastNumbered
from memory_platform.schemas.knowledge import KnowledgeNoted
from memory_platform.schemas.rings import ChapterWritten, RingDescribed, SceneSummarised
from memory_platform.services.database import Connection

# What is known, as against expected or merely said by the persona. memory.add_forecast repeats the list.
_KNOWN_TYPES = frozenset(
    body.TYPE for body in (MessagePerceived, FactAdded, KnowledgeNoted, SceneSummarised, ChapterWritten, RingDescribed)
)


def known_uids(connection: Connection, persona: UUID, seqs: Collection[int]) -> list[UUID]:
    events = read.require(connection, persona, seqs) if seqs else []
    for event in events:
        if event.type not in _KNOWN_TYPES:
            raise InvalidInputError(
                f"Event {event.seq} is a {event.type}. A forecast can rest only on messages, facts and summaries. "
                "Find them with: memory-platform recall"
            )
    return [event.uid for event in events]


def forecast_drafts(
    forecast: ForecastMade, *, sources: Sequence[UUID] = (), saw: Sequence[UUID] = (), key: str | None = None
) -> list[NewEvent]:
    """The two must be appended together, in this order."""
    at = forecast.created_at
    return [NewEvent(ForecastNumbered(day=at.date()), at), NewEvent(forecast, at, key, sources, saw)]


def finding_draft(connection: Connection, persona: UUID, finding: Finding, saw: Sequence[UUID] = ()) -> NewEvent:
    seqs = (finding.forecast_seq, *finding.evidence_seqs)
    uids = {event.seq: event.uid for event in read.require(connection, persona, seqs)}
    return NewEvent(finding, finding.at, sources=[uids[seq] for seq in seqs], saw=saw)
