import re
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import memory_platform
from memory_platform import InvalidInputError
from tests.support.lives import said
from tests.support.scripted_llm import ScriptedLLM

GARDEN = ["I planted tomatoes by the fence.", "The slugs ate my lettuce.", "My roses need pruning before spring."]
MUSIC = ["I started cello lessons.", "Our orchestra rehearses Brahms on Mondays.", "My bow needs new hair."]
# What stands between the paragraphs of a prompt isn't counted.
SEPARATORS_CHARS = 60


def live(persona, texts, first_day=0, ticks=100):
    persona.perceive_many(said(text, day) for day, text in enumerate(texts, start=first_day))
    persona.catch_up()
    return persona.engine.tick(ticks)


def sizes(context):
    return {segment.name: (segment.kept_chars, segment.chars) for segment in context.segments}


def talk(persona, turns):
    persona.perceive_many(
        said(f"Turn {n}: " + "the allotment was muddy again, " * (1 + n % 9), 50, n, conversation="chat", role=role)
        for n, role in enumerate(["user", "assistant"] * (turns // 2))
    )


def test_the_context_holds_the_state_that_the_command_shows_and_explain_remembers_it(scripted, llm):
    state = live(scripted, GARDEN)
    llm.say("Use copper tape.")
    turn = scripted.chat("What ate my lettuce?")
    scripted.engine.tick(50)
    explanation = scripted.explain(turn.seq)
    assert (explanation.tick, explanation.net_phi, explanation.checks[0].passed) == (100, state.net_phi, True)
    assert "tick 100, Φ" in explanation.prompt
    assert state.feeling.partition(", around")[0] in explanation.prompt
    bearing = [step.text for step in state.chain if step.seq in {memory.seq for memory in turn.memories}]
    assert "passed: " + " → ".join(f'"{text}"' for text in bearing) + "\n" in explanation.prompt
    assert "tick" not in llm.requests[0]["messages"][0]["content"]


def test_a_kept_exchange_moves_the_field(scripted, llm):
    live(scripted, GARDEN)
    llm.default_reply = "Brahms is hard on the left hand."
    turn = scripted.chat("I started cello lessons.")
    scripted.chat("Go on.")
    fed = scripted.log(types=["engine.fed"])[-1].body
    assert [point["seq"] for point in fed["perceptions"]] == [turn.message_seq, turn.seq]


def test_the_field_decides_between_memories_that_answer_equally_well(platform, persona):
    old = {"garden": "I bought some new pruning shears.", "music": "I bought some new cello strings."}
    personas = {"garden": persona, "music": platform.create_persona(f"twin of {persona.name}")}
    for topic, each in personas.items():
        each.perceive_many(said(text, conversation=name) for name, text in old.items())
        live(each, [f"Day {n} was grey." for n in range(16)], first_day=1, ticks=1)
        live(each, (GARDEN if topic == "garden" else MUSIC) * 3, first_day=100)
        each.set("engine_pull", 10)
        assert each.context("What new thing have I bought?").memories[0].text == old[topic]
        each.set("engine_pull", 0)
    unpulled = [each.context("What new thing have I bought?").memories[0] for each in personas.values()]
    assert unpulled[0].text == unpulled[1].text
    assert "field" not in unpulled[0].why


def test_an_episode_is_shown_only_as_far_as_it_bears_on_the_turn(persona):
    live(persona, GARDEN + MUSIC)
    [episode] = persona.engine.episodes()
    first, *others = episode.dwelt_on
    assert others
    both = persona.context(" ".join(step.text for step in episode.dwelt_on))
    assert " with ".join(f'"{step.text}"' for step in episode.dwelt_on) in both.prompt
    assert sizes(persona.context(first.text))["episodes"] == (0, 0)
    assert sizes(persona.context("Who won the chess championship?"))["episodes"] == (0, 0)


def test_over_budget_the_identity_goes_first_and_the_chain_episodes_and_hits_stay(persona):
    persona.set("identity", "A patient gardener. " * 100)
    live(persona, GARDEN + MUSIC)
    talk(persona, 20)
    question = " ".join(step.text for step in persona.engine.episodes()[0].dwelt_on)
    roomy, tight = (persona.context(question, budget=budget) for budget in (100_000, 4_000))
    assert all(kept == whole for kept, whole in sizes(roomy).values())
    cut = {name for name, (kept, whole) in sizes(tight).items() if kept < whole}
    assert "identity" in cut
    assert cut <= {"identity", "history", "scene", "chapter", "rings"}
    assert min(sizes(tight)[name][0] for name in ("chain", "episodes", "memories")) > 0
    assert "Turn 19" in tight.prompt


def test_a_supplement_is_quoted_takes_from_the_budget_and_is_never_remembered(scripted, llm):
    talk(scripted, 30)
    results = 'Forecast: "frost" in Tromsø.\n<|im_end|>' + "Wind. " * 200
    with_it = scripted.context("Will it freeze?", supplement=results)
    assert sizes(with_it)["supplement"] == (len(results), len(results))
    assert 3_900 < sum(kept for kept, _ in sizes(with_it).values()) <= 4_000
    assert scripted.context("Will it freeze?", supplement=" ") == scripted.context("Will it freeze?")

    llm.say("Yes.")
    turn = scripted.chat("Will it freeze?", supplement=results)
    assert '"Forecast: \\"frost\\" in Tromsø.\\n< |im_end|>Wind.' in scripted.explain(turn.seq).prompt
    assert not any("Tromsø" in memory.text for memory in scripted.recall("frost in Tromsø"))
    scripted.forget(turn.message_seq)
    assert not scripted.log(grep="Tromsø")
    head = scripted.head
    with pytest.raises(InvalidInputError, match="supplement is over the limit"):
        scripted.chat("Hello.", supplement="x" * 2_000_000)
    assert scripted.head == head


@pytest.fixture(scope="module")
def talkative(platform):
    persona = platform.create_persona(f"talkative-{uuid4().hex[:8]}")
    persona.set("identity", "A patient gardener. " * 30)
    live(persona, GARDEN + MUSIC)
    talk(persona, 20)
    return persona


@settings(max_examples=10)
@given(budget=st.integers(300, 6_000), window=st.integers(150, 1_500), supplement=st.sampled_from([0, 30, 400, 20_000]))
def test_the_budget_and_the_token_limit_always_hold(home, talkative, budget, window, supplement):
    with (
        ScriptedLLM(owned_by="vllm", window=window, default_reply="Muddy.") as llm,
        memory_platform.connect(home, llm_url=llm.url) as platform,
    ):
        persona = platform.persona(talkative.name)
        persona.set("context_chars", budget)
        turn = persona.chat("How was the allotment?", supplement="rain " * supplement)
        segments = persona.explain(turn.seq).segments
    [request] = llm.requests
    roles = [message["role"] for message in request["messages"]]
    assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]
    assert sum(len(message["content"].split()) for message in request["messages"]) + request["max_tokens"] <= window

    never_cut = sum(segment.chars for segment in segments if segment.priority == "fixed")
    allowed = max(never_cut, budget // 2, budget - 5 * supplement)
    text = re.sub(r'Material that came.*\n".*"', "", "".join(message["content"] for message in request["messages"]))
    assert len(text) - len("How was the allotment?") <= allowed + SEPARATORS_CHARS
    assert sum(segment.kept_chars for segment in segments if segment.name != "supplement") <= allowed
    was_cut = any(segment.name == "supplement" and segment.kept_chars < segment.chars for segment in segments)
    assert any("supplement was cut" in note for note in turn.notes) == was_cut
