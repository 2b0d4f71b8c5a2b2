from functools import partial
from uuid import uuid4

import pytest

import memory_platform
from memory_platform.log.append import NewEvent, append_one
from memory_platform.log.stream_state import StreamState, read_state
from memory_platform.memory.axioms import AXIOMS, approved_seqs
from memory_platform.projection import checkpoints, folding, view
from memory_platform.projection.reuse import ReusedAnswers
from memory_platform.projection.view import LastingRead, view_at_head
from memory_platform.schemas.axioms import AxiomApproved
from tests.support.lives import said, two_rings


class Axioms:
    """Asks for a persona's axioms as a turn does, and counts how often they are really read."""

    def __init__(self, persona):
        self.persona, self.reads = persona, 0

    def ask(self, position=None):
        runtime = self.persona._installation.runtime
        with runtime.database.connection() as connection:
            seen = view_at_head(runtime, connection, self.persona.id)
            seen = seen.moved_to(connection, position) if position else seen
        return seen.reuse(LastingRead("trial", [AXIOMS], AXIOMS.types), partial(self._read, seen.position))

    def approve(self, text):
        return self.persona.axioms.approve(self.persona.axioms.propose(text).id).id

    def _read(self, known_at, connection):
        self.reads += 1
        return approved_seqs(connection, self.persona.id, known_at)


@pytest.fixture
def axioms(persona):
    return Axioms(persona)


def test_a_streams_state_has_the_last_event_of_each_type_and_none_of_another_persona(platform, persona, connection):
    two_rings(persona)
    others = [platform.create_persona(f"{persona.name}-{number}") for number in range(3)]
    persona.set("temperature", 0.2)
    persona.set("temperature", 0.3)
    events = persona.log()
    state = read_state(connection, persona.id)
    assert state.latest_seqs == {event.type: event.seq for event in events if event.type != "message.perceived"}
    assert (state.head, state.recorded_at) == (events[-1].seq, events[-1].recorded_at)
    assert checkpoints.read_with_state(connection, persona.id) == (
        state,
        checkpoints.read_with_head(connection, persona.id)[1],
    )
    for other in others:
        assert read_state(connection, other.id).latest_seqs == {event.type: event.seq for event in other.log()}
    assert read_state(connection, uuid4()) == StreamState()


def test_an_answer_is_reused_until_an_event_that_bears_on_it(axioms, persona):
    first = axioms.approve("Say when you are unsure.")
    assert axioms.ask() == [first]
    persona.perceive("The ferry was late.")
    assert (axioms.ask(), axioms.reads) == ([first], 1)
    second = axioms.approve("Keep your promises.")
    assert (axioms.ask(), axioms.reads) == ([first, second], 2)


def test_an_erasure_and_a_rebuild_each_end_an_answer(axioms, persona, connection):
    axioms.approve("Say when you are unsure.")
    axioms.ask()
    persona.forget(persona.perceive("The ferry was late.").seq)
    axioms.ask()
    with connection.transaction():
        folding.rebuild(connection, persona.id, AXIOMS)
    axioms.ask()
    assert axioms.reads == 3


def test_an_answer_for_an_earlier_position_is_not_given_for_a_later_one(axioms, persona):
    before = persona.head
    approved = axioms.approve("Say when you are unsure.")
    assert [axioms.ask(before), axioms.ask(), axioms.ask(before)] == [[], [approved], []]


def test_an_answer_from_a_projection_that_lags_is_not_reused(axioms, persona, connection, monkeypatch):
    monkeypatch.setattr(view, "READ_WAIT_S", 0.1)
    proposed = persona.axioms.propose("Say when you are unsure.").id
    append_one(connection, persona.id, NewEvent(AxiomApproved(seq=proposed)))
    with connection.transaction():
        checkpoints.lock(connection, persona.id, AXIOMS)
        assert axioms.ask() == []
    assert axioms.ask() == [proposed]


def test_a_process_that_took_earlier_turns_builds_the_context_that_a_new_one_would(home, scripted, llm):
    def check():
        message = "How is the bakery?"
        with memory_platform.connect(home) as fresh:
            expected = fresh.persona(scripted.name).context(message).prompt
        prompt = scripted.context(message).prompt
        assert prompt == expected
        return prompt

    scripted.set("narrative_turns", 1)
    assert "Zanzibar" not in check()
    two_rings(scripted)
    scripted.catch_up()
    assert "Zanzibar" in check()
    scripted.set("identity", "A lighthouse keeper.")
    assert "lighthouse" in check()
    for text in ("I am so glad that the oven works!", "The flour ran out, and I am miserable."):
        llm.say("Tell me more.")
        scripted.chat(text)
        scripted.catch_up()
        check()
    scripted.perceive_many([said("I sold the cello to buy a kiln.", 400)])
    scripted.catch_up()
    assert "kiln" in check()
    scripted.forget(*(event.seq for event in scripted.log(types=["message"], grep="Zanzibar")))
    scripted.catch_up()
    assert "Zanzibar" not in check()


def test_the_answers_asked_for_longest_ago_make_room():
    answers = ReusedAnswers(most=2)
    for question in ("a", "b", "a", "c"):
        answers.get(question, 0, lambda: "kept")
    assert [answers.get(question, 0, lambda: "read") for question in "acb"] == ["kept", "kept", "read"]
