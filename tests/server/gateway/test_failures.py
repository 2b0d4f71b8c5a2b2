import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx2
import openai
import pytest

from tests.support.command_line import CommandLine
from tests.support.scripted_llm import DONE, ScriptedLLM, chunk
from tests.support.serving import Chat, assistant, serving, stored, system, texts, types_logged, user
from tests.support.waiting import eventually


def assert_nothing_is_left_open(admin, llm, connection):
    eventually(lambda: 'memory_platform_open{kind="turn"} 0.0' in admin.get("/metrics").text)
    eventually(lambda: not llm.hanging)
    query = "SELECT FROM pg_stat_activity WHERE state LIKE 'idle in transaction%' AND datname = current_database()"
    assert not connection.execute(query).rowcount


def assert_consistent(platform, persona):
    persona.catch_up()
    assert platform.verify(persona.name).ok
    assert platform.replay(persona.name, check=True).ok


def test_a_client_that_hangs_up_in_mid_stream_frees_the_model_and_can_go_on(
    chat, llm, persona, admin, connection, platform
):
    llm.hang(after="Once upon a")
    with chat.send([user("Tell me a story.")], stream=True) as stream:
        assert next(stream).choices[0].delta.content == "Once upon a"
        eventually(lambda: llm.hanging)

    assert_nothing_is_left_open(admin, llm, connection)
    assert "reply.generated" not in types_logged(persona)
    llm.say("Yes.")
    chat.send([user("Tell me a story."), assistant("Once upon a"), user("Too slow.")])
    assert texts(persona) == ["Tell me a story.", "Once upon a", "Too slow."]
    assert_consistent(platform, persona)


@pytest.mark.parametrize("streams", [True, False])
def test_a_client_that_gives_up_on_a_silent_model_frees_it(
    server, admin_token, llm, persona, admin, connection, streams
):
    llm.hang()
    body = json.dumps({"model": persona.name, "messages": [user("Hello?")], "stream": streams}).encode()
    head = f"Host: localhost\r\nAuthorization: Bearer {admin_token}\r\nContent-Type: application/json\r\n"
    with server.connect() as raw:
        raw.sendall(f"POST /v1/chat/completions HTTP/1.1\r\n{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        eventually(lambda: llm.hanging)

    assert_nothing_is_left_open(admin, llm, connection)
    assert len(llm.requests) == 1
    assert texts(persona) == ["Hello?"]


@pytest.mark.parametrize(
    ("ending", "said"),
    [([], "broke off"), ([{"error": {"message": "CUDA out of memory", "code": 500}}], "CUDA out of memory")],
    ids=["cut", "error"],
)
def test_a_model_that_fails_in_mid_stream_is_reported_and_leaves_no_reply(
    chat, llm, persona, admin, connection, platform, ending, said
):
    llm.stream([chunk("Once upon"), *ending])
    stream = chat.send([user("Tell me a story.")], stream=True)
    assert next(stream).choices[0].delta.content == "Once upon"
    with pytest.raises(openai.APIError, match=said):
        list(stream)

    assert_nothing_is_left_open(admin, llm, connection)
    assert (len(llm.requests), texts(persona)) == (1, ["Tell me a story."])
    assert "reply.generated" not in types_logged(persona)
    assert_consistent(platform, persona)


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("status", [400, 429, 503])
def test_the_models_own_error_is_relayed_as_it_is(chat, llm, status, streams):
    error = {"message": "No, with the-model-key", "type": "their_type", "param": "seed", "code": "theirs"}
    llm.respond({"error": error}, status=status, headers={"Retry-After": "7"})
    with pytest.raises(openai.APIStatusError) as raised:
        chat.send([user("Hello.")], stream=streams)

    assert (raised.value.status_code, raised.value.response.headers["Retry-After"]) == (status, "7")
    assert raised.value.body == error | {"message": "No, with [hidden]"}
    assert len(llm.requests) == 1


def test_a_refusal_of_our_own_key_is_not_taken_for_the_clients(chat, llm):
    llm.fail(401, "Bad key")
    with pytest.raises(openai.InternalServerError, match="MEMORY_PLATFORM_LLM_API_KEY") as raised:
        chat.send([user("Hello.")])

    assert raised.value.status_code == 502


def test_a_history_that_the_server_refuses_as_too_long_is_cut_until_it_fits(chat, llm, persona):
    chat.messages = [system("Be kind."), *(each(f"Line {n}.") for n in range(30) for each in (user, assistant))]
    llm.fail(400, "This model's maximum context length is 100 tokens", times=2)
    llm.say("Yes.")
    seq = chat.say("Go on.").memory["seq"]

    lengths = [len(request["messages"]) for request in llm.requests]
    assert lengths[0] == 62 > lengths[1] > lengths[2] > 2
    assert all(request["messages"][1]["role"] == "user" for request in llm.requests)
    assert persona.explain(seq).request == llm.requests[2]
    assert len(stored(persona)) == 61


def test_many_streams_are_held_at_once(client, llm, platform, persona, admin, connection):
    count = 100
    all_open = Barrier(count, timeout=300)
    persona.set("verifier", "relaxed")

    def reply():
        yield chunk("Here")
        all_open.wait()
        yield from (chunk(" I am."), chunk(None, "stop"), DONE)

    def converse(number):
        chunks = Chat(client, persona.name).send([user(f"I am caller {number}.")], stream=True)
        return "".join(each.choices[0].delta.content or "" for each in chunks)

    for _ in range(count):
        llm.stream(reply())
    with ThreadPoolExecutor(count) as pool:
        assert set(pool.map(converse, range(count))) == {"Here I am."}

    assert_nothing_is_left_open(admin, llm, connection)
    assert sorted(texts(persona)) == sorted(f"I am caller {number}." for number in range(count))
    assert types_logged(persona).count("reply.generated") == count
    assert_consistent(platform, persona)


@pytest.fixture(scope="module")
def small_window():
    with ScriptedLLM(owned_by="vllm", window=400, default_reply="Yes.") as llm:
        yield llm


def test_with_a_small_window_and_then_no_database_the_chat_goes_on(installations, small_window, database):
    platform = installations(llm_url=small_window.url)
    persona, token = platform.create_persona("mira"), platform.tokens.create().token
    persona.set("verifier", "off")
    name = platform._database.url.rpartition("/")[2]
    with serving(CommandLine.of(platform)) as server, database.connection() as other:
        history = [each(f"This is line {n} of a long talk.") for n in range(90) for each in (user, assistant)]
        chat = Chat(server.openai(token), "mira", messages=history, max_tokens=5_000)
        chat.say("I like tea.")
        [sent] = small_window.requests
        assert sum(len(each["content"].split()) for each in sent["messages"]) + sent["max_tokens"] == 400
        assert sent["messages"][-3:-1] == history[-2:]

        other.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        other.execute("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = %s", [name])
        assert [chat.say(text).memory["mode"] for text in ("I like chess.", "I like rain.")] == ["down", "down"]
        assert small_window.requests[-1]["messages"] == chat.messages[:-1]
        with pytest.raises(openai.InternalServerError, match="out of reach"):
            chat.send([user("Hi")], extra_headers={"X-Memory": "required"})
        with pytest.raises(openai.InternalServerError):
            Chat(server.openai("mp_never_seen"), "mira").say("Hi")
        assert httpx2.get(f"{server.url}/healthz", trust_env=False).status_code == 503

        other.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        eventually(lambda: chat.send([user("Hi")], extra_headers={"X-Memory": "read"}).memory["mode"] == "read")
        chat.say("I like snow.")

    assert texts(persona) == [each["content"] for each in chat.messages[:-1]]
