import socket
from threading import Event

import httpx2
import pytest

from memory_platform import InvalidInputError
from memory_platform.access.listening import listen
from tests.support.command_line import CommandLine
from tests.support.scripted_llm import DONE, chunk
from tests.support.serving import Chat, serving, types_logged, user
from tests.support.waiting import eventually


def test_the_server_will_not_listen_beyond_loopback_without_tokens(own_platform):
    refused = CommandLine.of(own_platform).run("serve", "--host", "0.0.0.0", "--port", 0, status=1)
    assert "token create" in refused.stderr
    with pytest.raises(InvalidInputError, match="without tokens"):
        own_platform.up(port=8765, host="0.0.0.0")

    own_platform.tokens.create()
    with own_platform._database.connection() as connection, listen(connection, "0.0.0.0", 0) as listener:
        assert listener.getsockname()[0] == "0.0.0.0"


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = cli.run("serve", "--port", taken.getsockname()[1], status=1)

    assert "Choose another with --port" in refused.stderr


def test_on_being_stopped_it_finishes_its_turns_and_stops_its_workers(installations, llm):
    platform = installations(llm_url=llm.url, llm_api_key="the-model-key")
    persona, token, is_stopping = platform.create_persona("mira"), platform.tokens.create().token, Event()
    persona.set("verifier", "off")

    def reply():
        yield chunk("Good")
        is_stopping.wait(120)
        yield from (chunk("bye."), chunk(None, "stop"), DONE)

    llm.stream(reply())
    with serving(CommandLine.of(platform), "--workers", 1) as server, server.http(token) as follower:
        eventually(lambda: platform.status().workers == platform.status().engines == 1)
        stream = Chat(server.openai(token), "mira").send([user("Hello.")], stream=True)
        with follower.stream("GET", "/api/personas/mira/events/stream") as events:
            server.process.terminate()
            events.read()
        is_stopping.set()
        assert "".join(each.choices[0].delta.content or "" for each in stream) == "Goodbye."
        assert server.process.wait(120) == 0

    assert "reply.generated" in types_logged(persona)
    assert platform.status().workers == 0


def test_up_keeps_a_server_running_until_down(own_platform):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    own_platform.up(port=port)
    assert httpx2.get(f"http://127.0.0.1:{port}/healthz", timeout=120, trust_env=False).json() == {"ok": True}

    own_platform.down()
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"http://127.0.0.1:{port}/healthz", trust_env=False)
