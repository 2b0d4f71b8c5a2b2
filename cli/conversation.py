"""Commands that tell a persona something, or ask it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_persona, persona_option
from memory_platform.errors import ConflictError, InvalidInputError, ModelError

if TYPE_CHECKING:
    from memory_platform import Persona

_speaker_option = click.option("--speaker", metavar="NAME", help="Who says it.")
_chat_option = click.option("--conversation", metavar="ID", help='The conversation to go on with; else "chat".')
_metadata_option = click.option("--metadata", metavar="JSON", help="A small object of your own, kept with the message.")
_supplement_option = click.option(
    "--supplement", metavar="TEXT", help="More for the model to read, such as search results. It isn't remembered."
)


@click.command(cls=Command)
@click.argument("text")
@_speaker_option
@click.option("--at", metavar="TIME", help="When it was said. With a time it is history, else it is live.")
@click.option("--conversation", metavar="ID", help='The conversation that it belongs to; else "default".')
@click.option("--role", type=click.Choice(["user", "assistant"]), default="user")
@click.option("--id", metavar="ID", help="Your own id for it. Sending one id twice adds one message.")
@click.option("--valence", type=click.FloatRange(-1, 1), help="How pleasant it is, in place of the appraisal.")
@click.option("--arousal", type=click.FloatRange(0, 1), help="How stirring it is, in place of the appraisal.")
@_metadata_option
@persona_option
def perceive(text: str, persona: str | None, **details: Any) -> None:
    """Log a message, with no reply. TEXT may be - for standard input."""
    result = open_persona(persona).perceive(_or_stdin(text), **details)
    output.show(result, [f"{'Logged' if result.added else 'Already logged'} as event {result.seq}."], result.notes)


@click.command(cls=Command)
@click.argument("query")
@click.option("-k", type=click.IntRange(min=1), default=10, help="The most memories to return.")
@click.option("--kind", "kinds", multiple=True, type=click.Choice(["message", "fact", "scene", "thought"]))
@click.option("--deep", is_flag=True, help="Slower and more thorough.")
@click.option("--speaker", metavar="NAME", help="Only what this speaker said.")
@click.option("--conversation", metavar="ID", help="Only from this conversation.")
@click.option("--metadata", metavar="JSON", help="Only messages whose metadata holds all of this object.")
@click.option("--since", metavar="TIME", help="Only from this time on.")
@click.option("--until", metavar="TIME", help="Only up to this time.")
@click.option("--now", metavar="TIME", help='The moment that "last week" counts from.')
@click.option("--as-of", metavar="TIME", help="Only what had happened, or was true, at that time.")
@click.option("--known-at", metavar="SEQ_OR_TIME", help="Only what the log held at that point.")
@click.option("--why", is_flag=True, help="Show what each signal added to the score.")
@persona_option
def recall(query: str, why: bool, persona: str | None, **options: Any) -> None:
    """Find memories."""
    found = open_persona(persona).recall(query, **options)
    lines = []
    for memory in found:
        lines.append(output.memory_line(memory))
        if why:
            lines.append(
                f"       {memory.score:.2f} = " + ", ".join(f"{name} {part:+.2f}" for name, part in memory.why.items())
            )
    notes = found.notes if found or output.wants_json() else [*found.notes, "Nothing related was found."]
    output.show({"memories": found, "lag": found.lag, "notes": found.notes}, lines, notes)


@click.command(cls=Command)
@click.argument("message", required=False)
@_speaker_option
@_chat_option
@_supplement_option
@_metadata_option
@click.option("--show-memories", is_flag=True, help="List the memories that were in the context.")
@persona_option
def chat(message: str | None, show_memories: bool, persona: str | None, **details: Any) -> None:
    """Talk to a persona: one MESSAGE, or a line at a time until Ctrl-D or /quit."""
    if message is None and output.wants_json():
        raise click.UsageError("--json needs a MESSAGE. Give - to read it from standard input.")
    chosen = open_persona(persona)
    if message is not None:
        _take_turn(chosen, _or_stdin(message), show_memories, details)
        return
    has_failed = False
    for line in _typed_lines():
        try:
            _take_turn(chosen, line, show_memories, details)
        except (ModelError, InvalidInputError, ConflictError) as error:
            output.fail(str(error))
            has_failed = True
    if has_failed and not sys.stdin.isatty():
        raise SystemExit(1)


@click.command(cls=Command)
@click.argument("message")
@click.option("--budget", type=click.IntRange(min=0), metavar="CHARS", help="In place of the setting context_chars.")
@_speaker_option
@_chat_option
@_supplement_option
@persona_option
def context(message: str, persona: str | None, **details: Any) -> None:
    """Show the prompt that a message would get. Nothing is logged."""
    result = open_persona(persona).context(_or_stdin(message), **details)
    sizes = (
        f"{each.name:<14}{each.priority:<7}{each.kept_chars:,} of {each.chars:,} characters" for each in result.segments
    )
    output.show(result, [result.prompt, "", *sizes], result.notes)


def _take_turn(persona: Persona, message: str, show_memories: bool, details: dict[str, Any]) -> None:
    turn = persona.chat(message, on_text=None if output.wants_json() else output.stream, **details)
    output.show(turn, ["", *(f"  {output.memory_line(each)}" for each in turn.memories if show_memories)], turn.notes)


def _typed_lines() -> Iterator[str]:
    is_terminal = sys.stdin.isatty()
    if is_terminal:
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` editing and history)
    with suppress(EOFError):
        while (line := input("> " if is_terminal else "").strip()) not in ("/quit", "/exit"):
            if line:
                yield line


def _or_stdin(text: str) -> str:
    from memory_platform.schemas.limits import MAX_TEXT_BYTES

    return sys.stdin.read(MAX_TEXT_BYTES + 2).removesuffix("\n") if text == "-" else text


COMMANDS: list[click.Command] = [perceive, recall, chat, context]
