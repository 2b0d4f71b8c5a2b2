import json
import re

import psycopg
import pytest

import memory_platform
from memory_platform import InvalidInputError
from tests.conftest import TINY_MODEL
from tests.support.lives import rows, said, timeless
from tests.support.scripted_llm import ScriptedLLM
from tests.support.tables import tables_holding

FLAT = {"valence": 0, "arousal": 0.3}
LIFE = [
    said("My sailing boat is moored in the harbour.", 0, **FLAT),
    said("I baked sourdough bread with rye flour.", 2, conversation="kitchen", **FLAT),
]
MISHAPS = [
    said(text, 2 * day, conversation=text, valence=-0.7, arousal=0.6)
    for day, text in enumerate(
        ("I failed my exam.", "I missed my flight.", "The roof fell in.", "Our dog ran off.", "My wallet was stolen.")
    )
]


def card(direction="the sea", **fields):
    usual = {"v": 0.2, "a": 0.4, "direction": direction, "image": "a red buoy", "breadth": 0.5, "mode": "recall"}
    return json.dumps(usual | fields)


def thoughts(veto=(), **slots):
    usual = {"saw": "a greeting from far away", "curious": "why now", "recalled": "a dirigible", "will do": "greet"}
    return json.dumps({"veto": list(veto)} | (slots or usual))


def prompt(llm, place=-1):
    return "\n".join(message["content"] for message in llm.requests[place]["messages"])


@pytest.fixture
def weather():
    with ScriptedLLM(models=("base",)) as weather:
        yield weather


@pytest.fixture
def two(home, persona, llm, weather):
    """The test's persona, with a scripted weather model and a scripted voice."""
    with memory_platform.connect(home, llm_url=llm.url, weather_url=weather.url) as platform:
        yield platform.persona(persona.name)


def test_real_models_write_a_card_and_a_monologue_before_the_reply(home, persona):
    with memory_platform.connect(home, llm_model=TINY_MODEL, weather_model=TINY_MODEL) as platform:
        mira = platform.persona(persona.name)
        for key, value in {"reply_tokens": 12, "monologue_slots": "saw", "weather_temperature": 0}.items():
            mira.set(key, value)
        turn = mira.chat("I lost my keys.")
        attention = mira.explain(turn.seq).attention
        assert (attention.card_origin, attention.card_fault) == ("model", None)
        # So small a model leaves about one monologue in nine unfinished, and the turn must then say so.
        for thing in ("hat", "pen", "bag", "map"):
            if attention.monologue:
                break
            assert any("wrote no monologue" in note for note in turn.notes)
            turn = mira.chat(f"I lost my {thing}.")
            attention = mira.explain(turn.seq).attention
    assert list(attention.monologue) == ["saw"]
    assert 0 < persona.log(types=["card"])[0].body["tokens"] <= 50
    assert turn.reply


def test_with_no_weather_model_a_turn_is_one_call_and_the_preview_is_its_prompt(scripted, llm):
    scripted.perceive_many(MISHAPS)
    scripted.catch_up()
    llm.say("I'm sorry.")
    scripted.set("associations", 4)
    message = "They cancelled my contract and I feel terrible."
    head, preview = scripted.head, scripted.context(message)
    assert scripted.head == head
    explained = scripted.explain(scripted.chat(message).seq)
    assert (len(llm.requests), explained.attention.card_origin) == (1, "computed")
    assert timeless(explained.prompt) == timeless(preview.prompt)
    assert "Your mood: " in explained.prompt
    assert explained.attention.by_edges
    history = scripted.emotion.mood().history
    assert [point.cause for point in history] == ["perception", "recall"]
    assert history[0].valence == explained.attention.valence
    assert history[1].valence < history[0].valence


def test_valence_alone_changes_what_is_heard_and_how_far_association_goes(scripted, llm):
    llm.default_reply = "I see."
    message = "The boat is in the harbour. You are a useless, disgusting liar! Okay."
    scripted.perceive_many(LIFE)

    def at(valence):
        scripted.set("held_valence", valence)
        turn = scripted.chat(message, conversation=str(valence))
        attention = scripted.explain(turn.seq).attention
        return [each.kept for each in attention.fragments], attention.hops, 2 in [each.seq for each in turn.memories]

    assert at(-1) == ([False, True, False], 1, False)
    assert prompt(llm).endswith(message)
    assert at(1) == ([True, True, True], 3, True)
    scripted.set("hearing", "message")
    at(-1)
    assert prompt(llm).endswith("\n\nYou are a useless, disgusting liar!")
    at(1)
    assert prompt(llm).endswith("Okay.\nThe boat is in the harbour.\nYou are a useless, disgusting liar!")


