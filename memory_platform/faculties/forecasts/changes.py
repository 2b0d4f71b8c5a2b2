"""Changes to forecasts: forecasts and verdicts made ready for the log, and what an admin or an app may change."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from memory_platform.errors import ConflictError, InvalidInputError, NotFoundError
from memory_platform.faculties.forecasts.evidence import report_in
from memory_platform.faculties.forecasts.projector import FORECASTS
from memory_platform.faculties.forecasts.queries import ForecastFilter, read_forecasts, read_reviews, waiting_evidence
from memory_platform.log import read
from memory_platform.log.append import NewEvent, append, append_one, seqs_of_keys
from memory_platform.log.retraction import retract
from memory_platform.log.settings import read_settings
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.events import MessagePerceived
from memory_platform.schemas.facts import FactAdded
from memory_platform.schemas.forecasts import (
    EvidenceDismissed,
    EvidenceJudged,
    Finding,
    Forecast,
    ForecastMade,
    ForecastNumbered,
    ForecastResolved,
    ForecastsImported,
    Status,
    Tracked,
    VerdictAnnotated,
)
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


_APPENDED_AT_ONCE = 2_000


def require_forecast(connection: Connection, persona: UUID, id: str) -> Forecast:
    for forecast in read_forecasts(connection, persona, read_settings(connection, persona), ForecastFilter(id=id)):
        return forecast
    raise NotFoundError(f'There is no forecast "{id[:40]}". List them with: memory-platform forecast list')


class ForecastChanges:
    def __init__(self, runtime: Runtime, persona: UUID) -> None:
        self._runtime = runtime
        self._persona = persona

    def resolve(
        self, id: str, status: Status, at: datetime | None, evidence: Sequence[int], notes: dict[str, str | None]
    ) -> None:
        """An earlier verdict is retracted with its fact, unless only its notes change. `pending` does only that."""
        with self._runtime.holding_still(self._persona, FORECASTS) as connection:
            forecast = require_forecast(connection, self._persona, id)
            if forecast.status == "void" and forecast.verdict is None:
                raise ConflictError(f"{id} is void because it or a source was erased or retracted. Add a new forecast.")
            if at and at < forecast.created_at:
                raise InvalidInputError(f"{id} was made at {forecast.created_at.isoformat()}. Give a later time.")
            # A form sends back the wording that it was shown, which changes nothing.
            is_reworded = notes["came_true"] not in (None, forecast.verdict and forecast.verdict.came_true)
            if status == forecast.status and not (at or evidence or is_reworded):
                self._annotate(connection, forecast, notes)
                return
            times = self._times_of_evidence(connection, forecast, evidence)
            leaves_fact = is_reworded or not self._fact_was_forgotten(connection, forecast)
            if forecast.verdict:
                self._withdraw_verdicts(connection, forecast)
            if status != "pending":
                given = {name: note for name, note in notes.items() if note}
                at = at or max(times, default=max(read_settings(connection, self._persona).now(), forecast.created_at))
                fields = {"forecast_seq": forecast.seq, "status": status, "at": at, "evidence_seqs": evidence}
                self._log(connection, ForecastResolved.model_validate(fields | given | {"leaves_fact": leaves_fact}))

    def approve(self, id: str) -> None:
        with self._runtime.holding_still(self._persona, FORECASTS) as connection:
            require_forecast(connection, self._persona, id)
            reviews = read_reviews(connection, self._persona, read_settings(connection, self._persona), id)
            if not (suggestion := reviews[0].suggestion if reviews else None):
                raise ConflictError(f"No verdict on {id} waits. Give your own with: memory-platform forecast resolve")
            [judged] = read.require(connection, self._persona, [suggestion.seq])
            self._log(connection, ForecastResolved.model_validate(vars(judged.body(EvidenceJudged))), judged.saw)

    def dismiss(self, id: str) -> None:
        with self._runtime.holding_still(self._persona, FORECASTS) as connection:
            forecast = require_forecast(connection, self._persona, id)
            seqs = waiting_evidence(connection, self._persona, [forecast.seq]).get(forecast.seq)
            if not seqs or forecast.status != "pending":
                raise ConflictError(f"No evidence of {id} waits. See what does with: memory-platform forecast review")
            [event] = read.require(connection, self._persona, [forecast.seq])
            dismissal = EvidenceDismissed(forecast_seq=forecast.seq, evidence_seqs=tuple(seqs))
            append_one(connection, self._persona, NewEvent(dismissal, sources=[event.uid]))

    def take_track_record(self, rows: Sequence[Tracked]) -> ForecastsImported:
        """All or nothing. An outcome fills a pending forecast once, and never overrules a verdict."""
        with self._runtime.holding_still(self._persona, FORECASTS) as connection:
            seqs = seqs_of_keys(connection, self._persona, [row.key for row in rows])
            settings = read_settings(connection, self._persona)
            known = read_forecasts(connection, self._persona, settings, ForecastFilter(seqs=list(seqs.values())))
            statuses = {forecast.seq: forecast.status for forecast in known}
            new = [row for row in rows if row.key not in seqs]
            self._append(connection, [draft for row in new for draft in forecast_drafts(row.forecast, key=row.key)])
            added = seqs_of_keys(connection, self._persona, [row.key for row in new])
            statuses |= dict.fromkeys(added.values(), "pending")
            seqs |= added

            decided = [(row.key, seqs[row.key], row.verdict) for row in rows if row.verdict]
            events = read.by_seq(connection, self._persona, [seq for _, seq, _ in decided])
            drafts = [
                NewEvent(
                    verdict.model_copy(update={"forecast_seq": seq}),
                    verdict.at,
                    f"{key}:{verdict.status}",
                    [events[seq].uid],
                )
                for key, seq, verdict in decided
                if statuses.get(seq) == "pending"
            ]
            resolved = self._append(connection, drafts)
        imported = ForecastsImported(len(new), len(rows) - len(new), resolved, [])
        ids = {forecast.seq: forecast.id for forecast in known if forecast.verdict}
        if differing := [ids[seq] for _, seq, verdict in decided if seq in ids and statuses[seq] != verdict.status]:
            note = (
                f"{len(differing):,} outcome(s) differ from the verdict on record, which stays; the first is "
                f"{differing[0]}. Correct it with: memory-platform forecast resolve"
            )
            return replace(imported, notes=[note])
        return imported

    def _append(self, connection: Connection, drafts: Sequence[NewEvent]) -> int:
        batches = (drafts[start : start + _APPENDED_AT_ONCE] for start in range(0, len(drafts), _APPENDED_AT_ONCE))
        return sum(each.added for batch in batches for each in append(connection, self._persona, batch))

    def _log(self, connection: Connection, verdict: ForecastResolved, saw: Sequence[UUID] = ()) -> None:
        append_one(connection, self._persona, finding_draft(connection, self._persona, verdict, saw))

    def _annotate(self, connection: Connection, forecast: Forecast, notes: dict[str, str | None]) -> None:
        if forecast.verdict and any(note is not None for note in notes.values()):
            [verdict] = read.require(connection, self._persona, [forecast.verdict.seq])
            annotation = VerdictAnnotated.model_validate(notes | {"verdict_seq": verdict.seq})
            append_one(connection, self._persona, NewEvent(annotation, sources=[verdict.uid]))

    def _fact_was_forgotten(self, connection: Connection, forecast: Forecast) -> bool:
        if forecast.verdict is None:
            return False
        [event] = read.require(connection, self._persona, [forecast.verdict.seq])
        verdict, facts = event.body(ForecastResolved), read.made_from(connection, self._persona, event, FactAdded.TYPE)
        return any(fact.json is None for fact in facts) or (verdict is not None and not verdict.leaves_fact)

    def _withdraw_verdicts(self, connection: Connection, forecast: Forecast) -> None:
        """Also one that lost a race, which an erasure of the winner would otherwise bring to life."""
        [event] = read.require(connection, self._persona, [forecast.seq])
        verdicts = read.made_from(connection, self._persona, event, ForecastResolved.TYPE)
        retract(connection, self._persona, [each.seq for each in verdicts], [ForecastResolved.TYPE], "Corrected.")

    def _times_of_evidence(self, connection: Connection, forecast: Forecast, seqs: Sequence[int]) -> list[datetime]:
        times = []
        for event in read.require(connection, self._persona, seqs):
            if (report := report_in(event)) is None or report.at <= forecast.created_at:
                raise InvalidInputError(
                    f"Event {event.seq} is no evidence of {forecast.id}. Cite a user's message, or a fact from an "
                    "admin or app, that is later than the forecast."
                )
            times.append(report.at)
        return times
