import pytest

from memory_platform.log import read
from memory_platform.log.append import NewEvent
from memory_platform.memory.facts.projector import FACTS
from memory_platform.projection import deriving
from memory_platform.projection.kinds import Deriver
from memory_platform.projection.runtime import Runtime
from memory_platform.schemas.fact_tables import UnexaminedRow
from memory_platform.schemas.facts import MessageExamined


@pytest.fixture
def deriver_that(database):
    """Makes a deriver that calls `meanwhile` where a real one would wait for its model."""

    def make(meanwhile=lambda subjects: None, name="first", **options):
        def derive(persona, subjects):
            with database.connection() as connection:
                events = read.by_seq(connection, persona, [subject.seq for subject in subjects])
            meanwhile(subjects)
            return {
                subject: [
                    NewEvent(
                        MessageExamined(seq=subject.seq, model=name, prompt_version=part, proposed=0, kept=0),
                        sources=[events[subject.seq].uid],
                    )
                    for part in range(2)
                ]
                for subject in subjects
            }

        return Deriver("trial", UnexaminedRow, derive, **{"uses_llm": False} | options)

    return make


def answers(persona):
    return [(event.body["seq"], event.body["model"]) for event in persona.log(types=["fact.examined"]) if event.body]


def test_catching_up_derives_in_batches_with_live_turns_first(persona, database, deriver_that):
    persona.perceive_many({"text": f"I own {number} hens."} for number in range(3))
    persona.facts.extract(history=True, calls=0)
    live = persona.perceive("I own a goat.").seq
    batches = []
    Runtime(database, [FACTS], derivers=[deriver_that(batches.append, batch_size=3)]).catch_up(persona.id)
    assert [[subject.seq for subject in batch] for batch in batches] == [[live, 2, 3], [4]]


def test_the_first_answer_wins_whole(persona, database, deriver_that):
    persona.perceive("I own a goat.")
    rival = deriver_that(name="rival")
    slow = deriver_that(lambda _: deriving.derive_batch(database, persona.id, rival, 0))
    Runtime(database, [FACTS], derivers=[slow]).catch_up(persona.id)
    assert answers(persona) == [(2, "rival")] * 2


def test_a_batch_that_is_late_for_one_subject_still_answers_the_others_whole(persona, database, deriver_that):
    persona.perceive_many([{"text": "I own a goat."}, {"text": "I own a hen."}], live=True)
    rival = deriver_that(name="rival")
    slow = deriver_that(lambda _: deriving.derive_batch(database, persona.id, rival, 0), batch_size=2)
    Runtime(database, [FACTS], derivers=[slow]).catch_up(persona.id)
    assert answers(persona) == [(2, "rival"), (2, "rival"), (3, "first"), (3, "first")]


@pytest.mark.parametrize("removal", ["forget", "retract"])
def test_an_answer_whose_source_fell_meanwhile_is_not_logged(persona, database, deriver_that, removal):
    persona.perceive_many([{"text": "I own a goat."}, {"text": "I own a hen."}], live=True)
    deriver = deriver_that(lambda _: getattr(persona, removal)(2), batch_size=2)
    Runtime(database, [FACTS], derivers=[deriver]).catch_up(persona.id)
    assert answers(persona) == [(3, "first")] * 2


def test_a_failure_waits_shows_in_status_without_its_text_and_can_be_resumed(own_platform, deriver_that, caplog):
    mira = own_platform.create_persona("mira")
    mira.perceive("I own a goat.")
    calls = []

    def fail(persona, subjects):
        calls.append(subjects)
        raise ValueError("I own a goat.")

    runtime = Runtime(own_platform._database, [FACTS], derivers=[Deriver("trial", UnexaminedRow, fail, uses_llm=False)])
    for _ in range(2):
        runtime.catch_up(mira.id)
    assert (len(calls), own_platform.status().failed_derivations) == (1, 1)
    assert "ValueError" in caplog.text
    assert "goat" not in caplog.text
    own_platform.resume_projections("mira")
    runtime.catch_up(mira.id)
    assert len(calls) == 2


def test_the_budget_starts_afresh_each_day(persona, database, connection, deriver_that):
    persona.perceive_many(({"text": f"I own {number} hens."} for number in range(3)), live=True)
    runtime = Runtime(database, [FACTS], derivers=[deriver_that(uses_llm=True)])

    def work_until_the_budget_ends():
        runtime.advance(persona.id)
        while runtime.derive(persona.id, daily_calls=2):
            runtime.advance(persona.id)
        return len(answers(persona)) // 2

    assert work_until_the_budget_ends() == 2
    connection.execute("UPDATE projection.spending SET day = day - 1 WHERE persona = %s", [persona.id])
    assert work_until_the_budget_ends() == 3
