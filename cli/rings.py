"""Commands for the three layers, waking and broadcasts."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, Group, confirm, open_persona, persona_option, yes_option

if TYPE_CHECKING:
    from memory_platform import Chapter, Scene
    from memory_platform.schemas.rings import SummaryLoss

_NUMBER = click.IntRange(min=1)


@click.command(cls=Command)
@click.option("--why", is_flag=True, help="List every ring, with the reason and score that opened it.")
@click.option("--as-of", metavar="TIME", help="The life up to then.")
@click.option("--known-at", metavar="SEQ_OR_TIME", help="As the log had it at that point.")
@persona_option
def rings(why: bool, persona: str | None, **when: Any) -> None:
    """Show a whole life on one page."""
    page = open_persona(persona).rings.page(**when)
    reasons = (
        f"#{ring.number:<4} {ring.started_at:%Y-%m-%d}  {ring.reason:<8}{ring.score:>6.2f}  {ring.stage}"
        for ring in page.rings
    )
    output.show(page, reasons if why else [page.page or "No rings yet. They grow from messages."], page.notes)


@click.command(cls=Command)
@click.argument("ring", type=_NUMBER)
@persona_option
def chapter(ring: int, persona: str | None) -> None:
    """Show one ring's timeline."""
    found = open_persona(persona).rings.chapter(ring)
    output.show(found, _chapter_lines(found), found.notes)


@click.command(cls=Command)
@click.argument("number", type=_NUMBER)
@persona_option
def scene(number: int, persona: str | None) -> None:
    """Replay one scene, word for word."""
    found = open_persona(persona).rings.scene(number)
    said = (
        f"#{each.seq:<5} {output.minute(each.at)}  {each.speaker or each.role}: {each.text}" for each in found.messages
    )
    output.show(found, [_scene_heading(found), *said])


@click.group("ring", cls=Group)
def ring_group() -> None:
    """Open a ring yourself. To read them, use `rings`."""


@ring_group.command("open")
@click.argument("stage", required=False)
@persona_option
def open_(stage: str | None, persona: str | None) -> None:
    """Close the newest ring, and open another with this name."""
    ring = open_persona(persona).rings.open(stage)
    output.show(ring, [f"Opened ring {ring.number}: {ring.stage}"])


@click.group("summary", cls=Group)
def summary_group() -> None:
    """Have the model write the summaries, find those that lose most, and have them made again."""


@summary_group.command()
@click.option("--history", is_flag=True, help="Imported scenes too.")
@click.option("--calls", type=click.IntRange(min=0), default=100, show_default=True, help="The most model calls now.")
@click.option("--dry-run", "preview", is_flag=True, help="Only count the scenes, rings and calls.")
@yes_option
@persona_option
def write(persona: str | None, preview: bool, yes: bool, history: bool, calls: int) -> None:
    """Have the model write the scenes, chapters and rings that wait, without waiting for the workers."""
    layers = open_persona(persona).rings
    plan = layers.write(history=history, preview=True)
    waiting = f"{plan.pending_scenes:,} scene(s) and {plan.pending_rings:,} ring(s)"
    cost = f"{waiting} would take {plan.pending_calls:,} model call(s)"
    cost += ", and one more for each ring that a change of life opens." if plan.pending_scenes else "."
    if plan.pending_calls > calls:
        cost += f" {calls:,} are made now, and workers or another run make the rest."
    if preview:
        output.show(plan, [cost])
        return
    if history and plan.pending_calls and not yes and sys.stdin.isatty():
        confirm(f"{cost} Go ahead?")
    else:
        click.echo(cost, err=True)
    with closing(output.ProgressLine()) as progress:
        result = layers.write(history=history, calls=calls, on_progress=progress)
    refused = (output.one_line(f"Refused for {each.part}: {each.text} ({each.reason})", 300) for each in result.refused)
    summary = (
        f"Wrote {result.scenes:,} scene(s), {result.rings:,} ring(s) and {result.eras:,} era(s) in {result.calls:,} "
        f"call(s); {result.pending_calls:,} more would finish."
    )
    output.show(result, [*refused, summary])


@summary_group.command()
@click.option("--worst", type=_NUMBER, default=10, show_default=True, help="How many to list.")
@click.option("--layer", type=click.Choice(["scene", "chapter", "ring"]), help="Only this layer.")
@persona_option
def loss(persona: str | None, **options: Any) -> None:
    """List the worst summaries, with what each leaves out."""
    report = open_persona(persona).rings.losses(**options)
    output.show(report, map(_loss_line, report))


@summary_group.command()
@click.argument("scenes", nargs=-1, required=True, type=_NUMBER)
@click.option("--room", type=_NUMBER, default=2, show_default=True, help="So many times the usual length.")
@click.option("--model", "by_model", is_flag=True, help="Have the language model write them now.")
@persona_option
def redo(persona: str | None, **options: Any) -> None:
    """Summarise these scenes again. The earlier summaries stay in the log."""
    scenes = open_persona(persona).rings.summarise_again(**options)
    notes = [
        f"Scene {each.number} keeps its extract: the model found only small talk in it, or its words were refused."
        for each in scenes
        if options["by_model"] and each.model is None
    ]
    output.show(scenes, (f"{_scene_heading(each)}\n{each.summary}" for each in scenes), notes)


@click.command(cls=Command)
@click.option("--hand-over", "--conversation", "hand_over", metavar="CONVERSATION", help="Add its working state.")
@persona_option
def wake(hand_over: str | None, persona: str | None) -> None:
    """Print a briefing for a new conversation: identity, axioms, the ring page, recent events and forecasts."""
    waking = open_persona(persona).wake(hand_over)
    output.show(waking, [waking.text], waking.notes)


@click.command(cls=Command)
@click.argument("text")
@click.option("--to", multiple=True, required=True, metavar="NAME", help="A persona to tell; repeat it for more.")
@click.option("--source", "sources", multiple=True, type=_NUMBER, metavar="SEQ", help="An event that it comes from.")
@persona_option
def broadcast(persona: str | None, **details: Any) -> None:
    """Tell other personas something, which is hearsay to them."""
    sent = open_persona(persona).broadcast(**details)
    output.show(sent, [f"Sent as event {sent.seq}.", *(f"{name}: #{seq}" for name, seq in sent.delivered.items())])


def _chapter_lines(found: Chapter) -> Iterator[str]:
    yield f"Chapter {found.ring}, edition {found.edition}"
    for line in found.lines:
        seqs = " ".join(f"#{seq}" for seq in line.message_seqs)
        yield f"  {line.text}  (scene {line.scene}, {seqs})" if line.parent else line.text


def _scene_heading(found: Scene) -> str:
    state = "" if found.closed else ", still open"
    return f"Scene {found.number} of ring {found.ring or '-'}, in {output.one_line(found.conversation or '')}{state}"


def _loss_line(each: SummaryLoss) -> str:
    faults = [f"{name}: {'; '.join(items)}" for name in ("unsupported", "missing") if (items := getattr(each, name))]
    return f"{each.layer:<8}{each.number:<6}keeps {each.kept:>4.0%}  {output.one_line('  '.join(faults), 120)}"


COMMANDS: list[click.Command] = [rings, chapter, scene, ring_group, summary_group, wake, broadcast]
