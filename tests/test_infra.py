"""What the deployment files say must be what the product understands."""

import os
import re
import shlex
import subprocess
from dataclasses import fields
from pathlib import Path

import click
import pytest
import yaml

from memory_platform.cli import root
from memory_platform.config import Config
from tests.support.scripted_llm import ScriptedLLM
from tests.support.waiting import eventually

INFRA = Path(__file__).parent.parent / "infra"
FILES = {path.name: path.read_text() for path in sorted(INFRA.rglob("*")) if path.is_file() and path.name != ".env"}


def test_every_variable_is_a_setting():
    named = set(re.findall(r"MEMORY_PLATFORM_(\w+)", "".join(FILES.values())))

    assert len(named) > 10
    assert named <= {each.name.upper() for each in fields(Config)}


def commands():
    services = yaml.safe_load(FILES["compose.yaml"])["services"].values()
    yield from (service["command"] for service in services if service["image"] == "memory-platform")
    yield yaml.safe_load(re.search(r"(?m)^CMD (.*)", FILES["Dockerfile"])[1])
    yield from map(shlex.split, re.findall(r"(?m)^ExecStart=\S+ ([^$\n]*)", "".join(FILES.values())))


@pytest.mark.parametrize("command", list(commands()), ids=" ".join)
def test_every_command_parses(command):
    context = root.commands[command[0]].make_context(command[0], command[1:], parent=click.Context(root))

    assert context.args == []


def test_the_image_gets_every_folder_that_is_packaged():
    packaged = re.findall(r'(?m)^"memory_platform[.\w]*" = "(\w+)"', (INFRA.parent / "pyproject.toml").read_text())

    assert len(packaged) == 5
    assert {f"!{folder}" for folder in packaged} <= set(FILES["Dockerfile.dockerignore"].split())


def test_the_second_vllm_waits_for_the_first_without_help_from_compose(tmp_path):
    (tmp_path / "vllm").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "vllm").chmod(0o755)
    entrypoint = yaml.safe_load(FILES["compose.yaml"])["services"]["weather"]["entrypoint"]
    with ScriptedLLM() as voice:
        address = voice.url.removesuffix("/v1")
        command = [each.replace("$$", "$").replace("http://voice:8000", address) for each in entrypoint]
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        with subprocess.Popen([*command, "a-model"], env=environment, stdout=subprocess.PIPE, text=True) as weather:
            try:
                eventually(lambda: len(voice.received) >= 2)
                assert weather.poll() is None
            finally:
                voice.routes["/health"] = lambda _: {}
            assert weather.stdout.read() == "serve a-model\n"
