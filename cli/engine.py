"""Commands for the state engine."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_persona, persona_option

if TYPE_CHECKING:
    from memory_platform import EngineState, Persona
    from memory_platform.schemas.engine import Step

_WATCH_EVERY_S = 1.0


@click.command(cls=Command)
@click.option("--watch", is_flag=True, help="Print a line whenever it changes, until Ctrl-C.")
@click.option("--episodes", type=click.IntRange(min=1), metavar="N", help="List the last N episodes instead.")
@click.option("--audit", type=click.IntRange(min=1), metavar="N", help="Compute the last N logged stretches again.")
@click.option("--known-at", metavar="SEQ_OR_TIME", help="With --audit: the last stretches up to that point.")
@persona_option
def state(watch: bool, episodes: int | None, audit: int | None, known_at: str | None, persona: str | None) -> None:
    """Show the field: its tick, net Φ, feeling line and reasoning chain."""
    if sum(map(bool, (watch, episodes, audit))) > 1 or (known_at and not audit):
        raise click.UsageError("Give only one of --watch, --episodes and --audit, and --known-at only with --audit.")
    if watch and output.wants_json():
        raise click.UsageError("--json prints one value, so it can't go with --watch. Leave one of them out.")
    chosen = open_persona(persona)
    if watch:
        _watch(chosen)
    elif episodes:
        _show_episodes(chosen, episodes)
    elif audit:
        _show_audit(chosen, audit, known_at)
    else:
        _show(chosen.engine.state())


@click.command(cls=Command)
@click.argument("count", metavar="N", type=click.IntRange(min=1), default=1)
@persona_option
def tick(count: int, persona: str | None) -> None:
    """Tick the field N times at once, and log its state."""
    _show(open_persona(persona).engine.tick(count))


def _show(now: EngineState) -> None:
    output.show(now, _lines(now), now.notes)


def _lines(now: EngineState) -> Iterator[str]:
    yield f"tick      {now.tick:,} ({now.pace}{', at rest' if now.at_rest else ''})"
    yield f"net Φ     {now.net_phi:.3f} (version {now.phi_version})"
    yield "          " + ", ".join(f"{name} {value:+.2f}" for name, value in now.components.items())
    yield f"variance  {now.variance:.3f}, in {now.dimensions:,} dimensions"
    yield f"feeling   {output.one_line(now.feeling)}"
    for number, step in enumerate(now.chain):
        yield f"{'' if number else 'chain':<10}{_step_line(step)}"
    for patch in now.patches:
        yield f"patch     #{patch.statement_seq} said: {output.one_line(patch.said)}"
        yield f"          #{patch.anchor_seq} holds: {output.one_line(patch.holds)}"


def _step_line(step: Step) -> str:
    return f"#{step.seq:<5} {step.kind}: {output.one_line(step.text, 90)}"


def _watch(persona: Persona) -> None:
    shown = None
    with suppress(KeyboardInterrupt):
        while True:
            now = persona.engine.state()
            line = (
                f"{now.tick:>9,}  net Φ {now.net_phi:.3f}  variance {now.variance:.3f}  {output.one_line(now.feeling)}"
            )
            if line != shown:
                output.show(now, [line], [] if shown else now.notes)
                shown = line
            time.sleep(_WATCH_EVERY_S)


def _show_episodes(persona: Persona, last: int) -> None:
    episodes = persona.engine.episodes(last)
    lines = [
        line
        for each in episodes
        for line in (
            f"tick {each.tick:,}, {output.minute(each.at)}",
            *(f"  {_step_line(step)}" for step in each.dwelt_on),
        )
    ]
    output.show(episodes, lines or ["No episodes yet. They come with ticks: memory-platform up, or tick 100"])


def _show_audit(persona: Persona, last: int, known_at: str | None) -> None:
    audit = persona.engine.audit(last, known_at=known_at)
    lines = [
        f"{output.verdict(each.passed)}ticks {each.from_tick:,} to {each.to_tick:,} (event {each.seq}): {each.detail}"
        for each in audit.stretches
    ]
    output.show(audit, lines or ["No stretch of ticks has been logged yet."])
    raise SystemExit(0 if audit.ok else 1)


COMMANDS: list[click.Command] = [state, tick]
