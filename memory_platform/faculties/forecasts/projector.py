"""The projector of forecasts, and the record that it keeps: numbers, forecasts, verdicts, and what falls.

It takes each run of like events at once, in the order of the log.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from itertools import groupby
from uuid import UUID

from memory_platform.faculties.forecasts import queue
from memory_platform.faculties.forecasts.calibration import MILLION, OUTCOME_VALUES, TrackSums, corrected
from memory_platform.faculties.forecasts.evidence import keywords
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.projection.kinds import Projector
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas import forecast_tables as tables
from memory_platform.schemas.events import EventRetracted, MessagePerceived, SettingChanged
from memory_platform.schemas.facts import OUTCOME_TOPIC, FactAdded
from memory_platform.schemas.forecast_tables import (
    FindingRow,
    ForecastNumberRow,
    ForecastRow,
    UnrecordedRow,
    UnsearchedRow,
)
from memory_platform.schemas.forecast_values import band_of
from memory_platform.schemas.forecasts import (
    EvidenceDismissed,
    EvidenceJudged,
    EvidenceSearched,
    Finding,
    ForecastMade,
    ForecastNumbered,
    ForecastResolved,
    ProposalAttempted,
    VerdictAnnotated,
)
from memory_platform.services.database import Connection

# A forecast logged this long after its creation may have evidence earlier in the log.
_BACKDATED = timedelta(seconds=5)


def take_forecasts(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    _take_numbers(connection, persona, events)
    made = [event for event in events if event.type == ForecastMade.TYPE]
    numbers = connection.execute(
        "SELECT forecast, day, number FROM forecast_number WHERE persona = %s AND forecast = ANY(%s::bigint[])",
        [persona, [event.seq for event in made]],
    )
    ids = {seq: f"CE-{day}-{number:03}" for seq, day, number in numbers}
    record, rows, searches = _track_record(connection, persona), [], []
    # A deleted persona has lost its numbers too.
    for event in (each for each in made if each.seq in ids):
        row = {"seq": event.seq, "id": ids[event.seq], "created_at": event.at, "retracted": False}
        if (forecast := event.body(ForecastMade)) is None:
            rows.append(row | {"status": "void", "tags": [], "source_seqs": [], "keywords": []})
            continue
        rows.append(vars(forecast) | row | _derived_columns(forecast, record))
        searches.append({"subject": event.seq, "generation": 0, "live": True, "due_at": forecast.due_at})
        if forecast.created_at + _BACKDATED < event.recorded_at < forecast.due_at:
            searches.append({"subject": event.seq, "generation": 1, "live": False, "due_at": event.recorded_at})
    insert_rows(connection, ForecastRow, persona, rows)
    insert_rows(connection, UnsearchedRow, persona, searches)


def take_verdicts(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """The first verdict wins, so a model that was still thinking can't overrule an admin."""
    verdicts = {event.seq: verdict for event in events if (verdict := event.body(ForecastResolved))}
    first = {verdict.forecast_seq: seq for seq, verdict in reversed(verdicts.items())}
    settled = connection.execute(
        """
        UPDATE forecast f SET status = v.status, verdict_seq = v.seq, suggestion_seq = NULL
        FROM unnest(%s::bigint[], %s::bigint[], %s::text[]) v (forecast, seq, status)
        -- Looked up by key, since the statistics are stale during an import.
        WHERE f.ctid = (SELECT ctid FROM forecast WHERE (persona, seq) = (%s, v.forecast)) AND f.verdict_seq IS NULL
            AND f.status <> 'void'
        RETURNING f.seq, v.seq
        """,
        [list(first), list(first.values()), [verdicts[seq].status for seq in first.values()], persona],
    ).fetchall()
    standing = {seq: verdicts[seq] for _, seq in settled}
    insert_rows(connection, FindingRow, persona, (_finding_row(*each) for each in standing.items()))
    true = (seq for seq, each in standing.items() if each.leaves_fact and (each.status == "verified" or each.came_true))
    insert_rows(connection, UnrecordedRow, persona, ({"subject": seq, "generation": 0, "live": True} for seq in true))
    _stop_checking(connection, persona, [forecast for forecast, _ in settled])


