import itertools
import threading
import time

import pytest
from pydantic import BaseModel

from memory_platform.errors import ModelError
from memory_platform.models import language_model
from memory_platform.models.chat import ChatMessage, ChatRequest, PromptTooLongError
from memory_platform.models.llm_failures import TransientError
from tests.support.scripted_llm import DONE, chunk

HELLO = ChatRequest((ChatMessage("user", "Hello there"),))


class Home(BaseModel):
    city: str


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


@pytest.fixture
def pauses(monkeypatch):
    """The test's own pauses, noted and not waited out. Other threads sleep as usual."""
    noted, own, sleep = [], threading.get_ident(), time.sleep
    monkeypatch.setattr(
        time, "sleep", lambda seconds: (noted.append if threading.get_ident() == own else sleep)(seconds)
    )
    return noted


def test_the_pause_doubles_and_none_outlasts_the_call(pauses):
    def fail():
        raise TransientError("Busy.")

    policy = language_model.RetryPolicy(attempts=9, first_pause_s=100, longest_pause_s=10_000)
    with pytest.raises(TransientError, match="Busy"):
        policy.retrying(time.monotonic() + 799, lambda _: True)(fail)
    assert [pause // 100 for pause in pauses] == [1, 2, 4]


def test_retry_after_is_honoured_unless_it_is_long(llm, model, pauses):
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
