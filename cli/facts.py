"""Commands for facts."""

from __future__ import annotations

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, confirm, open_persona, persona_option, yes_option

if TYPE_CHECKING:
    from memory_platform import Fact

_ID = click.IntRange(min=1)
_subject_option = click.option("--subject", metavar="NAME", help="Whom it is about.")
_from_option = click.option("--valid-from", "--at", "valid_from", metavar="TIME", help="When it became true.")
_importance_option = click.option(
    "--importance", type=click.Choice(["vital", "major", "ordinary", "minor"]), help="Its place in the profile."
)
_to_option = click.option("--valid-to", metavar="TIME", help="When it stopped being true.")


@click.group("fact", cls=Group)
def group() -> None:
    """Keep what is true of someone, and what was."""


@group.command()
@click.argument("text")
@_subject_option
@_from_option
@_to_option
@_importance_option
@click.option("--source", "sources", multiple=True, type=_ID, metavar="SEQ", help="An event that it comes from.")
@click.option("--supersedes", multiple=True, type=_ID, metavar="ID", help="A fact that was true until this one.")
@click.option("--pin", "pinned", is_flag=True, help="Put it in every context.")
@persona_option
def add(text: str, persona: str | None, **details: Any) -> None:
    """Add a fact."""
    _show(open_persona(persona).facts.add(text, **details))


@group.command("list")
@_subject_option
@click.option("--as-of", metavar="TIME", help="What was true then.")
@click.option("--known-at", metavar="SEQ_OR_TIME", help="As the log had it at that point.")
@click.option("--all", "any_time", is_flag=True, help="Also those that no longer hold.")
@persona_option
def list_(persona: str | None, **filters: Any) -> None:
    """List the facts that hold."""
    facts = open_persona(persona).facts.list(**filters)
    output.show(facts, map(fact_line, facts))


@group.command()
@click.argument("id", type=_ID)
@click.argument("text", required=False)
@_subject_option
@_from_option
@_to_option
@click.option("--no-end", is_flag=True, help="Take its end away, so that it goes on holding.")
@_importance_option
@persona_option
def correct(persona: str | None, **changes: Any) -> None:
    """Replace a fact that was wrong. If things have changed instead, use `fact add --supersedes`."""
    _show(open_persona(persona).facts.correct(**changes))


@group.command()
@click.argument("id", type=_ID)
@click.option("--off", is_flag=True, help="Unpin it.")
@persona_option
def pin(id: int, off: bool, persona: str | None) -> None:
    """Put a fact in every context."""
    _show(open_persona(persona).facts.pin(id, not off))


@group.command()
@click.option("--rules", "only_rules", is_flag=True, help="Only those that the word rules of version 0.1.0 ended.")
@persona_option
def review(only_rules: bool, persona: str | None) -> None:
    """List the facts that a model ended or corrected, each with the fact that did it."""
    endings = open_persona(persona).facts.review(only_rules=only_rules)
    how = {"changed": "ended", "corrected": "corrected", "rules": "ended by word rules"}
    lines = (line for each in endings for line in (fact_line(each.fact), f"  {how[each.how]}: {fact_line(each.by)}"))
    notes = ["To undo one: memory-platform fact restore ID"] if endings else ["There are none."]
    output.show(endings, lines, notes)


@group.command()
@click.argument("id", type=_ID)
@persona_option
def restore(id: int, persona: str | None) -> None:
    """Have a fact that was ended or corrected by mistake hold again."""
    _show(open_persona(persona).facts.restore(id))


@group.command()
@click.option("--history", is_flag=True, help="Imported messages too.")
@click.option("--again", is_flag=True, help="All messages, even those that were examined before.")
@click.option("--calls", type=click.IntRange(min=0), default=100, show_default=True, help="The most model calls now.")
@click.option("--dry-run", "preview", is_flag=True, help="Only count the messages and calls.")
@yes_option
@persona_option
def extract(persona: str | None, preview: bool, yes: bool, **options: Any) -> None:
    """Have the model read the talk that waits, without waiting for the workers."""
    facts = open_persona(persona).facts
    if preview or options["history"] or options["again"]:
        plan = facts.extract(preview=True, **options)
        cost = f"{plan.pending:,} message(s) would take {plan.pending_calls:,} model call(s)."
        if plan.pending_calls > options["calls"]:
            cost += f" The newest {options['calls']:,} are made now, and workers make the rest."
        if preview:
            output.show(plan, [cost])
            return
        # A script that asks for history has made up its mind, and `calls` bounds what it spends at once.
        if plan.pending_calls and not yes and sys.stdin.isatty():
            confirm(f"{cost} Go ahead?")
        else:
            click.echo(cost, err=True)
    with closing(output.ProgressLine()) as progress:
        result = facts.extract(on_progress=progress, **options)
    refused = (output.one_line(f"Refused to {each.decision}: {each.text} ({each.reason})") for each in result.refused)
    summary = f"Examined {result.examined:,} message(s) in {result.calls:,} call(s); {result.pending:,} still wait."
    output.show(result, [*map(fact_line, result.facts), *refused, summary])


def fact_line(fact: Fact) -> str:
    until = f"to {fact.valid_to:%Y-%m-%d}" if fact.valid_to else "on"
    marks = (" (pinned)" if fact.pinned else "") + (
        f" (from {', '.join(f'#{seq}' for seq in fact.source_seqs)})" if fact.source_seqs else ""
    )
    text = output.one_line(f"{fact.subject}: {fact.text}")
    return f"#{fact.id:<5} {fact.valid_from:%Y-%m-%d} {until:<13}  {text}{marks}"


def _show(fact: Fact) -> None:
    output.show(fact, [fact_line(fact)])


COMMANDS: list[click.Command] = [group]
