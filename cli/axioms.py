"""Commands for axioms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_persona, persona_option

if TYPE_CHECKING:
    from memory_platform import Axiom

_ID = click.IntRange(min=1)


@click.group("axiom", cls=Group)
def group() -> None:
    """Keep locked beliefs, which count only once an admin approves them."""


@group.command()
@click.argument("text", required=False)
@click.option("--source", "sources", multiple=True, type=_ID, metavar="SEQ", help="An event that it comes from.")
@click.option("--replaces", type=_ID, metavar="ID", help="An axiom that ends when this one is approved.")
@click.option("--retire", type=_ID, metavar="ID", help="Propose to end this axiom, with none in its place.")
@persona_option
def propose(
    text: str | None, sources: tuple[int, ...], replaces: int | None, retire: int | None, persona: str | None
) -> None:
    """Propose an axiom, a change to one, or its retirement."""
    if retire is not None and text is None and replaces is None:
        axiom = open_persona(persona).axioms.propose_retiring(retire, sources=sources)
    elif retire is None and text is not None:
        axiom = open_persona(persona).axioms.propose(text, sources=sources, replaces=replaces)
    else:
        raise click.UsageError("Give either the axiom's text, or --retire ID.")
    output.show(axiom, [_line(axiom), f"It counts once approved: memory-platform axiom approve {axiom.id}"])


@group.command()
@click.argument("id", type=_ID)
@persona_option
def approve(id: int, persona: str | None) -> None:
    """Approve a proposal."""
    axiom = open_persona(persona).axioms.approve(id)
    output.show(axiom, [_line(axiom)])


@group.command()
@click.argument("id", type=_ID)
@persona_option
def reject(id: int, persona: str | None) -> None:
    """Turn a proposal down."""
    axiom = open_persona(persona).axioms.reject(id)
    output.show(axiom, [_line(axiom)])


@group.command("list")
@click.option("--all", "past", is_flag=True, help="Also the rejected, replaced and retired.")
@persona_option
def list_(past: bool, persona: str | None) -> None:
    """List the axioms that hold, and the proposals that wait."""
    axioms = open_persona(persona).axioms.list(past=past)
    output.show(axioms, map(_line, axioms))


def _line(axiom: Axiom) -> str:
    if axiom.text is None:
        return f"#{axiom.id:<5} {axiom.status:<9} (the retirement of #{axiom.replaces})"
    return f"#{axiom.id:<5} {axiom.status:<9} {axiom.text}" + (
        f" (in place of #{axiom.replaces})" if axiom.replaces else ""
    )


COMMANDS: list[click.Command] = [group]
