"""The two proposers. The model only proposes; the rules here decide what is logged."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, NamedTuple
from uuid import UUID

from memory_platform.faculties.forecasts.drafts import forecast_drafts
from memory_platform.faculties.forecasts.evidence import keywords
from memory_platform.faculties.forecasts.grounds import Ground, chain_in, read_conditions, read_timeline
from memory_platform.faculties.forecasts.proposal_prompt import (
    FORMS,
    PROMPT_VERSION,
    SAMPLING,
    Proposal,
    Proposer,
    proposal_prompt,
)
from memory_platform.faculties.forecasts.quoting import one_line
from memory_platform.faculties.forecasts.wording import WORDINGS, Wording
from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.log.records import read_streams
from memory_platform.log.settings import read_settings
from memory_platform.memory.facts.support import same_claim
from memory_platform.memory.language import language_for
from memory_platform.memory.text.terms import fold
from memory_platform.models.chat import ChatRequest
from memory_platform.schemas.forecasts import ForecastMade
from memory_platform.services.database import Connection, Database

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel

_LESSONS_READ = 100
_LESSONS_SHOWN = 3


class Attempt(NamedTuple):
    result: Literal["made", "unclear", "refused"]
    text: str
    drafts: Sequence[NewEvent] = ()


def propose(
    database: Database, open_model: Callable[[], "LanguageModel"], persona: UUID, proposer: Proposer
) -> Attempt:
    with database.snapshot() as connection:
        settings = read_settings(connection, persona)
        if proposer == "causal":
            stages, known = read_timeline(connection, persona, settings)
        else:
            stages, known = [], read_conditions(connection, persona, settings)
        name = settings.own_name or read_streams(connection, persona)[0].name or ""
    language = language_for(settings, " ".join(each.text for each in known) or name)
    wording = WORDINGS[language]
    grounds = chain_in(known) if proposer == "causal" else known
    if len(grounds) < 2:
        return Attempt("unclear", wording.unclear)

    with database.connection() as connection:
        lessons = _lessons(connection, persona, grounds)
    lines = [
        wording.said.format(speaker=each.speaker, text=each.text) if each.speaker else each.text for each in grounds
    ]
    prompt = proposal_prompt(language, proposer, lines, [each.text for each in stages], list(lessons.values()))
    request = ChatRequest(prompt, SAMPLING, persona.hex, settings.model or None, purpose="forecast")
    answer, completion = open_model().complete_json(request, FORMS[language])

    conclusion, now = one_line(answer.forecast), settings.now()
    if not (answer.clear and conclusion):
        return Attempt("unclear", wording.unclear)
    if refusal := _refusal(answer, grounds, proposer, wording):
        return Attempt("refused", refusal)
    cited = [grounds[number - 1] for number in sorted(set(answer.uses))]
    forecast = ForecastMade(
        type=proposer,
        text=conclusion,
        reasoning="\n".join(filter(None, map(one_line, answer.steps))),
        probability=answer.percent / 100,
        created_at=now,
        due_at=now + timedelta(days=answer.days),
        subject=next((each.speaker for each in cited if each.speaker and fold(each.speaker) in fold(conclusion)), None),
        source_seqs=tuple(sorted({seq for each in cited for seq in each.source_seqs})),
        model=completion.model,
        prompt_version=PROMPT_VERSION,
    )
    with database.connection() as connection:
        if _is_on_record(connection, persona, forecast):
            return Attempt("refused", wording.repeated)
        shown = {seq for each in (*stages, *grounds) for seq in each.source_seqs}.union(lessons)
        uids = {seq: event.uid for seq, event in read.by_seq(connection, persona, shown).items()}
    sources = [uids.pop(seq) for seq in forecast.source_seqs]
    return Attempt("made", conclusion, forecast_drafts(forecast, sources=sources, saw=list(uids.values())))


def _refusal(answer: Proposal, grounds: Sequence[Ground], proposer: Proposer, wording: Wording) -> str | None:
    numbers = set(answer.uses)
    if len(numbers) < 2 or not numbers <= set(range(1, len(grounds) + 1)):
        return wording.miscited
    cited = [grounds[number - 1] for number in numbers]
    names = " ".join(each.speaker or "" for each in grounds)
    said = keywords(" ".join(each.text for each in (grounds if proposer == "causal" else cited)), names)
    claimed, argued = keywords(answer.forecast, names), keywords(" ".join(answer.steps), names)
    leaves_out_the_end = proposer == "causal" and max(numbers) < len(grounds) - 1
    restates = any(claimed <= keywords(each.text, names) for each in grounds)
    return wording.ungrounded if leaves_out_the_end or restates or said.isdisjoint(claimed | argued) else None


def _is_on_record(connection: Connection, persona: UUID, forecast: ForecastMade) -> bool:
    """One that was settled may be made again, but only from something new."""
    rows = connection.execute(
        """
        SELECT text FROM projection.forecast
        WHERE persona = %s AND text IS NOT NULL AND (status = 'pending' OR seq > %s)
        """,
        [persona, max(forecast.source_seqs)],
    )
    return any(same_claim(text, forecast.text) for (text,) in rows)


def _lessons(connection: Connection, persona: UUID, grounds: Sequence[Ground]) -> dict[int, str]:
    """By their verdict's seq: those of the most similar forecasts, and of equals the latest."""
    rows = connection.execute(
        """
        SELECT v.seq, v.lesson, f.keywords FROM projection.forecast f, LATERAL (
            SELECT * FROM projection.forecast_finding WHERE (persona, seq) = (f.persona, f.verdict_seq) OFFSET 0
        ) v
        WHERE f.persona = %s AND v.lesson IS NOT NULL ORDER BY v.seq DESC LIMIT %s
        """,
        [persona, _LESSONS_READ],
    ).fetchall()
    topic = {word for each in grounds for word in keywords(each.text, each.speaker)}
    rows.sort(key=lambda row: -len(topic.intersection(row[2])))
    return {seq: lesson for seq, lesson, _ in rows[:_LESSONS_SHOWN]}
