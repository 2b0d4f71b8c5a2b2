"""The fields of a request and of its answer, as servers differ over them."""

import json
from contextlib import closing

import pytest
from pydantic import BaseModel, Field

import memory_platform
from memory_platform.config import Config, load_config
from memory_platform.errors import InvalidInputError, ModelError
from memory_platform.models.cancellation import Cancellation
from memory_platform.models.chat import ChatMessage, ChatRequest, PromptTooLongError, Relay, Sampling
from memory_platform.models.language_model import open_weather_model
from tests.support.scripted_llm import DONE, ScriptedLLM, chunk

HELLO = ChatRequest((ChatMessage("user", "Hello there"),), Sampling(max_tokens=50))
YES = [chunk("Yes", "stop")]


class Quote(BaseModel):
    words: str = Field(max_length=20)


def relayed(**fields):
    return ChatRequest(HELLO.messages, relay=Relay(fields, lambda _: None, Cancellation()))


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("temperature", "`temperature` is deprecated for this model."),
        ("temperature", "invalid temperature: only 1 is allowed for this model"),
        ("top_p", "temperature and top_p cannot both be specified for this model"),
        ("presence_penalty", "Argument not supported on this model: presencePenalty"),
        ("user", "Extra inputs are not permitted: ['body', 'user']"),
    ],
)
def test_a_refusal_that_names_an_optional_field_drops_it_for_good(llm, model, field, complaint):
    llm.behave(lambda body: (400, complaint) if field in body else YES)
    for _ in range(2):
        assert model.complete(relayed(presence_penalty=0.1, user="ana")).text == "Yes"
    assert len(llm.requests) == 3
    assert set(llm.requests[0]) - set(llm.requests[2]) == {field}


def test_one_odd_value_does_not_take_a_field_from_later_requests(llm, model):
    llm.behave(lambda body: (400, "temperature must be at most 2") if body.get("temperature", 0) > 2 else YES)
    assert "temperature" not in model.complete(ChatRequest(HELLO.messages, Sampling(5))).parameters
    assert model.complete(HELLO).parameters["temperature"] == 0.75


def test_a_field_stays_if_leaving_it_out_did_not_help(llm, model):
    llm.fail(400, "Bad request: {'top_p': 0.9}")
    llm.fail(400, "Your account is closed")
    with pytest.raises(ModelError, match=r"account is closed.*Before that.*top_p"):
        model.complete(HELLO)
    llm.say("Yes")
    assert "top_p" in model.complete(HELLO).parameters


def test_the_extra_body_goes_with_every_kind_of_call_and_has_the_last_word(llm, connect):
    model = connect(llm.url, llm_extra_body='{"enable_thinking": false, "temperature": 1, "top_p": null}')
    llm.default_reply = '{"words": "Hi"}'
    model.complete(relayed(enable_thinking=True))
    model.complete_json(HELLO, Quote)
    model.complete_guided(ChatRequest(HELLO.messages, as_text=True), Quote)
    sent = [(each["enable_thinking"], each["temperature"], "top_p" in each) for each in llm.requests]
    assert sent == [(False, 1, False)] * 3


def test_a_refused_extra_body_is_an_error_except_on_the_weathers_server(llm, connect, tmp_path):
    llm.behave(lambda body: (400, "Unknown parameter: top_z") if "top_z" in body else YES)
    with pytest.raises(ModelError, match="LLM_EXTRA_BODY"):
        connect(llm.url, llm_extra_body='{"top_z": 1}').complete(HELLO)
    with closing(open_weather_model(Config(tmp_path, weather_url=llm.url, llm_extra_body='{"top_z": 1}'))) as weather:
        assert weather.complete(HELLO).text == "Yes"


def test_the_extra_body_may_be_a_toml_table(tmp_path):
    (tmp_path / "config.toml").write_text("[llm_extra_body.thinking]\ntype = 'disabled'\n")
    assert json.loads(load_config(home=tmp_path).llm_extra_body) == {"thinking": {"type": "disabled"}}


@pytest.mark.parametrize("value", ["{thinking: off}", "[1]", '{"top_p": NaN}', '{"messages": []}'])
def test_a_faulty_extra_body_is_refused_at_the_start(tmp_path, monkeypatch, value):
    monkeypatch.setenv("MEMORY_PLATFORM_LLM_EXTRA_BODY", value)
    with pytest.raises(InvalidInputError, match="MEMORY_PLATFORM_LLM_EXTRA_BODY"):
        load_config(home=tmp_path)


@pytest.mark.parametrize("index", [{}, {"index": 0}, {"index": None}])
def test_tool_calls_are_numbered_and_end_as_tool_calls(llm, model, index):
    def piece(**fields):
        return chunk(tool_calls=[index | fields])

    first = [piece(id="a", function={"name": "clock", "arguments": '{"city":'}), piece(function={"arguments": "1}"})]
    llm.stream([*first, piece(id="b", function={"name": "clock", "arguments": "{}"}), chunk(None, "stop"), DONE])
    completion = model.complete(relayed())
    calls = [(each["index"], each["id"], each["function"]["arguments"]) for each in completion.extras.calls]
    assert (completion.finish_reason, calls) == ("tool_calls", [(0, "a", '{"city":1}'), (1, "b", "{}")])


@pytest.mark.parametrize("reason", ["content_filter", "sensitive", "SAFETY"])
def test_a_reply_that_a_filter_stopped_is_noted_as_cut_off(home, persona, llm, reason):
    llm.say("The first step is", finish_reason=reason)
    with memory_platform.connect(home, llm_url=llm.url) as platform:
        mira = platform.persona(persona.name)
        turn = mira.chat("How is it done?")
        assert any("cut off by the content filter" in note for note in turn.notes)
        assert [check.passed for check in mira.explain(turn.seq).checks if check.name == "complete"] == [False]


def test_vllm_gets_room_for_white_space_and_no_bound_on_a_string(connect):
    with ScriptedLLM(owned_by="vllm") as llm:
        llm.say(json.dumps({"words": "far too many words to be taken"}))
        llm.say(json.dumps({"words": 'a "quote"'}))
        assert connect(llm.url).complete_json(HELLO, Quote)[0].words == 'a "quote"'
    assert "maxLength" not in json.dumps(llm.requests[0])
    assert llm.requests[0]["max_tokens"] == 100


def test_json_that_was_cut_off_gets_more_tokens(llm, model):
    llm.behave(lambda body: [chunk('{"words": "Hi"}', "stop") if body["max_tokens"] > 50 else chunk("{\n  ", "length")])
    assert model.complete_guided(HELLO, Quote).text == '{"words": "Hi"}'
    assert model.complete_json(HELLO, Quote)[0].words == "Hi"


def test_ollama_is_asked_for_its_window_and_a_prompt_that_it_cut_is_an_error(connect):
    with ScriptedLLM(models=["gemma3:latest"], owned_by="library") as llm:
        loaded = []
        llm.routes["/api/ps"] = lambda _: {"models": loaded}
        llm.routes["/api/generate"] = lambda _: loaded.append({"name": "gemma3:latest", "context_length": 4096}) or {}
        model = connect(llm.url, llm_model="gemma3")
        assert model.context_tokens() == 4096
        llm.stream([*YES, {"choices": [], "usage": {"prompt_tokens": 4096}}, DONE])
        with pytest.raises(PromptTooLongError, match="OLLAMA_CONTEXT_LENGTH"):
            model.complete(HELLO)
