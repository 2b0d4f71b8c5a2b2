import itertools
import json
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from pydantic import BaseModel

from memory_platform.config import Config
from memory_platform.errors import ModelError
from memory_platform.models import language_model
from memory_platform.models.chat import ChatMessage, ChatRequest, PromptTooLongError, Sampling
from memory_platform.models.language_model import Patience, open_language_model
from memory_platform.models.token_estimate import estimate_tokens
from tests.support.scripted_llm import DONE, ScriptedLLM, chunk

HELLO = ChatRequest((ChatMessage("user", "Hello there"),))
KEY = "sk-very-secret"


class Home(BaseModel):
    city: str


@pytest.fixture
def llm():
    with ScriptedLLM() as server:
        yield server


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as stack:

        def opened(url, timeouts_per_call=5, **settings):
            patience = Patience(first_pause_s=0.001, timeouts_per_call=timeouts_per_call)
            return stack.enter_context(
                closing(open_language_model(Config(tmp_path, llm_url=url, **settings), patience))
            )

        yield opened


@pytest.fixture
def model(llm, connect):
    return connect(llm.url)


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


@pytest.mark.parametrize(
    "fault",
    [
        lambda llm: llm.fail(408),
        lambda llm: llm.fail(429, "too many tokens per minute"),
        lambda llm: llm.fail(503, times=2),
        lambda llm: llm.drop(),
        lambda llm: llm.say(""),
        lambda llm: llm.stream([chunk(reasoning="Hm")]),
        lambda llm: llm.stream([chunk(None), {"error": {"message": "engine died"}}]),
    ],
)
def test_a_passing_fault_is_retried(llm, model, fault):
    fault(llm)
    llm.say("Yes")
    pieces = []
    assert model.complete(HELLO, pieces.append).reasoning == ""
    assert pieces == ["Yes"]


def test_retries_end(llm, model):
    llm.fail(500, "out of memory", times=9)
    with pytest.raises(ModelError, match="500: out of memory"):
        model.complete(HELLO)
    assert len(llm.requests) == 3


def test_retry_after_is_honoured_unless_it_is_long(llm, model, monkeypatch):
    pauses = []
    monkeypatch.setattr(language_model.time, "sleep", pauses.append)
    llm.fail(429, retry_after=7)
    llm.fail(429, retry_after="Fri, 01 Jan 2100 00:00:00 GMT")
    with pytest.raises(ModelError, match="rate limit"):
        model.complete(HELLO)
    assert (pauses, len(llm.requests)) == ([7], 2)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ([], "broke off"),
        ([chunk(None, "abort"), DONE], "broke off"),
        ([{"error": {"message": "engine died", "code": 500}}, DONE], "engine died"),
        ([{"error": {"message": "top_p is unsupported", "code": 400}}], "top_p"),
    ],
)
def test_a_failure_after_text_was_shown_is_not_retried(llm, model, ending, cause):
    llm.stream([chunk("Half a"), *ending])
    llm.say("Whole")
    with pytest.raises(ModelError, match=cause):
        model.complete(HELLO, lambda _: None)
    assert len(llm.requests) == 1


def test_half_a_reply_that_nobody_saw_is_replaced(llm, model):
    llm.stream([chunk("Half a")])
    llm.say("Whole")
    assert model.complete(HELLO).text == "Whole"


def test_an_error_in_the_callers_own_callback_passes_through(llm, model):
    llm.say("Yes")
    with pytest.raises(ZeroDivisionError):
        model.complete(HELLO, lambda _: 1 / 0)


def test_silence_times_out_and_is_not_retried(llm, connect):
    llm.hang(after="Well")
    with pytest.raises(ModelError, match=r"nothing for 1 s.*LLM_TIMEOUT_S"):
        connect(llm.url, llm_timeout_s=1, timeouts_per_call=60).complete(HELLO)
    assert len(llm.requests) <= 1


def test_endless_keep_alives_end_at_the_deadline(llm, connect):
    llm.stream(itertools.repeat(": ping\n\n"))
    with pytest.raises(ModelError, match="time allowed"):
        connect(llm.url, llm_timeout_s=1, timeouts_per_call=0.2).complete(HELLO)


@pytest.mark.parametrize("event", [chunk("la" * 5000), f": {'x' * 100_000}\n\n"], ids=["text", "comments"])
def test_an_endless_reply_ends_at_the_size_limit(llm, model, event):
    llm.stream(itertools.repeat(event))
    with pytest.raises(ModelError, match="more than"):
        model.complete(HELLO)


@pytest.mark.parametrize(
    "fault",
    [
        lambda llm: llm.fail(400, "This model's maximum context length is 4096 tokens."),
        lambda llm: llm.fail(413, ""),
        lambda llm: llm.stream([{"object": "error", "message": "longer than the maximum model length", "code": 400}]),
        lambda llm: llm.say(finish_reason="length"),
    ],
)
def test_an_overlong_prompt_has_its_own_error(llm, model, fault):
    fault(llm)
    with pytest.raises(PromptTooLongError):
        model.complete_json(HELLO, Home)
    assert len(llm.requests) == 1


def test_a_reply_that_is_all_thinking_says_so(llm, model):
    llm.stream([chunk("<think>Let me see", "length"), DONE])
    with pytest.raises(ModelError, match="on thinking"):
        model.complete(HELLO)


