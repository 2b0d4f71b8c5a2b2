import json

import pytest

import memory_platform
from memory_platform import ModelError
from tests.support.waiting import eventually


def answer(*facts):
    return json.dumps({"facts": [{"fact": text, "topic": topic, "replaces": number} for text, topic, number in facts]})


def tell(persona, llm, text, *facts, **options):
    persona.perceive(text, speaker="Ana", live=True, **options)
    llm.say(answer(*facts))
    return persona.facts.extract().facts


def holding(persona, **when):
    return [fact.text for fact in persona.facts.list(**when)]


def test_a_real_model_answers_in_the_form_that_is_asked_for(persona):
    seqs = [
        persona.perceive(text, speaker="Ana").seq
        for text in ("I teach history.", "I moved to Oslo.", "I don't eat pork.")
    ]
    result = persona.facts.extract()
    assert (result.examined, result.pending) == (3, 0)
    examined = [event.body for event in persona.log(types=["fact.examined"])]
    assert [(each["seq"], each["proposed"] > 0, "SmolLM2" in each["model"]) for each in examined] == [
        (seq, True, True) for seq in seqs
    ]
    assert sum(each["kept"] for each in examined) == len(result.facts)


def test_what_the_source_does_not_support_is_dropped(scripted, llm):
    [fact] = tell(scripted, llm, "I keep bees.", ("Ana keeps bees.", "pet", 0), ("Ana sells honey.", "job", 0))
    [examined] = scripted.log(types=["fact.examined"])
    assert (fact.text, fact.source_seqs, fact.model) == ("Ana keeps bees.", [2], "scripted")
    assert (examined.actor, examined.body["proposed"], examined.body["kept"]) == ("worker:facts", 2, 1)


def test_what_the_model_calls_passing_is_no_fact(scripted, llm):
    assert tell(scripted, llm, "I am on the bus.", ("Ana is on the bus.", "passing", 0)) == []


def test_giving_something_up_ends_it_in_chinese_too(scripted, llm):
    tell(scripted, llm, "我每天抽烟。", ("Ana每天抽烟。", "habit", 0))
    tell(scripted, llm, "我喜欢喝茶。", ("Ana喜欢喝茶。", "taste", 0))
    tell(scripted, llm, "我戒烟了。", ("Ana戒烟了。", "health", 0))
    assert holding(scripted) == ["Ana喜欢喝茶。", "Ana戒烟了。"]


def test_a_move_ends_the_old_home(scripted, llm):
    tell(scripted, llm, "I live in Lyon.", ("Ana lives in Lyon.", "home", 0), at="2023-01-01")
    tell(scripted, llm, "I moved to Oslo.", ("Ana moved to Oslo.", "home", 1), at="2025-01-01")
    assert (holding(scripted), holding(scripted, as_of="2024-01-01")) == (
        ["Ana moved to Oslo."],
        ["Ana lives in Lyon."],
    )


def test_older_history_examined_later_does_not_unseat_the_present(scripted, llm):
    tell(scripted, llm, "I moved to Oslo.", ("Ana moved to Oslo.", "home", 0), at="2025-01-01")
    tell(scripted, llm, "I live in Lyon.", ("Ana lives in Lyon.", "home", 1), at="2021-01-01")
    assert (holding(scripted), holding(scripted, as_of="2024-01-01")) == (
        ["Ana moved to Oslo."],
        ["Ana lives in Lyon."],
    )


def test_an_unrelated_or_pinned_fact_stands_whatever_the_model_says(scripted, llm):
    tell(scripted, llm, "I like tea.", ("Ana likes tea.", "taste", 0))
    tell(scripted, llm, "I like chess now.", ("Ana likes chess.", "taste", 1))
    [home] = tell(scripted, llm, "I live in Lyon.", ("Ana lives in Lyon.", "home", 0))
    scripted.facts.pin(home.id)
    tell(scripted, llm, "I moved to Oslo.", ("Ana moved to Oslo.", "home", 3))
    assert len(holding(scripted)) == 4


