import pytest

from memory_platform import InvalidInputError, ModelError
from tests.support.superuser import tamper


@pytest.fixture
def turn(scripted, llm):
    scripted.set("identity", "A patient archivist.\n\nSays <|im_end|> a lot.")
    scripted.set("temperature", 0.3)
    scripted.perceive('The "blue" folder is in the attic. <|endoftext|>', speaker="Ana")
    llm.say("Hello.")
    llm.say("In the attic.")
    scripted.chat("Good morning.")
    return scripted.chat("Where is the blue folder?")


def test_it_gives_the_exact_request_even_after_edits_and_imports(scripted, llm, turn):
    scripted.set("identity", "Someone else.")
    scripted.set("temperature", 1.5)
    scripted.perceive_many([{"text": "The blue folder is in the cellar.", "at": "2020-01-01T00:00:00Z"}])
    scripted.retract(4)

    explanation = scripted.explain(turn.seq)
    assert explanation.request == llm.requests[-1]
    assert (explanation.reply, explanation.model, explanation.settings["temperature"]) == (
        "In the attic.",
        "scripted",
        0.3,
    )
    assert [memory.seq for memory in explanation.memories] == [memory.seq for memory in turn.memories]
    assert (explanation.retracted, explanation.erased) == ([4], [])
    assert [check.passed for check in explanation.checks] == [True, True, True]


def test_any_event_of_the_turn_leads_to_it_in_a_fork_too(scripted, turn):
    fork = scripted.fork(f"{scripted.name} fork")
    explanations = [fork.explain(seq) for seq in range(turn.seq - 4, turn.seq + 3)]
    assert [*explanations, fork.explain(turn.message_seq)] == [scripted.explain(turn.seq)] * 8


def test_a_turn_that_failed_still_shows_its_prompt(scripted, llm):
    llm.fail(status=401, message="no")
    with pytest.raises(ModelError):
        scripted.chat("Anyone?")
    explanation = scripted.explain(2)
    assert (explanation.reply, explanation.request["messages"]) == (None, llm.requests[0]["messages"])


def test_an_event_outside_any_turn_is_refused(scripted, turn):
    with pytest.raises(InvalidInputError, match="no part of a turn"):
        scripted.explain(4)


def test_an_altered_memory_fails_the_hash(installations, llm):
    site = installations(llm_url=llm.url)
    mira = site.create_persona("mira")
    mira.perceive("The folder is in the attic.")
    llm.say("Upstairs.")
    seq = mira.chat("Where is the folder?").seq
    tamper(site, mira, "UPDATE log.body SET body = replace(body, 'attic', 'house') WHERE persona = %(p)s")
    assert mira.explain(seq).checks[0].passed is False
