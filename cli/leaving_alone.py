"""Commands for the matters that a persona leaves alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_persona, persona_option

if TYPE_CHECKING:
    from memory_platform.schemas.leaving_alone import Matter


@click.group("alone", cls=Group)
def group() -> None:
    """List, add, review or undo the matters that are left alone: kept out of every prompt, but not erased."""


@group.command("list")
@persona_option
def list_matters(persona: str | None) -> None:
    """List the matters, with the lines and facts that each hides."""
    matters = open_persona(persona).left_alone.list()
    lines = (line for matter in matters for line in _lines(matter))
    output.show({"matters": matters}, lines, [] if matters else ["Nothing is left alone."])


@group.command()
@click.argument("seqs", nargs=-1, type=click.IntRange(min=1), metavar="[SEQ]...")
@click.option("--about", metavar="TEXT", help="Whatever tells of this subject, by words or meaning.")
@persona_option
def add(seqs: tuple[int, ...], about: str | None, persona: str | None) -> None:
    """Leave messages or facts alone, as if the user had asked for it."""
    matter = open_persona(persona).left_alone.add(*seqs, about=about)
    output.show(matter, _lines(matter), [f"Undo it with: memory-platform alone undo {matter.id}"])


@group.command()
@click.argument("id", type=click.IntRange(min=1))
@persona_option
def undo(id: int, persona: str | None) -> None:
    """Let a matter be recalled again."""
    matter = open_persona(persona).left_alone.undo(id)
    output.show(matter, [f"Matter {matter.id} can be recalled again, with its {len(matter.memories):,} line(s)."])


@group.command()
@persona_option
def review(persona: str | None) -> None:
    """Have the language model check the new matters now. Otherwise the workers see to it."""
    reviewed = open_persona(persona).left_alone.review()
    lines = [
        f"The model has reviewed {reviewed.matters:,} matter(s).",
        *(f"  hidden too: {output.memory_line(memory)}" for memory in reviewed.hidden),
        *(f"  back: {output.memory_line(memory)}" for memory in reviewed.released),
    ]
    output.show(reviewed, lines)


def _lines(matter: Matter) -> Iterator[str]:
    asked = f": {output.one_line(matter.request.text)}" if matter.request else ""
    yield f"Matter {matter.id}, since {output.minute(matter.at)}{asked}"
    yield from (f"  {output.memory_line(memory)}" for memory in matter.memories)


COMMANDS: list[click.Command] = [group]