def test_the_direction_alone_changes_what_is_recalled(platform, two, llm, weather):
    two.perceive_many(LIFE)
    two.set("monologue", False)
    llm.default_reply = "Hm."
    found = []
    for direction in ("sailing boats", "baking bread"):
        weather.say(card(direction))
        turn = two.chat("Well then.", conversation=direction)
        found.append([each.seq for each in turn.memories if each.seq <= 3])
    assert found == [[2], [3]]
    asked = weather.requests[0]
    assert (asked["temperature"], asked["top_p"], asked["max_tokens"]) == (1.1, 0.95, 50)
    assert ("prompt" in asked, asked["response_format"]["type"]) == (True, "json_schema")
    two.catch_up()
    assert rows(platform, two, "emotions", "seq, image")[-1] == (turn.message_seq, "a red buoy")


@pytest.mark.parametrize("answer", ["Sunny.", card(v=7), card(mode="dream"), card()[:30], None])
def test_a_malformed_card_or_a_failing_weather_model_never_fails_a_turn(two, llm, weather, answer):
    weather.default_reply = answer
    llm.say("not JSON")
    llm.say("Hello.")
    turn = two.chat("Hello there.")
    assert (turn.reply, two.explain(turn.seq).attention.card_origin) == ("Hello.", "computed")
    assert ["computed from the state" in turn.notes[0], "no monologue" in turn.notes[1]] == [True, True]


def test_the_voice_vetoes_and_its_monologue_is_explained_but_never_said(platform, two, llm, weather, cli):
    two.perceive_many(LIFE)
    weather.say(card("baking bread"))
    llm.say(thoughts(veto=[1, 99]))
    llm.say("Saw: you.\nIt is a greet", "ing from far away. Good ", "morning.")
    pieces = []
    turn = two.chat("Where is my boat moored?", on_text=pieces.append)
    assert turn.reply == "".join(pieces) == "Good morning."
    assert ("harbour" in prompt(llm, 0), "harbour" in prompt(llm), "dirigible" in prompt(llm)) == (True, False, True)
    explained = two.explain(turn.seq)
    assert (explained.attention.vetoed, explained.attention.monologue["recalled"]) == ([2], "a dirigible")
    assert ([each.seq for each in turn.memories], explained.checks[0].passed) == ([3], True)
    assert re.search(
        r"(?s)baking bread.*Vetoed: #2.*dirigible", cli.run("explain", str(turn.seq), "-p", two.name).stdout
    )
    assert two.recall("dirigible") == []

    with psycopg.connect(platform.grant(f"app-{two.id.hex[:8]}", [two.name]).database_url) as app:
        views = app.execute("SELECT viewname FROM pg_views WHERE schemaname = 'memory'").fetchall()
        visible = str([app.execute(f"SELECT v::text FROM memory.{view} v").fetchall() for (view,) in views])
    assert ("Good morning" in visible, "dirigible" in visible) == (True, False)
    two.forget(turn.message_seq)
    assert tables_holding(platform._database, "dirigible") == []


def test_a_reply_that_is_only_the_monologue_is_made_again_without_it(two, llm, weather):
    two.set("monologue_slots", "premise, objection")
    weather.say(card())
    llm.say(thoughts(premise="all swans are white birds", objection="one is black"))
    llm.say("All swans are white birds.")
    llm.say("Not all.")
    assert two.chat("Swans?").reply == "Not all."
    assert list(llm.requests[0]["response_format"]["json_schema"]["schema"]["properties"]) == [
        "veto",
        "premise",
        "objection",
    ]
    assert "white birds" not in prompt(llm)
    with pytest.raises(InvalidInputError, match="different names"):
        two.set("monologue_slots", "a, a")


