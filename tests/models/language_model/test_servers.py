import socket
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_platform.errors import ModelError
from memory_platform.models.chat import ChatMessage, ChatRequest, estimate_tokens
from tests.support.scripted_llm import ScriptedLLM

HELLO = ChatRequest((ChatMessage("user", "Hello there"),))
KEY = "sk-very-secret"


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
