"""The projector of forecasts. It takes each run of like events at once, in the order of the log."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import groupby
from uuid import UUID

from memory_platform.faculties.forecasts import queue, records
from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas import forecast_tables as tables
from memory_platform.schemas.events import EventRetracted, MessagePerceived, SettingChanged
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.forecasts import (
    EvidenceDismissed,
    EvidenceJudged,
    EvidenceSearched,
    ForecastMade,
    ForecastNumbered,
    ForecastResolved,
    ProposalAttempted,
    VerdictAnnotated,
)
from memory_platform.services.database import Connection


def _take_news(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    records.take_outcome_facts(connection, persona, events)
    queue.match_news(connection, persona, events)
    queue.search_again(connection, persona, events)


def _keep_schedule(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """The first turn is at once. After that the two proposers alternate."""
    for event in events:
        change, attempt = event.body(SettingChanged), event.body(ProposalAttempted)
        if not (attempt or (change and change.key == "forecast_every_days")):
            continue
        earlier = connection.execute("DELETE FROM unproposed WHERE persona = %s RETURNING every_days", [persona])
        if every_days := change.value if change else next((days for (days,) in earlier), 0):
            assert isinstance(every_days, int)
            turn = {
                "due_at": event.recorded_at + timedelta(days=every_days if attempt else 0),
                "type": "conditional" if attempt and attempt.type == "causal" else "causal",
            }
            row = {"subject": event.seq, "generation": 0, "live": True, "every_days": every_days} | turn
            insert_rows(connection, tables.UnproposedRow, persona, [row])


_TAKERS: dict[str, Callable[[Connection, UUID, Sequence[Event]], None]] = {
    MessagePerceived.TYPE: _take_news,
    FactAdded.TYPE: _take_news,
    EventRetracted.TYPE: records.take_retractions,
    ForecastNumbered.TYPE: records.take_forecasts,
    ForecastMade.TYPE: records.take_forecasts,
    ForecastResolved.TYPE: records.take_verdicts,
    VerdictAnnotated.TYPE: records.take_annotations,
    EvidenceJudged.TYPE: records.take_judgements,
    EvidenceSearched.TYPE: queue.take_searches,
    EvidenceDismissed.TYPE: queue.take_dismissals,
    SettingChanged.TYPE: _keep_schedule,
    ProposalAttempted.TYPE: _keep_schedule,
}


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    query = "SELECT FROM forecast_number WHERE persona = %s LIMIT 1"
    has_forecasts = bool(connection.execute(query, [persona]).rowcount)
    for take, run in groupby(events, lambda event: _TAKERS[event.type]):
        has_forecasts |= take is records.take_forecasts
        if has_forecasts or take is _keep_schedule:
            take(connection, persona, list(run))


FORECASTS = Projector(
    name="forecasts",
    version=2,
    types=frozenset(_TAKERS),
    tables=(
        tables.ForecastNumberRow,
        tables.ForecastRow,
        tables.FindingRow,
        tables.EvidenceRow,
        tables.UnsearchedRow,
        tables.UnjudgedRow,
        tables.UnrecordedRow,
        tables.UnproposedRow,
    ),
    fold=_fold,
)
