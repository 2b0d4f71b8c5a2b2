"""Commands for the thought stream, knowledge and reflection."""

from __future__ import annotations

from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_persona, persona_option

if TYPE_CHECKING:
    from memory_platform import Thought
    from memory_platform.schemas.thoughts import Cause

POINTS = click.FloatRange(0, 10)
encoding_option = click.option("--encoding", metavar="NAME", help="The file's encoding, if it is guessed wrongly.")

_SHOWN = 40


@click.command(cls=Command)
@click.option("-n", "--last", type=click.IntRange(min=1), help=f"Only the latest so many; {_SHOWN} without --json.")
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only items of this type.")
@click.option("--min-attention", type=POINTS, default=0, help="Only items with at least this attention.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new items. With --json, one object to a line.")
@persona_option
def thoughts(last: int | None, types: tuple[str, ...], min_attention: float, follow: bool, persona: str | None) -> None:
    """Show the stream: perceptions, thoughts, emotions and motives, each with its attention."""
    stream = open_persona(persona).thoughts
    if follow:
        with suppress(KeyboardInterrupt):
            for item in stream.follow(last=last or _SHOWN, types=types, min_attention=min_attention):
                output.show(item, [_line(item)])
        return
    items = stream.list(
        last=last or (None if output.wants_json() else _SHOWN), types=types, min_attention=min_attention
    )
    output.show(items, map(_line, items), [] if items else ["There are no such items."])


@click.command(cls=Command)
@click.argument("text", required=False)
@click.option("--type", default="motive", show_default=True, metavar="TYPE", help="The type of TEXT.")
@click.option("--attention", type=POINTS, default=8, show_default=True, help="The attention of TEXT.")
@click.option("--calls", type=click.IntRange(min=0), default=5, show_default=True, help="The most model calls.")
@persona_option
def think(text: str | None, type: str, attention: float, calls: int, persona: str | None) -> None:
    """Run the roles now, with no worker and no budget. TEXT is first put into the stream."""
    from memory_platform.schemas.thoughts import Thinking

    stream = open_persona(persona).thoughts
    given = [] if text is None else [stream.add(text, type=type, attention=attention)]
    thinking = stream.think(calls) if calls else Thinking([], 0, [])
    items = [*given, *thinking.thoughts]
    notes = [f"Model calls: {thinking.calls}.", *thinking.notes]
    output.show(Thinking(items, thinking.calls, thinking.notes), map(_line, items), notes)


@click.command(cls=Command)
@persona_option
def driver(persona: str | None) -> None:
    """Show K, whether the persona sleeps, what thought has cost, and the working memory."""
    state = open_persona(persona).thoughts.state()
    lines = [
        f"K is {state.k:g}. " + ("Asleep." if state.asleep else f"Awake: {', '.join(state.awake_roles)}."),
        f"Calls: {state.calls_last_minute} in a minute, {state.calls_today} today. Budget: {state.daily_budget}.",
        *map(_line, state.working_memory),
    ]
    hint = "Free thought is off. Give it a budget with: memory-platform persona set thought_calls NUMBER"
    output.show(state, lines, [] if state.daily_budget else [hint])


@click.command(cls=Command)
@click.argument("file")
@encoding_option
@persona_option
def learn(file: str, encoding: str | None, persona: str | None) -> None:
    """Learn the statements of a text or Markdown document. It needs no language model."""
    with closing(output.ProgressLine()) as progress:
        learned = open_persona(persona).learn(file, encoding=encoding, on_progress=progress)
    kinds = ", ".join(f"{kind}: {count}" for kind, count in sorted(learned.kinds.items()))
    line = f"#{learned.seq} {learned.name}: {learned.added} new, {learned.duplicates} already known ({kinds})."
    output.show(learned, [line], learned.notes)


@click.command(cls=Command)
@click.argument("seq", type=click.IntRange(min=1))
@persona_option
def why(seq: int, persona: str | None) -> None:
    """Trace a thought, an emotion or a reply back through its causes."""
    reflection = open_persona(persona).thoughts.why(seq)
    output.show(reflection, map(_cause_line, reflection.causes), reflection.notes)


def _line(item: Thought) -> str:
    origin = f"  ({item.role + ', ' if item.role else ''}from #{item.cause})" if item.cause else ""
    raised = f"  (raised by #{item.raised_by})" if item.raised_by else ""
    return f"#{item.seq:<5} {item.attention:4.1f} {item.type:<12} {output.one_line(item.text)}{origin}{raised}"


def _cause_line(cause: Cause) -> str:
    text = "[erased]" if cause.text is None else output.one_line(cause.text)
    label = f"{cause.type} by {cause.role}" if cause.role else cause.type
    how = f"{cause.how} " if cause.depth else ""
    return f"{'  ' * cause.depth}{how}#{cause.seq} {label}: {text}".removesuffix(": ")


COMMANDS: list[click.Command] = [thoughts, think, driver, learn, why]
