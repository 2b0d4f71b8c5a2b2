import re
import shlex
import subprocess
import sys
from pathlib import Path

import click

from memory_platform.cli import root
from tests.conftest import TINY_MODEL
from tests.support.command_line import CommandLine

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def test_the_first_steps_run_as_written(installations):
    cli = CommandLine.of(installations(llm_model=TINY_MODEL))
    [program] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    printed = subprocess.run(
        [sys.executable, "-c", program], env=cli.environment, capture_output=True, text=True, check=True
    )
    assert printed.stdout.startswith("My dog is called Biscuit.")

    lines = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)[1].splitlines()
    said = {
        words[1]: cli.run(*words[1:], stdin="y\n").stdout
        for words in (shlex.split(line, comments=True) for line in lines)
    }
    assert "allergic to milk" in said["recall"]
    assert "This is the prompt that was sent" in said["explain"]
    assert said["forget"].startswith("Erased")


def test_every_command_in_the_docs_is_one_that_the_command_line_takes():
    blocks = [block for page in PAGES for block in re.findall(r"(?s)```sh\n(.*?)```", page.read_text(encoding="utf-8"))]
    lines = re.findall(r"(?m)^(?:memory-platform|\./run) (.*?)(?: > \S+)?$", "".join(blocks))
    assert len(lines) > 100
    for line in lines:
        # Capitals stand for what the reader fills in.
        command, words = root, shlex.split(line.replace("SEQ", "1"), comments=True)
        while isinstance(command, click.Group):
            words = command.make_parser(click.Context(command)).parse_args(words)[1]
            is_a_name = command.name == "person" and words[0] not in command.commands
            command = command.commands["show" if is_a_name else words.pop(0)]
        command.make_context(line, words)


def test_every_link_in_the_docs_leads_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8"))
    ]
    for page, link in links:
        file, _, anchor = link.partition("#")
        text = (page.parent / file if file else page).read_text(encoding="utf-8", errors="replace")
        headings = [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", text)
        ]
        assert not anchor or anchor in headings, (page.name, link)
    assert {page.parent / link for page, link in links if page.name == "README.md"} >= set(PAGES[1:])
