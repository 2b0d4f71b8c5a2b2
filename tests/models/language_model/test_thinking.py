import pytest
from pydantic import BaseModel

from memory_platform.errors import ModelError
from memory_platform.models.cancellation import Cancellation
from memory_platform.models.chat import ChatMessage, ChatRequest, Relay, Sampling
from memory_platform.models.llm_call import THINKING_TOKENS
from tests.support.scripted_llm import ScriptedLLM, chunk

ASKED = ChatRequest((ChatMessage("user", "Where does Ana live?"),), Sampling(max_tokens=20))
WORDS = ["In", " Oslo,", " now."]


class Home(BaseModel):
    city: str


def thinker(style, thought_tokens=100, answer=WORDS):
    """A model that counts its thinking against the limit."""
    thoughts = {
        "field": [chunk(reasoning_content="Hm ")] * thought_tokens,
        "tags": [chunk("<think>"), *[chunk("Hm ")] * (thought_tokens - 2), chunk("</think>")],
        "opened": [*[chunk("Hm ")] * (thought_tokens - 1), chunk("</think>")],
        "hidden": [chunk()] * thought_tokens,
    }[style]

    def model(body):
        whole = [*thoughts, *map(chunk, answer)]
        written = whole[: body.get("max_tokens")]
        usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": len(written)}}
        return [*written, chunk(None, "stop" if written == whole else "length"), usage]

    return model


@pytest.mark.parametrize(
    ("style", "thought_tokens"), [("field", 100), ("field", 19), ("tags", 100), ("opened", 100), ("hidden", 100)]
)
def test_thinking_gets_room_of_its_own_and_only_the_reply_is_shown(connect, style, thought_tokens):
    with ScriptedLLM(models=["Qwen/Qwen3.5-9B"]) as llm:
        llm.behave(thinker(style, thought_tokens))
        model, pieces = connect(llm.url), []
        assert model.complete(ASKED, pieces.append).text == "In Oslo, now."
        llm.requests.clear()
        model.complete(ASKED, pieces.append)
    assert pieces == WORDS * 2
    assert [each["max_tokens"] for each in llm.requests] == [20 + THINKING_TOKENS]


def test_json_comes_from_a_thinker_that_nothing_gave_away(llm, model):
    llm.behave(thinker("opened", answer=['{"city": "Oslo"}']))
    assert model.complete_json(ASKED, Home)[0].city == "Oslo"


def test_thinking_that_was_streamed_as_text_is_never_the_reply_nor_streamed_again(llm, model):
    llm.behave(thinker("opened"))
    with pytest.raises(ModelError, match="on thinking"):
        model.complete(ASKED, lambda _: None)
    pieces = []
    model.complete(ASKED, pieces.append)
    assert pieces == WORDS


def test_vllm_is_asked_whether_its_template_opens_the_block(connect):
    with ScriptedLLM(owned_by="vllm") as llm:
        llm.routes["/tokenize"] = lambda _: {"count": 4, "token_strs": ["Hello", "assistant", "<think>", "Ċ"]}
        llm.behave(thinker("opened"))
        pieces = []
        connect(llm.url).complete(ASKED, pieces.append)
    assert (pieces, len(llm.requests)) == (WORDS, 1)


def test_a_plain_reply_that_is_cut_off_stays_a_reply_within_its_limit(connect):
    with ScriptedLLM(models=["Qwen/Qwen3-4B-Instruct"]) as llm:
        llm.behave(thinker("field", 0, answer=["la "] * 30))
        model, pieces = connect(llm.url), []
        first, _ = model.complete(ASKED, pieces.append), model.complete(ASKED)
    assert (first.finish_reason, "".join(pieces)) == ("length", " ".join(["la"] * 20))
    assert [each["max_tokens"] for each in llm.requests] == [20, THINKING_TOKENS // 4, 20]


@pytest.mark.parametrize("style", ["field", "tags"])
def test_endless_thinking_is_an_error_that_names_the_switch(llm, model, style):
    llm.stream([chunk(reasoning="Hm") if style == "field" else chunk("<think>Hm"), chunk(None, "length")])
    llm.stream([chunk(reasoning="Hm"), chunk(None, "length")])
    with pytest.raises(ModelError, match=r"on thinking.*LLM_EXTRA_BODY"):
        model.complete(ASKED)


def test_room_that_does_not_fit_the_window_gives_way_to_no_limit(llm, model):
    thinks, too_long = thinker("field"), (400, "This model's maximum context length is 4096 tokens.")
    llm.behave(lambda body: too_long if body.get("max_tokens", 0) > 4096 else thinks(body))
    assert model.complete(ASKED).text == "In Oslo, now."


def test_a_client_gets_the_thinking_of_one_sending_only(llm, model):
    llm.behave(thinker("field"))
    extras = []
    model.complete(ChatRequest(ASKED.messages, ASKED.sampling, relay=Relay({}, extras.append, Cancellation())))
    assert len(extras) == 100


@pytest.mark.parametrize(
    ("owner", "field", "value"),
    [
        ("deepseek", "thinking", {"type": "disabled"}),
        ("vllm", "chat_template_kwargs", {"enable_thinking": False, "thinking": False}),
    ],
)
def test_one_request_can_switch_thinking_off(connect, owner, field, value):
    with ScriptedLLM(owned_by=owner) as llm:
        llm.behave(thinker("field"))
        model = connect(llm.url)
        model.complete(ASKED)
        assert model.complete(ChatRequest(ASKED.messages, may_think=False)).parameters[field] == value
        assert field not in model.complete(ASKED).parameters


def test_a_model_that_must_think_still_answers_such_a_request(connect):
    with ScriptedLLM(owned_by="google") as llm:
        llm.fail(400, "Invalid reasoning_effort: none")
        llm.behave(thinker("hidden"))
        assert connect(llm.url).complete(ChatRequest(ASKED.messages, ASKED.sampling, may_think=False)).text