def take_annotations(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    connection.cursor().executemany(
        """
        UPDATE forecast_finding
        SET text = nullif(coalesce(%(text)s, text), ''), deviation = nullif(coalesce(%(deviation)s, deviation), ''),
            lesson = nullif(coalesce(%(lesson)s, lesson), '')
        WHERE persona = %(persona)s AND seq = %(verdict_seq)s
        """,
        [vars(notes) | {"persona": persona} for event in events if (notes := event.body(VerdictAnnotated))],
    )


def take_judgements(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """It goes by the envelope, so that evidence isn't judged again when the opinion of it is erased."""
    for event in events:
        seqs = read.seqs_of(connection, persona, [event.sources[0], *event.saw])
        forecast = seqs.pop(event.sources[0])
        queue.mark(connection, persona, forecast, seqs.values(), "judged")
        if (judgement := event.body(EvidenceJudged)) and judgement.status:
            insert_rows(connection, FindingRow, persona, [_finding_row(event.seq, judgement)])
            connection.execute(
                "UPDATE forecast SET suggestion_seq = %s WHERE persona = %s AND seq = %s AND status = 'pending'",
                [event.seq, persona, forecast],
            )


def take_outcome_facts(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """An erased one counts too, or forgetting the fact would have it written back again."""
    facts = [
        event
        for event in events
        if event.type == FactAdded.TYPE
        and len(event.sources) == 1
        and ((fact := event.body(FactAdded)) is None or fact.topic == OUTCOME_TOPIC)
    ]
    if not facts:
        return
    verdicts = read.seqs_of(connection, persona, {event.sources[0] for event in facts})
    connection.execute(
        "DELETE FROM unrecorded WHERE persona = %s AND subject = ANY(%s::bigint[])", [persona, list(verdicts.values())]
    )
    standing = {verdicts[event.sources[0]]: event.seq for event in facts if event.json}
    connection.execute(
        """
        UPDATE forecast SET fact_seq = (%(facts)s::bigint[])[array_position(%(verdicts)s::bigint[], verdict_seq)]
        WHERE persona = %(persona)s AND verdict_seq = ANY(%(verdicts)s::bigint[])
        """,
        {"persona": persona, "verdicts": list(standing), "facts": list(standing.values())},
    )


def take_retractions(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """The log retracts whatever was made from a retracted event, so nothing here has to follow sources."""
    for event in events:
        if (retraction := event.body(EventRetracted)) is None:
            continue
        values = {"persona": persona, "seq": retraction.seq, "by": event.seq}
        touched = [forecast for (forecast,) in connection.execute(_RETRACT, values)]
        if touched:
            queue.list_for_judging(connection, persona, touched)


# One event is only ever one of these things, so no two parts change the same row.
_RETRACT = """
    WITH voided AS (
        UPDATE forecast
        SET status = 'void', retracted = true, verdict_seq = NULL, suggestion_seq = NULL, fact_seq = NULL
        WHERE persona = %(persona)s AND seq = %(seq)s RETURNING seq
    ), reopened AS (
        UPDATE forecast SET status = 'pending', verdict_seq = NULL, fact_seq = NULL
        WHERE persona = %(persona)s AND verdict_seq = %(seq)s RETURNING seq, due_at
    ), unlinked AS (
        UPDATE forecast SET suggestion_seq = nullif(suggestion_seq, %(seq)s), fact_seq = nullif(fact_seq, %(seq)s)
        WHERE persona = %(persona)s AND %(seq)s IN (suggestion_seq, fact_seq)
    ), searched_again AS (
        INSERT INTO unsearched (persona, subject, generation, live, due_at)
        SELECT %(persona)s, seq, %(by)s, true, due_at FROM reopened
    ), no_search AS (DELETE FROM unsearched WHERE persona = %(persona)s AND subject = %(seq)s
    ), no_fact AS (DELETE FROM unrecorded WHERE persona = %(persona)s AND subject = %(seq)s
    ), no_finding AS (DELETE FROM forecast_finding WHERE persona = %(persona)s AND seq = %(seq)s
    ), no_evidence AS (DELETE FROM forecast_evidence WHERE persona = %(persona)s AND seq = %(seq)s RETURNING forecast)
    SELECT seq FROM voided UNION SELECT seq FROM reopened UNION SELECT forecast FROM no_evidence
"""


def _take_numbers(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    days = {event.seq + 1: numbered.day for event in events if (numbered := event.body(ForecastNumbered))}
    query = "SELECT day, max(number) FROM forecast_number WHERE persona = %s AND day = ANY(%s::date[]) GROUP BY day"
    latest = Counter[date](dict(connection.execute(query, [persona, list(set(days.values()))]).fetchall()))
    rows = []
    for forecast, day in days.items():
        latest[day] += 1
        rows.append({"forecast": forecast, "day": day, "number": latest[day]})
    insert_rows(connection, ForecastNumberRow, persona, rows)


def _derived_columns(forecast: ForecastMade, record: TrackSums) -> dict[str, object]:
    probability = round(forecast.probability, 6)
    return {
        "status": "pending",
        "band": band_of(probability),
        "probability_millionths": round(probability * MILLION),
        "corrected_millionths": round(corrected(probability, record) * MILLION),
        "tags": list(forecast.tags),
        "source_seqs": list(forecast.source_seqs),
        "keywords": sorted(keywords(forecast.text, forecast.subject)),
    }


def _track_record(connection: Connection, persona: UUID) -> TrackSums:
    record = TrackSums()
    for millionths, status, times in connection.execute(
        "SELECT probability_millionths, status, count(*) FROM forecast WHERE persona = %s AND status = ANY(%s) "
        "GROUP BY 1, 2",
        [persona, list(OUTCOME_VALUES)],
    ):
        record = record.plus(millionths / MILLION, OUTCOME_VALUES[status], times)
    return record


def _finding_row(seq: int, finding: Finding) -> dict[str, object]:
    return vars(finding) | {"seq": seq, "evidence_seqs": list(finding.evidence_seqs)}


def _stop_checking(connection: Connection, persona: UUID, forecasts: list[int]) -> None:
    for table in ("unsearched", "unjudged"):
        connection.execute(
            f"DELETE FROM {table} WHERE persona = %s AND subject = ANY(%s::bigint[])", [persona, forecasts]
        )


def _take_news(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    take_outcome_facts(connection, persona, events)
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
    EventRetracted.TYPE: take_retractions,
    ForecastNumbered.TYPE: take_forecasts,
    ForecastMade.TYPE: take_forecasts,
    ForecastResolved.TYPE: take_verdicts,
    VerdictAnnotated.TYPE: take_annotations,
    EvidenceJudged.TYPE: take_judgements,
    EvidenceSearched.TYPE: queue.take_searches,
    EvidenceDismissed.TYPE: queue.take_dismissals,
    SettingChanged.TYPE: _keep_schedule,
    ProposalAttempted.TYPE: _keep_schedule,
}


def _fold(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    query = "SELECT FROM forecast_number WHERE persona = %s LIMIT 1"
    has_forecasts = bool(connection.execute(query, [persona]).rowcount)
    for take, run in groupby(events, lambda event: _TAKERS[event.type]):
        has_forecasts |= take is take_forecasts
        if has_forecasts or take is _keep_schedule:
            take(connection, persona, list(run))


def _forget(connection: Connection, persona: UUID, erased: Sequence[Event], through: int) -> bool:
    """Most news bears on no forecast, and leaves nothing to take out."""
    if any(_TAKERS[event.type] not in (_take_news, take_retractions) for event in erased):
        return False
    return not queue.may_have_counted(connection, persona, erased)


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
    forget=_forget,
)
