"""The steps of verification that need a model or another projection: search, judge and write back."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.faculties.forecasts.drafts import finding_draft
from memory_platform.faculties.forecasts.evidence import Report, keywords, report_in
from memory_platform.faculties.forecasts.judge_prompt import FORMS, PROMPT_VERSION, SAMPLING, Judgement, judge_prompt
from memory_platform.faculties.forecasts.queries import ForecastFilter, read_evidence, read_forecasts, waiting_evidence
from memory_platform.faculties.forecasts.quoting import one_line
from memory_platform.faculties.forecasts.wording import WORDINGS
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.event import Event
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts.support import statements_in, supporting_statement
from memory_platform.memory.language import language_for
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.models.chat import ChatRequest
from memory_platform.models.embedder import local_embedder
from memory_platform.schemas.facts import OUTCOME_TOPIC, FactAdded
from memory_platform.schemas.forecasts import EvidenceJudged, EvidenceSearched, Forecast, ForecastMade, ForecastResolved
from memory_platform.services.database import Connection, Database

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall
    from memory_platform.models.language_model import LanguageModel

# Recall also returns the persona's own words, which are dropped afterwards.
_RECALLED = 20
_FOUND_BY_MEANING = 3
# For the built-in embedder. It errs towards too much evidence, which costs only a look.
_NEAR_COSINE = 0.3


def search(database: Database, recall: "Recall", persona: UUID, seq: int, generation: int | None) -> NewEvent:
    """Looks by meaning through all that came after the forecast, for what isn't in its queue yet."""
    with database.connection() as connection:
        [event] = read.require(connection, persona, [seq])
        now = read_settings(connection, persona).now()
    found: list[Event] = []
    if forecast := event.body(ForecastMade):
        query = RecallQuery(forecast.text, now, _RECALLED, ("message", "fact"), since=forecast.created_at)
        hits = [hit.seq for hit in recall.search(persona, query)]
        with database.connection() as connection:
            events = read.by_seq(connection, persona, hits)
            seen = waiting_evidence(connection, persona, [seq], ("new", "judged", "dismissed")).get(seq, [])
        best = _nearest(forecast, filter(None, map(report_in, events.values())))
        found = [events[each] for each in best if each not in seen]
    body = EvidenceSearched(forecast_seq=seq, generation=generation, evidence_seqs=tuple(each.seq for each in found))
    return NewEvent(body, sources=[event.uid], saw=[each.uid for each in found])


def judge(database: Database, model: "LanguageModel", persona: UUID, seq: int) -> list[NewEvent]:
    """What really happened is the cited evidence itself, and never the model's retelling of it."""
    with database.snapshot() as connection:
        settings = read_settings(connection, persona)
        [forecast] = read_forecasts(connection, persona, settings, ForecastFilter(seqs=[seq]))
        new = waiting_evidence(connection, persona, [seq], ["new"]).get(seq, [])
        evidence = read_evidence(connection, persona, forecast, new)
        shown = read.by_seq(connection, persona, new)
    judged = EvidenceJudged(forecast_seq=seq, at=settings.now(), status=None)
    if evidence and forecast.conclusion:
        language = language_for(settings, forecast.conclusion)
        prompt = judge_prompt(language, forecast.conclusion, [each.text for each in evidence])
        request = ChatRequest(prompt, SAMPLING, persona.hex, settings.model or None, purpose="verdict")
        answer, completion = model.complete_json(request, FORMS[language])
        judged = judged.model_copy(update={"model": completion.model, "prompt_version": PROMPT_VERSION})
        if outcome := answer.outcome_among(len(evidence)):
            cited = evidence[answer.message - 1]
            judged = judged.model_copy(
                update={
                    "status": outcome,
                    "at": cited.at,
                    "text": cited.text,
                    "evidence_seqs": (cited.seq,),
                    "came_true": _true_part(answer, forecast, shown[cited.seq]) if outcome == "partial" else None,
                    "deviation": one_line(answer.deviation) or None,
                    "lesson": one_line(answer.lesson) or None,
                }
            )
    findings: list[EvidenceJudged | ForecastResolved] = [judged]
    if judged.status and not settings.approve_verdicts:
        findings.append(ForecastResolved.model_validate(vars(judged)))
    saw = [event.uid for event in shown.values()]
    with database.connection() as connection:
        return [finding_draft(connection, persona, finding, saw) for finding in findings]


def outcome_facts(connection: Connection, persona: UUID, verdict_seqs: Sequence[int]) -> dict[int, NewEvent]:
    """The fact that each verdict leaves. Its one source is the verdict, so it falls with that."""
    settings = read_settings(connection, persona)
    events = read.by_seq(connection, persona, verdict_seqs)
    verdicts = {seq: event.body(ForecastResolved) for seq, event in events.items()}
    forecasts = read.by_seq(connection, persona, [each.forecast_seq for each in verdicts.values() if each])
    drafts = {}
    for seq, verdict in verdicts.items():
        # If it was erased a moment ago, this blank will be refused with its source.
        fact = FactAdded(subject="", text="", valid_from=events[seq].at, source_seqs=(seq,), topic=OUTCOME_TOPIC)
        if verdict and (forecast := forecasts[verdict.forecast_seq].body(ForecastMade)):
            wording = WORDINGS[language_for(settings, forecast.text)]
            words = {
                "subject": forecast.subject or wording.outcome_subject,
                "text": verdict.came_true or wording.came_true.format(conclusion=forecast.text),
            }
            fact = fact.model_copy(update=words | {"valid_from": verdict.at, "model": verdict.model})
        drafts[seq] = NewEvent(fact, fact.valid_from, sources=[events[seq].uid])
    return drafts


def _nearest(forecast: ForecastMade, reports: Iterable[Report]) -> list[int]:
    """Recall lets a message pass for its neighbours' sake, so each is compared with the forecast by itself."""
    later = [each for each in reports if each.at > forecast.created_at and each.stated_keywords()]
    if not later:
        return []
    wanted = keywords(forecast.text, forecast.subject)
    vectors = local_embedder().embed([forecast.text, *(each.passage(wanted) for each in later)])
    ranked = sorted(zip(vectors[1:] @ vectors[0], (each.seq for each in later), strict=True), reverse=True)
    return [seq for cosine, seq in ranked[:_FOUND_BY_MEANING] if cosine >= _NEAR_COSINE]


def _true_part(answer: Judgement, forecast: Forecast, cited: Event) -> str | None:
    """It becomes a fact, so it passes the same test as an extracted one."""
    part, report = one_line(answer.true_part), report_in(cited)
    if report is None:
        return None
    speaker = report.speaker or forecast.subject or ""
    return part if supporting_statement(part, speaker, statements_in(report.text)) else None