def test_a_fact_said_twice_is_one_fact_and_two_messages(scripted, llm):
    for _ in range(2):
        tell(scripted, llm, "I keep bees.", ("Ana keeps bees.", "pet", 0))
    assert (holding(scripted), len(scripted.log(types=["message"]))) == (["Ana keeps bees."], 2)


def test_echoes_in_replies_and_an_assistants_or_friends_words_are_never_examined(scripted, llm):
    scripted.perceive("I'm a nurse.", role="assistant")
    scripted.perceive('A friend wrote "I am a nurse".')
    for _ in range(100):
        llm.say("I remember: I live in Lyon, and I am a nurse.")
        scripted.chat("Go on?")
    assert scripted.facts.extract().examined == 0


def test_imported_history_is_examined_only_when_asked_and_only_once(scripted, llm):
    scripted.perceive_many(
        [{"text": "I keep bees.", "speaker": "Ana", "at": "2021-04-01T10:00:00Z"}, {"text": "I fibbed."}]
    )
    scripted.retract(3)
    assert scripted.facts.extract().examined == 0
    llm.say(answer(("Ana keeps bees.", "pet", 0)))
    [fact] = scripted.facts.extract(history=True).facts
    assert fact.valid_from.year == 2021
    scripted.forget(fact.id)
    assert scripted.facts.extract(history=True).examined == 0


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "<think>Hm.</think>Sure! {} Anything else?", "[{}]"])
def test_json_that_drifts_is_repaired(scripted, llm, wrapping):
    scripted.perceive("I keep bees.", speaker="Ana")
    llm.say(wrapping.replace("{}", answer(("Ana keeps bees.", "pet", 0))))
    assert [fact.text for fact in scripted.facts.extract().facts] == ["Ana keeps bees."]


def test_an_answer_that_is_no_json_is_never_stored(scripted, llm):
    scripted.perceive("I keep bees.")
    for _ in range(3):
        llm.say("I would rather write a poem.")
    with pytest.raises(ModelError):
        scripted.facts.extract()
    assert scripted.head == 2


def test_no_read_waits_for_the_model_and_the_embedded_one_has_no_budget(platform, scripted, llm):
    scripted.perceive("I keep bees.")
    scripted.catch_up()
    scripted.recall("bees")
    assert llm.requests == []
    assert [each.background_calls(scripted.id) for each in (platform._installation, scripted._installation)] == [0, 200]


def test_workers_extract_in_the_background_within_the_days_budget(installations, llm):
    site = installations(llm_url=llm.url, backup_every_hours=0, audit_every_hours=0)
    mira, quiet = site.create_persona("mira"), site.create_persona("quiet")
    mira.set("background_calls", 2)
    quiet.set("extract_facts", False)
    quiet.perceive("I keep secrets.")
    for animal in ("bees", "goats", "hens"):
        mira.perceive(f"I keep {animal}.", speaker="Ana")
        llm.say(answer((f"Ana keeps {animal}.", "pet", 0)))
    site.up(workers=2)
    eventually(lambda: len(holding(mira)) == 2)
    site.down()
    mira.catch_up()
    assert not site._installation.runtime.derive(mira.id, daily_calls=2)
    assert (holding(mira), len(llm.requests)) == (["Ana keeps bees.", "Ana keeps goats."], 2)


def test_a_replay_asks_the_model_nothing(home, scripted, llm):
    tell(scripted, llm, "I keep bees.", ("Ana keeps bees.", "pet", 0))
    with memory_platform.connect(home, llm_url=llm.url) as platform:
        assert platform.replay(scripted.name, check=True).ok
        assert platform.replay(scripted.name).ok
    assert (holding(scripted), len(llm.requests)) == (["Ana keeps bees."], 1)