def test_an_answer_from_memory_is_kept_although_the_monologue_had_it_too(two, llm, weather):
    two.perceive_many(LIFE)
    weather.say(card())
    llm.say(thoughts(**dict.fromkeys(("saw", "curious", "recalled", "will do"), "The boat is in the harbour.")))
    llm.say("The boat is in the harbour. Anything else?")
    assert two.chat("Where is my boat?").reply == "The boat is in the harbour. Anything else?"


def test_one_model_plays_both_parts_in_chinese_with_no_english(home, platform, llm):
    with memory_platform.connect(home, llm_url=llm.url) as scripted_platform:
        xiaoyu = scripted_platform.create_persona("小云")
        xiaoyu.set("weather_model", "voice")
        xiaoyu.set("narrative_turns", 1)
        xiaoyu.perceive("我家的猫叫团子。")
        llm.say(json.dumps({"愉悦": -0.5, "激动": 0.7, "方向": "猫", "画面": "空的猫窝", "广度": 0.1, "方式": "证伪"}))
        llm.say(json.dumps({"否决": [], "看到": "着急", "好奇": "在哪", "想起": "团子", "打算": "安慰"}))
        llm.say("别急。")
        turn = xiaoyu.chat("猫不见了，我害怕极了！")
        assert (turn.notes, xiaoyu.explain(turn.seq).attention.card.mode) == ([], "falsify")
        narrative = xiaoyu.emotion.mood().narrative
    assert not re.search("[A-Za-z]", "".join(prompt(llm, place) for place in range(3)) + narrative)


def test_the_labs_cards_ask_no_weather_model(two, llm, weather):
    llm.default_reply = "Look at the harbour."
    two.set("monologue", False)
    directions = {}
    for kind in ("empty", "noise", "summary", "computed"):
        two.set("card", kind)
        attention = two.explain(two.chat("Go on.").seq).attention
        directions[attention.card_origin] = attention.card.direction
    assert len(directions.pop("noise").split()) == 2
    assert (directions, weather.requests) == ({"empty": "", "summary": "Look at the harbour.", "computed": ""}, [])


def test_circling_strengthens_edges_is_reported_and_damped_and_enters_the_narrative(platform, scripted, llm):
    llm.default_reply = "Mm."
    scripted.perceive_many(MISHAPS)
    scripted.catch_up()
    for key, value in {"narrative_turns": 6, "associations": 1, "rumination_damping": 0, "history_turns": 0}.items():
        scripted.set(key, value)
    before = sum(weight for (weight,) in rows(platform, scripted, "associations", "weight"))

    def ask():
        turn = scripted.chat("How did my exam go?")
        assert 2 in [each.seq for each in turn.memories]
        return scripted.explain(turn.seq).attention.by_edges

    [circled] = [ask() for _ in range(6)][-1]
    mood = scripted.emotion.mood()
    assert circled in mood.ruminating
    assert re.match(r"Over my last 6 turns.*coming back to \"I failed my exam", mood.narrative)
    assert sum(weight for (weight,) in rows(platform, scripted, "associations", "weight")) > before
    scripted.set("rumination_damping", 0.8)
    assert ask() not in ([circled], [])
    assert mood.narrative in prompt(llm)
    scripted.forget(2)
    assert scripted.emotion.mood().narrative is None
    assert platform.replay(scripted.name, check=True).ok


def test_with_emotion_off_a_turn_logs_nothing_of_it(two, llm, weather):
    two.set("emotion", False)
    llm.say("Hello.")
    assert two.explain(two.chat("I am furious!").seq).attention is None
    assert (two.log(types=["emotion", "mood", "card", "monologue"]), weather.requests) == ([], [])


def test_only_good_turns_are_exported_for_training(scripted, llm, tmp_path):
    for reply in ("Good.", "Good.", "Bad."):
        llm.say(reply)
    llm.say("Cut", finish_reason="length")
    turns = [scripted.chat(text, conversation=text) for text in ("Apples?", "Trains?", "Violins?", "Glaciers?")]
    scripted.retract(turns[2].seq)
    result = scripted.emotion.export_turns(tmp_path / "turns.jsonl")
    assert (result.turns, result.left_out) == (1, {"a repeat": 1, "retracted or not kept": 1, "cut off": 1})
    assert json.loads((tmp_path / "turns.jsonl").read_text()) == {
        "prompt": llm.requests[0]["messages"],
        "completion": [{"role": "assistant", "content": "Good."}],
    }