@pytest.mark.parametrize("llm_model", [None, "scripted"])
def test_a_url_without_v1_is_pointed_out(llm, connect, llm_model):
    with pytest.raises(ModelError, match=r"404.*ends in /v1"):
        connect(llm.url.removesuffix("/v1"), llm_model=llm_model).complete(HELLO)


@pytest.mark.parametrize("url", ["localhost:8000/v1", "ftp://127.0.0.1/v1", "http://", "http://127.0.0.1:x/v1"])
def test_a_malformed_url_is_refused(connect, url):
    with pytest.raises(ModelError, match="not an http"):
        connect(url).describe()


def test_a_server_that_is_down_is_named(connect):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=f"{url} cannot be reached"):
            connect(url).complete(HELLO)


@pytest.mark.parametrize("body", ["<html>Sign in</html>", {"choices": "none"}, [1]])
def test_an_answer_from_some_other_kind_of_server_points_at_the_url(llm, model, body):
    llm.respond(body)
    with pytest.raises(ModelError, match="LLM_URL"):
        model.complete(HELLO)


@pytest.mark.parametrize("wrong_key", [KEY, f"{KEY}\nx", f"{KEY}é"])
def test_a_wrong_key_is_reported_and_never_shown(connect, wrong_key):
    with ScriptedLLM(api_key="right", default_reply="Yes") as llm:
        assert connect(llm.url, llm_api_key="right").complete(HELLO).text == "Yes"
        with pytest.raises(ModelError, match="LLM_API_KEY") as caught:
            connect(llm.url, llm_api_key=wrong_key).complete(HELLO)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_urls_password_and_query_are_sent_but_not_shown(llm, connect):
    model = connect(llm.url.replace("//", f"//ana:{KEY}@") + f"/?key={KEY}")
    assert model.describe() == f"scripted at {llm.url}"
    assert llm.received[0].path == f"/v1/models?key={KEY}"
    assert llm.received[0].headers["Authorization"].startswith("Basic ")


def test_several_served_models_need_a_choice(connect):
    with ScriptedLLM(models=["small", "large"], default_reply="Yes") as llm:
        with pytest.raises(ModelError, match=r"'small', 'large'.*LLM_MODEL"):
            connect(llm.url).complete(HELLO)
        assert connect(llm.url, llm_model="small").complete(HELLO).model == "small"
        assert connect(llm.url, llm_model="small").complete(ChatRequest(HELLO.messages, model="large")).model == "large"


def test_an_unknown_model_is_answered_with_the_served_names(llm, connect):
    llm.fail(404, "The model `typo` does not exist.")
    with pytest.raises(ModelError, match=r"no model named \"typo\".*'scripted'"):
        connect(llm.url, llm_model="typo").complete(HELLO)


def test_a_named_model_needs_no_model_list(llm, connect):
    del llm.routes["/v1/models"]
    llm.say("Yes")
    assert connect(llm.url, llm_model="hidden").complete(ChatRequest(HELLO.messages, cache_salt="a")).text == "Yes"


@pytest.mark.parametrize(("owned_by", "sent"), [("vllm", "mira"), ("openai", None)])
def test_only_vllm_gets_the_cache_salt(connect, owned_by, sent):
    with ScriptedLLM(owned_by=owned_by, default_reply="Yes") as llm:
        connect(llm.url).complete(ChatRequest(HELLO.messages, cache_salt="mira"))
    assert llm.requests[0].get("cache_salt") == sent


def test_a_field_that_the_server_does_not_support_is_left_out_from_then_on(llm, model):
    llm.fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    llm.fail(422, "stream_options: Extra inputs are not permitted")
    llm.default_reply = "Yes"
    first, second = model.complete(HELLO), model.complete(HELLO)
    assert first.parameters == second.parameters
    assert set(first.parameters) == {"model", "stream", "temperature", "top_p", "max_completion_tokens"}
    assert len(llm.requests) == 4


def test_a_value_out_of_range_is_reported_instead_of_dropped(llm, model):
    llm.fail(400, "temperature must be at most 2")
    with pytest.raises(ModelError, match="at most 2"):
        model.complete(HELLO)


def test_vllm_gives_the_window_and_counts_tokens_even_for_an_adapter(connect):
    with ScriptedLLM(owned_by="vllm", window=1234) as llm:
        llm.cards.append({"id": "adapter", "owned_by": "vllm", "parent": "scripted", "max_model_len": None})
        model = connect(llm.url, llm_model="adapter")
        assert (model.context_tokens(), model.count_tokens(HELLO.messages)) == (1234, 2)
        del llm.routes["/tokenize"]
        assert model.count_tokens(HELLO.messages) == estimate_tokens(HELLO.messages)


def test_other_servers_get_an_estimate_and_no_unknown_routes(llm, model):
    assert (model.context_tokens(), model.count_tokens(HELLO.messages)) == (None, estimate_tokens(HELLO.messages))
    assert [each.path for each in llm.received] == ["/v1/models"]


def test_threads_share_one_client_without_mixing_replies(llm, model):
    for number in range(4):
        llm.say(*[str(number)] * 50)
    with ThreadPoolExecutor(4) as pool:
        texts = sorted(pool.map(lambda _: model.complete(HELLO).text, range(4)))
    assert texts == [str(number) * 50 for number in range(4)]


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
