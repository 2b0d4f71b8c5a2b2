"""docs/building-an-app.md, run as it is written."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.support.command_line import CommandLine
from tests.support.debian import debian_program
from tests.support.serving import serving

PAGE = (Path(__file__).parent.parent / "docs" / "building-an-app.md").read_text(encoding="utf-8")
STEPS = re.findall(r"(?s)```(python|sh)\n(.*?)```", PAGE)
REPLY = "Oat flour works well in that recipe."


@pytest.fixture
def installation(installations, llm, monkeypatch, tmp_path):
    """The installation that the page's bare `connect()` opens."""
    llm.default_reply = REPLY
    platform = installations(llm_url=llm.url)
    for name, value in CommandLine.of(platform).environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return platform


def curl_commands(block):
    return [line for line in block.replace("\\\n", "").splitlines() if line.startswith("curl ")]


def answer_to(command, variables):
    environment = os.environ | variables | {"no_proxy": "127.0.0.1"}
    done = subprocess.run(
        f"{command} --silent --show-error --fail-with-body", shell=True, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, (command, done.stdout, done.stderr)
    return json.loads(done.stdout)


def test_the_guide_runs_from_template_to_erasure(installation):
    debian_program("curl")
    program, answers = {}, {}
    with serving(CommandLine.of(installation)) as server:
        for language, block in STEPS:
            if language == "python":
                exec(block, program)
            for command in curl_commands(block):
                variables = {"URL": server.url, "TOKEN": program["token"], "ADMIN_TOKEN": program["admin_token"]}
                if "chat" in answers:
                    variables["SEQ"] = str(answers["chat"]["seq"])
                route = re.search(r"\$URL/(?:api/personas/coach/|api/personas/|v1/chat/)([\w-]+)", command)[1]
                answers[route] = answer_to(command, variables)
        assert not server.errors()

    prompt = program["explanation"].prompt
    assert program["turn"].reply == REPLY
    assert "Odile" in prompt
    assert "allergic to milk" in prompt
    assert "walnuts" not in prompt
    assert program["imported"].added == 2
    assert "Gaston" in program["found"][0].text
    assert (program["plan"].changed, program["plan"].personas) == (2, 2)
    assert "Gaston" in zipfile.ZipFile("ana.zip").read("persona.md").decode()
    assert program["preview"].erased > 0

    assert "allergic to walnuts" in str(answers["completions"]["memory"]["memories"])
    assert answers["recall"]["memories"][0]["text"] == "My oven runs hot."
    assert answers["explain"]["message"] == "I am allergic to walnuts."
    assert "Never rush the dough." in str(answers["axioms"])
    assert "My oven runs hot." in str(answers["events"])
    assert answers["forget"]["erased"] > 0

    assert installation.personas() == []
    assert installation.verify().ok
