"""The limit on model calls. Each platform that a test opens stands for another process."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import Context

import openai
import pytest

from memory_platform.models.chat import ChatMessage, ChatRequest
from memory_platform.models.seats import GaveWayError, OverloadedError, standing
from tests.support.command_line import CommandLine
from tests.support.scripted_llm import ScriptedLLM
from tests.support.serving import Chat, serving
from tests.support.waiting import eventually

REQUEST = ChatRequest((ChatMessage("user", "Hi"),))


@pytest.fixture
def process(installations, new_database, llm):
    url = new_database()
    return lambda **settings: installations(database_url=url, **{"llm_url": llm.url} | settings)


@pytest.fixture
def sit():
    """Takes a seat as another thread would, and returns what gives it up."""
    leaving = []

    def take(platform, kind="live"):
        context, stack = Context(), ExitStack()
        leaving.append(lambda: context.run(stack.close))
        context.run(stack.enter_context, standing(kind))
        context.run(stack.enter_context, platform._installation.language_model.seated())
        return leaving[-1]

    yield take
    for leave in leaving:
        leave()


def seats_taken(platform):
    with platform._database.connection() as connection:
        return connection.execute("SELECT FROM projection.seat").rowcount


def test_turns_over_the_limit_wait_and_are_served_in_order(process, sit, llm):
    first, second = process(llm_concurrency=1), process(llm_concurrency=1)
    leave, llm.default_reply = sit(first), "Yes."
    with ThreadPoolExecutor() as pool:
        for number, platform in enumerate((second, first, second), start=2):
            pool.submit(
                platform._installation.language_model.complete, ChatRequest((ChatMessage("user", str(number)),))
            )
            eventually(lambda: seats_taken(first) == number)  # noqa: B023
        assert llm.requests == []
        leave()

    assert [request["messages"][0]["content"] for request in llm.requests] == ["2", "3", "4"]
    assert seats_taken(first) == 0


def test_overload_is_a_429_with_retry_after_and_writes_nothing(process, sit, llm):
    platform = process(llm_concurrency=1, llm_queue_s=0)
    persona, leave = platform.create_persona("mira"), sit(platform)
    with pytest.raises(OverloadedError, match="LLM_CONCURRENCY"):
        persona.chat("Hello.")
    with serving(CommandLine.of(platform)) as server:
        chat = Chat(server.openai(platform.tokens.create().token), "mira")
        with pytest.raises(openai.RateLimitError) as raised:
            chat.say("Hello.")
        assert (raised.value.response.headers["Retry-After"], persona.head) == ("5", 1)

        leave()
        llm.say("Good day.")
        assert chat.answer().choices[0].message.content == "Good day."


def test_the_seat_of_a_process_that_died_lapses(process, sit):
    platform = process(llm_concurrency=1, llm_queue_s=0)
    with platform._database.connection() as connection:
        connection.execute("SELECT projection.take_seat(gen_random_uuid(), '', 1, NULL, 60)")
        with pytest.raises(OverloadedError):
            sit(platform)
        connection.execute("UPDATE projection.seat SET lapses_at = now()")

    sit(platform)
    assert seats_taken(platform) == 1


def test_a_seat_that_is_in_use_is_renewed(process, sit):
    sit(platform := process())
    with platform._database.connection() as connection:
        [(first,)] = connection.execute("SELECT lapses_at FROM projection.seat")
        eventually(lambda: connection.execute("SELECT FROM projection.seat WHERE lapses_at > %s", [first]).rowcount)


def test_background_work_takes_half_of_the_seats_and_breaks_off_when_turns_need_them(process, sit, llm):
    worker, server = process(llm_concurrency=3), process(llm_concurrency=3)

    def work():
        with standing("background"):
            worker._installation.language_model.complete(REQUEST)

    sit(worker, "background")
    llm.hang()
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        eventually(lambda: llm.hanging)
        with pytest.raises(GaveWayError):
            sit(worker, "background")
        sit(server)
        with worker._database.connection() as connection:
            assert not connection.execute("SELECT FROM projection.displaced").rowcount
        sit(server)
        assert isinstance(working.exception(), GaveWayError)
    eventually(lambda: not llm.hanging)


@pytest.mark.parametrize("owner", ["vllm", "library"])
def test_with_no_limit_set_only_a_server_that_batches_runs_background_work_beside_a_turn(process, sit, owner):
    with ScriptedLLM(owned_by=owner) as llm, ExitStack() as refused:
        sit(platform := process(llm_url=llm.url))
        if owner != "vllm":
            refused.enter_context(pytest.raises(GaveWayError))
        sit(platform, "background")


def test_a_deriver_that_gives_way_loses_no_budget_and_goes_on_later(process, sit, llm):
    platform = process()
    persona, runtime = platform.create_persona("mira"), platform._installation.runtime
    persona.set("write_summaries", False)
    persona.perceive("I live in Oslo.", speaker="Ana", live=True, at="2025-01-01")
    persona.catch_up()
    leave = sit(platform)
    with pytest.raises(GaveWayError):
        runtime.derive(persona.id, daily_calls=1)
    assert (llm.requests, platform.status().failed_derivations) == ([], 0)

    leave()
    llm.default_reply = json.dumps({"facts": [{"text": "Ana lives in Oslo.", "lines": [1]}]})
    assert runtime.derive(persona.id, daily_calls=1)
    assert [(use.purpose, use.calls) for use in platform.status().model_use] == [("facts", 1)]


def test_calls_and_tokens_are_counted_by_purpose(process, llm):
    platform = process()
    persona = platform.create_persona("mira")
    llm.say("Good", " day.")
    persona.chat("Hello.")
    llm.fail(400)
    with pytest.raises(Exception, match="scripted failure"):
        persona.chat("Hello again.")

    [use] = CommandLine.of(platform).json("status")["model_use"]
    assert use == {"purpose": "reply", "calls": 2, "unfinished": 1, "prompt_tokens": 10, "completion_tokens": 2}
