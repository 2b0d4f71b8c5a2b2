"""Commands for a persona's identity."""

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_persona, persona_option


@click.group("identity", cls=Group)
def group() -> None:
    """See who a persona is."""


@group.command()
@persona_option
def show(persona: str | None) -> None:
    """List its anchors."""
    anchors = open_persona(persona).anchors()
    notes = [] if anchors else ["It has none. A character card gives it some: memory-platform import CARD"]
    lines = (f"#{each.seq:<5} {each.type:<14}{output.one_line(each.content)}" for each in anchors)
    output.show({"anchors": anchors}, lines, notes)


COMMANDS: list[click.Command] = [group]
