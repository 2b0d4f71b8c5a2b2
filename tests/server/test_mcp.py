"""The official client, over both transports."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.command_line import COMMAND


@asynccontextmanager
async def over_http(server, token, query="", **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(f"{server.url}/mcp{query}", http_client=http), **options) as client,
    ):
        yield client


def over_stdio(cli, *options):
    return Client(StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", *options], env=cli.environment))


def call_once(connected, tool, **arguments):
    async def call():
        async with connected as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(call())


@pytest.mark.parametrize("transport", ["stdio", "http", "http with a handshake"])
def test_the_tools_remember_recall_forecast_and_forget(platform, server, cli, persona, transport):
    token = platform.tokens.create(scope="admin", personas=[persona.name])
    options = {"mode": "legacy"} if "handshake" in transport else {}
    connected = (
        over_stdio(cli, "-p", persona.name) if transport == "stdio" else over_http(server, token.token, **options)
    )

    async def use():
        async with connected as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["wake", "remember", "recall", "open_scene", "forecast", "forget"]
            assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["forget"]

            seq = (await call("remember", text="我家的猫叫团子。", speaker="Ana"))["seq"]
            lyon = (await call("remember", text="Ana lives in Lyon.", speaker="Ana", kind="fact"))["seq"]
            await call("remember", text="Ana lives in Oslo.", speaker="Ana", kind="fact", replaces=lyon)
            assert (
                "CE-"
                in (await call("forecast", conclusion="It will snow.", probability=0.7, due="2099-01-01"))["result"]
            )
            assert "It will snow." in (await call("wake"))["result"]

            found = [each["text"] for each in (await call("recall", query="Where does Ana live?"))["memories"]]
            assert (found[0], "Ana lives in Lyon." in found) == ("Ana lives in Oslo.", False)
            [cat] = (await call("recall", query="猫"))["memories"]
            assert (await call("open_scene", number=cat["scene"]))["memories"] == [cat]

            assert "团子" in (await call("forget", seqs=[seq]))["result"]
            assert persona.recall("猫")
            await call("forget", seqs=[seq], confirm=True)

    asyncio.run(use())
    assert not persona.recall("猫")
    assert persona.log(types=["fact.added"])[0].actor == ("mcp" if transport == "stdio" else f"token:{token.id}")


@pytest.mark.parametrize(
    ("scope", "tool", "arguments"),
    [
        ("read", "remember", {"text": "Hi"}),
        ("read", "forecast", {"conclusion": "Rain.", "probability": 0.5, "due": "2099-01-01"}),
        ("write", "forget", {"seqs": [2], "confirm": True}),
    ],
    ids=["remember", "forecast", "forget"],
)
def test_a_tool_is_refused_to_too_low_a_scope(platform, server, persona, scope, tool, arguments):
    head = persona.perceive("I like tea.").seq
    result = call_once(
        over_http(server, platform.tokens.create(scope=scope).token), tool, persona=persona.name, **arguments
    )

    assert result.is_error
    assert f"has the scope {scope}" in result.content[0].text
    assert persona.head == head


def test_an_apps_token_can_forget_a_subject_for_its_own_user_after_a_preview(platform, server, persona):
    ana, bo = persona.user("ana"), persona.user("bo")
    for user, text in ((ana, "I like tea."), (ana, "My PIN is 7731."), (bo, "My PIN is 2468.")):
        user.perceive(text)
    token = platform.tokens.create(scope="write", personas=[persona.name]).token

    def forget(query, **arguments):
        return call_once(over_http(server, token, query), "forget", about="my PIN", **arguments)

    assert forget("", confirm=True).is_error
    preview = forget("?user=ana").structured_content["result"]
    assert [word in preview for word in ("7731", "2468", "tea")] == [True, False, False]
    assert ana.log(grep="7731")
    assert not forget("?user=ana", confirm=True).is_error
    assert [bool(user.log(grep=word)) for user, word in ((ana, "PIN"), (ana, "tea"), (bo, "PIN"))] == [
        False,
        True,
        True,
    ]


def test_the_tools_reach_only_the_personas_of_the_token_or_the_url(platform, server, persona):
    persona.perceive("I like tea.")
    own = [platform.create_persona(f"{persona.name}-{letter}").name for letter in "ab"]
    token = platform.tokens.create(personas=own).token

    foreign = call_once(over_http(server, token), "recall", query="tea", persona=persona.name)
    unsaid = call_once(over_http(server, token), "recall", query="tea")
    call_once(over_http(server, token, f"?persona={own[0]}"), "remember", text="Hi", persona=own[1])

    assert (foreign.is_error, "tea" in foreign.content[0].text) == (True, False)
    assert unsaid.content[0].text.endswith(f"Say which persona: {own[0]}, {own[1]}.")
    assert [platform.persona(name).head for name in own] == [2, 1]


def test_what_a_model_remembers_is_for_that_user_alone(platform, server, cli, persona):
    token = platform.tokens.create(personas=[persona.name]).token
    call_once(over_http(server, token), "remember", text="My rent is 1,450.")
    call_once(over_http(server, token), "remember", text="The rent is due on Friday.", kind="fact")
    call_once(over_stdio(cli, "-p", persona.name, "--user", "ana"), "remember", text="My rent is 900.")

    assert len(persona.recall("rent")) == 2
    assert [each.text for each in persona.user("ana").recall("rent")] == ["My rent is 900."]
