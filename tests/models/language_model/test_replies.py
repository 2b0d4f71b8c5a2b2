import json

import pytest
from pydantic import BaseModel

from memory_platform.config import Config
from memory_platform.errors import ModelError
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling
from memory_platform.models.language_model import open_language_model
from tests.support.scripted_llm import DONE, chunk

HELLO = ChatRequest((ChatMessage("user", "Hello there"),))


class Home(BaseModel):
    city: str


def test_opening_touches_neither_the_disk_nor_the_server(llm, tmp_path):
    assert open_language_model(Config(tmp_path / "home")).is_embedded
    assert not open_language_model(Config(tmp_path / "home", llm_url=llm.url)).is_embedded
    assert not llm.received
    assert not (tmp_path / "home").exists()


def test_a_reply_streams_and_records_exactly_what_was_sent(llm, model):
    llm.say("\n你好", ", Ana", " \n")
    pieces = []
    reply = model.complete(ChatRequest(HELLO.messages, Sampling(0.1, 0.5, 20)), pieces.append)
    assert pieces == ["你好", ", Ana"]
    assert (reply.text, reply.model, reply.finish_reason) == ("你好, Ana", "scripted", "stop")
    assert (reply.prompt_tokens, reply.completion_tokens) == (10, 3)
    assert llm.requests == [reply.parameters | {"messages": [{"role": "user", "content": "Hello there"}]}]
    assert [reply.parameters[name] for name in ("temperature", "top_p", "max_tokens")] == [0.1, 0.5, 20]


@pytest.mark.parametrize(
    "events",
    [
        [chunk(reasoning="Hm."), chunk("Yes")],
        [chunk(reasoning_content="Hm."), chunk("Yes")],
        [chunk(reasoning="Hm.", reasoning_content="Hm."), chunk("Yes")],
        [chunk("<thi"), chunk("nk>Hm.</"), chunk("think>\n\nYes")],
    ],
)
def test_thinking_is_kept_out_of_the_reply(llm, model, events):
    llm.stream([*events, DONE])
    pieces = []
    reply = model.complete(HELLO, pieces.append)
    assert (pieces, reply.text, reply.reasoning) == (["Yes"], "Yes", "Hm.")


@pytest.mark.parametrize(
    "body",
    [
        {"choices": [{"message": {"content": "Yes"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 0}},
        {"choices": [{"message": {"content": [{"type": "text", "text": "Yes"}]}}], "usage": None},
        f"data: {json.dumps(chunk('Yes', 'stop'))}\r\n\r\n",
    ],
)
def test_an_unstreamed_or_mislabelled_reply_without_usage_is_read(llm, model, body):
    llm.respond(body)
    reply = model.complete(HELLO)
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("Yes", None, None)


def test_odd_characters_break_neither_the_request_nor_the_reply(llm, model):
    llm.say("a\x00b\ud800c\u2028d")
    assert model.complete(ChatRequest((ChatMessage("user", "x\udfff"),))).text == "a\ufffdb\ufffdc\u2028d"


def test_json_is_asked_for_by_schema_and_asked_for_again_when_invalid(llm, model):
    llm.say('{"town": "Oslo"}')
    llm.say('<think>{"city": "Lyon"}?</think>{"city": "Oslo"}')
    assert model.complete_json(HELLO, Home)[0] == Home(city="Oslo")
    assert llm.requests[0]["response_format"]["json_schema"]["schema"] == Home.model_json_schema()
    assert "city: Field required" in llm.requests[1]["messages"][-1]["content"]


def test_a_server_that_refuses_response_format_gets_the_schema_in_the_prompt(llm, model):
    llm.fail(400, "response_format is unavailable")
    llm.say('{"city": "Oslo"}')
    value, completion = model.complete_json(HELLO, Home)
    assert value.city == "Oslo"
    assert "response_format" not in completion.parameters
    assert json.dumps(Home.model_json_schema()) in llm.requests[1]["messages"][-1]["content"]


def test_json_that_never_fits_is_an_error(llm, model):
    llm.default_reply = "I would rather not."
    with pytest.raises(ModelError, match="no valid Home in 3 attempts"):
        model.complete_json(HELLO, Home)
    assert len(llm.requests) == 3
