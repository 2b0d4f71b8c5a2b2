"""The demo command."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_platform

if TYPE_CHECKING:
    from memory_platform import Memory


class _Terminal:
    """With --json the tour is told on standard error."""

    def heading(self, text: str) -> None:
        click.secho(f"\n== {text}", bold=True, err=output.wants_json())

    def say(self, text: str) -> None:
        self.stream(f"{text}\n")

    def stream(self, text: str) -> None:
        click.echo(output.harmless(text), nl=False, err=output.wants_json())

    def memory(self, memory: Memory) -> None:
        self.say(f"  {output.memory_line(memory)}")


@click.command(cls=Command)
def demo() -> None:
    """Import two sample lives and ask about them. The first run fetches the database and the models."""
    from memory_platform.demo.tour import CHINESE, ENGLISH, give_tour

    turns = give_tour(open_platform(), _Terminal())
    closing = ["", f"Go on with: memory-platform chat -p {ENGLISH}", "Stop the services with: memory-platform down"]
    output.show({"personas": [ENGLISH, CHINESE], "turns": turns}, closing)


COMMANDS: list[click.Command] = [demo]
