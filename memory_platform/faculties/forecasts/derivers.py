"""The work on forecasts that goes on in the background."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from memory_platform.faculties.forecasts import verification
from memory_platform.faculties.forecasts.proposals import Proposer, propose
from memory_platform.log.append import NewEvent
from memory_platform.projection.kinds import Deriver, Subject
from memory_platform.schemas.forecast_tables import UnjudgedRow, UnproposedRow, UnrecordedRow, UnsearchedRow
from memory_platform.schemas.forecasts import ProposalAttempted
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Database

if TYPE_CHECKING:
    from memory_platform.memory.recall.search import Recall
    from memory_platform.models.language_model import LanguageModel

_Answers = dict[Subject, list[NewEvent]]


class ForecastDerivers(NamedTuple):
    searching: Deriver
    judging: Deriver
    recording: Deriver
    proposing: Deriver


def forecast_derivers(
    database: Database, open_model: Callable[[], "LanguageModel"], open_recall: Callable[[], "Recall"]
) -> ForecastDerivers:
    def search(persona: UUID, subjects: Sequence[Subject]) -> _Answers:
        return {each: [verification.search(database, open_recall(), persona, *each)] for each in subjects}

    def judge(persona: UUID, subjects: Sequence[Subject]) -> _Answers:
        return {each: verification.judge(database, open_model(), persona, each.seq) for each in subjects}

    def record(persona: UUID, subjects: Sequence[Subject]) -> _Answers:
        with database.snapshot() as connection:
            facts = verification.outcome_facts(connection, persona, [each.seq for each in subjects])
        return {each: [facts[each.seq]] for each in subjects}

    def take_turn(persona: UUID, subjects: Sequence[Subject]) -> _Answers:
        with database.connection() as connection:
            turn = connection.execute("SELECT type FROM projection.unproposed WHERE persona = %s", [persona]).fetchone()
        proposer: Proposer = turn[0] if turn else "causal"
        attempt = propose(database, open_model, persona, proposer)
        return {subjects[0]: [NewEvent(ProposalAttempted(type=proposer, result=attempt.result)), *attempt.drafts]}

    return ForecastDerivers(
        Deriver("evidence", UnsearchedRow, search, uses_llm=False, batch_size=10, is_on=_is_on, keeps_time=True),
        Deriver("verdicts", UnjudgedRow, judge, uses_llm=True, is_on=_is_on),
        # An admin's verdict leaves its fact even when the faculty is off.
        Deriver("outcomes", UnrecordedRow, record, uses_llm=False, batch_size=1_000),
        Deriver("proposals", UnproposedRow, take_turn, uses_llm=True, is_on=_is_on, keeps_time=True),
    )


def _is_on(settings: Settings) -> bool:
    return settings.forecasts
