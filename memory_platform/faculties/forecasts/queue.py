"""The projector's part in verification: which evidence waits, and for whom."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from uuid import UUID

from memory_platform.faculties.forecasts.evidence import KeywordIndex, report_in
from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.projection.rows import insert_rows
from memory_platform.schemas.forecast_tables import UnsearchedRow
from memory_platform.schemas.forecasts import EvidenceDismissed, EvidenceSearched
from memory_platform.services.database import Connection

# Of the evidence that nobody has looked at, each forecast keeps only the best, and a model is shown all of that.
MOST_NEW_EVIDENCE = 5

_SEARCHED_AGAIN_AFTER = timedelta(hours=1)
_SEARCHED_AGAIN_FOR = timedelta(days=90)

# The forecast, the evidence and their fit.
_Match = tuple[int, int, int]


def match_news(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """By words alone, so that it needs no model and adds no event."""
    pending = connection.execute(
        "SELECT seq, created_at, keywords FROM forecast WHERE persona = %s AND status = 'pending' AND created_at < %s",
        [persona, max(event.at for event in events)],
    ).fetchall()
    if not pending:
        return
    index = KeywordIndex({forecast: expected for forecast, _, expected in pending})
    created = {forecast: created_at.timestamp() for forecast, created_at, _ in pending}
    earliest = min(created_at for _, created_at, _ in pending)
    matches: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for report in filter(None, (report_in(event) for event in events if event.at > earliest)):
        reported = report.at.timestamp()
        for forecast, fit in index.fits(report):
            if reported > created[forecast]:
                matches[forecast].append((fit, report.seq))
    best = ((forecast, sorted(found)[-MOST_NEW_EVIDENCE:]) for forecast, found in matches.items())
    _enqueue(connection, persona, [(forecast, seq, fit) for forecast, found in best for fit, seq in found])


def search_again(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    """The persona asks about what is overdue, and the answer may come in other words than the forecast's."""
    overdue = connection.execute(
        """
        SELECT seq, due_at FROM forecast f
        WHERE persona = %s AND status = 'pending' AND due_at BETWEEN %s AND %s
            AND NOT EXISTS (SELECT FROM unsearched u WHERE (u.persona, u.subject) = (f.persona, f.seq))
        """,
        [persona, events[0].recorded_at - _SEARCHED_AGAIN_FOR, events[-1].recorded_at],
    ).fetchall()
    news = [event for event in events if report_in(event)] if overdue else []
    rows = []
    for forecast, due_at in overdue:
        first = next((event for event in news if event.recorded_at > due_at), None)
        if first and first.recorded_at < due_at + _SEARCHED_AGAIN_FOR:
            due_at = first.recorded_at + _SEARCHED_AGAIN_AFTER
            rows.append({"subject": forecast, "generation": first.seq, "live": False, "due_at": due_at})
    insert_rows(connection, UnsearchedRow, persona, rows)


def may_have_counted(connection: Connection, persona: UUID, events: Sequence[Event]) -> bool:
    """Whether any of this news was ever evidence, or an outcome, or had a forecast searched for again."""
    query = "SELECT seq, created_at, keywords, fact_seq FROM forecast WHERE persona = %s AND seq < %s"
    forecasts = connection.execute(query, [persona, events[-1].seq]).fetchall()
    seqs = {event.seq for event in events}
    searched = read.of_types(connection, persona, [EvidenceSearched.TYPE], after=events[0].seq)
    for search in filter(None, (event.body(EvidenceSearched) for event in searched)):
        if search.generation in seqs or not seqs.isdisjoint(search.evidence_seqs):
            return True
    query = "SELECT FROM unsearched WHERE persona = %s AND generation = ANY(%s::bigint[])"
    if connection.execute(query, [persona, list(seqs)]).rowcount or any(fact in seqs for *_, fact in forecasts):
        return True
    index = KeywordIndex({seq: expected for seq, _, expected, _ in forecasts})
    created = {seq: created_at for seq, created_at, _, _ in forecasts}
    reports = filter(None, map(report_in, events))
    return any(report.at > created[forecast] for report in reports for forecast, _ in index.fits(report))


def take_searches(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    for search in filter(None, (event.body(EvidenceSearched) for event in events)):
        connection.execute(
            "DELETE FROM unsearched WHERE (persona, subject, generation) = (%s, %s, %s::integer)",
            [persona, search.forecast_seq, search.generation],
        )
        # What it names is only `saw`, so some may have been erased since.
        found = read.by_seq(connection, persona, search.evidence_seqs).values()
        _enqueue(connection, persona, [(search.forecast_seq, event.seq, 100) for event in found if event.json])


def take_dismissals(connection: Connection, persona: UUID, events: Sequence[Event]) -> None:
    for dismissal in filter(None, (event.body(EvidenceDismissed) for event in events)):
        connection.execute(
            "UPDATE forecast SET suggestion_seq = NULL WHERE persona = %s AND seq = %s",
            [persona, dismissal.forecast_seq],
        )
        mark(connection, persona, dismissal.forecast_seq, dismissal.evidence_seqs, "dismissed")


def mark(connection: Connection, persona: UUID, forecast: int, seqs: Iterable[int], state: str) -> None:
    connection.execute(
        """
        UPDATE forecast_evidence SET state = %s
        WHERE persona = %s AND forecast = %s AND seq = ANY(%s::bigint[]) AND state <> 'dismissed'
        """,
        [state, persona, forecast, list(seqs)],
    )
    list_for_judging(connection, persona, [forecast])


def list_for_judging(connection: Connection, persona: UUID, forecasts: Collection[int]) -> None:
    """Of these, exactly the pending ones with new evidence wait for the model."""
    values = {"persona": persona, "forecasts": list(forecasts)}
    connection.execute(
        "DELETE FROM unjudged WHERE persona = %(persona)s AND subject = ANY(%(forecasts)s::bigint[])", values
    )
    connection.execute(
        """
        INSERT INTO unjudged (persona, subject, generation, live)
        SELECT persona, forecast, max(seq), true FROM forecast_evidence e
        WHERE persona = %(persona)s AND forecast = ANY(%(forecasts)s::bigint[]) AND state = 'new'
            AND (SELECT status FROM forecast f WHERE (f.persona, f.seq) = (e.persona, e.forecast)) = 'pending'
        GROUP BY persona, forecast
        """,
        values,
    )


def _enqueue(connection: Connection, persona: UUID, matches: Sequence[_Match]) -> None:
    if not matches:
        return
    forecasts, seqs, fits = map(list, zip(*matches, strict=True))
    connection.execute(
        """
        INSERT INTO forecast_evidence (persona, forecast, seq, fit_hundredths, state)
        SELECT %s, *, 'new' FROM unnest(%s::bigint[], %s::bigint[], %s::integer[]) ON CONFLICT DO NOTHING
        """,
        [persona, forecasts, seqs, fits],
    )
    connection.execute(
        """
        DELETE FROM forecast_evidence WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM (
                SELECT ctid, row_number() OVER (PARTITION BY forecast ORDER BY fit_hundredths DESC, seq DESC) AS place
                FROM forecast_evidence WHERE persona = %s AND forecast = ANY(%s::bigint[]) AND state = 'new'
            ) ranked
            WHERE place > %s
        ))
        """,
        [persona, forecasts, MOST_NEW_EVIDENCE],
    )
    list_for_judging(connection, persona, set(forecasts))
