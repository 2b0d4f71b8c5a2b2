"""The programs in examples/, run as they are against the real server."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from agents import Agent, RunConfig, Runner, function_tool
from agents.models.openai_provider import OpenAIProvider
from anyio import run
from filelock import FileLock

from memory_platform.config import cache_folder
from memory_platform.services.programs import Program
from tests.support.scripted_llm import chunk
from tests.support.serving import texts

EXAMPLES = Path(__file__).parents[2] / "examples"
NODE = Program("nodejs-22", ("nodejs 22.*",), remedy="The tests need it.")
BOOKING = {"name": "book_table", "arguments": '{"restaurant": "Casa Lupita", "people": 2}'}


def concierge(body):
    """It knows only what its prompt holds."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return [chunk(f"Done. {last['content']}", "stop")]
    if "Which restaurant" in last["content"]:
        is_recalled = "Casa Lupita" in json.dumps(body["messages"])
        return [chunk("It was "), chunk("Casa Lupita." if is_recalled else "never said.", "stop")]
    if "tools" in body:
        return [chunk(tool_calls=[{"index": 0, "id": "call_1", "function": BOOKING}]), chunk(None, "tool_calls")]
    return [chunk("Enjoy it.", "stop")]


@pytest.fixture
def token(platform, persona, llm):
    persona.set("verifier", "relaxed")
    llm.behave(concierge)
    return platform.tokens.create().token


def javascript():
    """The locked packages are installed once, in the cache."""
    source, programs = EXAMPLES / "javascript", NODE.bin_folder()
    folder = cache_folder() / f"npm-{hashlib.sha256((source / 'package-lock.json').read_bytes()).hexdigest()[:8]}"
    with FileLock(f"{folder}.lock"):
        shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules"))
        if not (folder / "installed").exists():
            quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            subprocess.run([programs / "node", programs / "npm", "ci", *quietly], cwd=folder, check=True)
            (folder / "installed").touch()
    return [programs / "node", folder / "chat.mjs"]


@pytest.mark.parametrize(
    ("example", "first_reply"),
    [
        ("agents_sdk.py", "Done. Booked Casa Lupita for 2 at 19:30."),
        ("langchain_chat.py", "Enjoy it."),
        ("javascript", "Enjoy it."),
    ],
)
def test_a_later_chat_remembers_the_first(server, token, persona, example, first_reply):
    command = javascript() if example == "javascript" else [sys.executable, EXAMPLES / example]
    environment = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": token, "PATH": os.environ["PATH"]}
    done = subprocess.run([*command, persona.name], env=environment, capture_output=True, text=True, timeout=300)

    assert (done.stdout.splitlines(), done.stderr) == ([first_reply, "It was Casa Lupita."], "")
    assert not texts(persona)
    assert "Which restaurant did I book for our anniversary?" in texts(persona.user("ana"))


def test_the_agents_sdk_streams_a_run_that_goes_on_by_response_ids(server, token, persona):
    @function_tool
    def book_table(restaurant: str, people: int) -> str:
        return f"{restaurant} is full."

    async def chat():
        config = RunConfig(
            model_provider=OpenAIProvider(base_url=f"{server.url}/v1", api_key=token), tracing_disabled=True
        )
        agent = Agent(name="Concierge", instructions="Be brief.", model=persona.name, tools=[book_table])
        result = Runner.run_streamed(agent, "A table, please.", run_config=config, auto_previous_response_id=True)
        kinds = [event.item.type async for event in result.stream_events() if event.type == "run_item_stream_event"]
        return kinds, result.final_output

    assert run(chat) == (
        ["tool_call_item", "tool_call_output_item", "message_output_item"],
        "Done. Casa Lupita is full.",
    )
    assert texts(persona) == ["A table, please."]
