"""Commands for a persona's identity."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Group, open_persona, persona_option

if TYPE_CHECKING:
    from memory_platform.schemas.identity import Anchor, Drift, Probe, ProbeAnswer


@click.group("identity", cls=Group)
def group() -> None:
    """See who a persona is, and whether its replies keep to that."""


@group.command()
@persona_option
def show(persona: str | None) -> None:
    """List its anchors."""
    anchors = open_persona(persona).identity.anchors()
    notes = [] if anchors else ["It has none. Give it some with: memory-platform identity load DIR"]
    heading = [f"{'seq':<7}{'type':<14}{'sure':<6}{'upheld':<8}{'drift':<7}content"] if anchors else []
    lines = (anchor_line(each, f"{each.times_verified:<8}{each.drift:<7.1f}") for each in anchors)
    output.show({"anchors": anchors}, [*heading, *lines], notes)


@group.command()
@click.argument("path", metavar="DIR_OR_FILE")
@click.option("--dry-run", is_flag=True, help="Show what would change, and log nothing.")
@persona_option
def load(path: str, dry_run: bool, persona: str | None) -> None:
    """Read SELF_PORTRAIT.md and CHARTER.md, and log what has changed."""
    result = open_persona(persona).identity.load(path, dry_run=dry_run)
    groups = (("+", result.added), ("-", result.retired), (" ", result.unchanged))
    counts = f"{len(result.added)} added, {len(result.retired)} retired, {len(result.unchanged)} unchanged."
    lines = [*(f"{sign} {anchor_line(each)}" for sign, anchors in groups for each in anchors), counts]
    output.show(
        result, lines + (["Nothing was logged."] if dry_run else []), [*map(str, result.not_understood), *result.notes]
    )


@group.command()
@click.argument("reply")
@click.option("--prompt", metavar="TEXT", help="The message that it answers.")
@click.option("--speaker", metavar="NAME", help="Who sent that message.")
@click.option("--conversation", metavar="ID", help='The conversation that it goes on from; else "chat".')
@click.option(
    "--judge/--no-judge", default=None, help="Whether the language model judges it; else, if it has a budget."
)
@persona_option
def check(reply: str, persona: str | None, **details: Any) -> None:
    """Look for every fault in a reply. Nothing is logged, and a fault gives exit status 1."""
    result = open_persona(persona).identity.check(reply, **details)
    faults = (
        f"  {each.kind}: {output.one_line(each.text)}" + (f" (anchor {each.anchor_seq})" if each.anchor_seq else "")
        for each in result.faults
    )
    output.show(result, [f"{output.verdict(result.passed)}score {result.score:.2f}", *faults], result.notes)
    raise SystemExit(0 if result.passed else 1)


@group.command()
@persona_option
def drift(persona: str | None) -> None:
    """Say whether its latest replies have left the character, and how."""
    result = open_persona(persona).identity.drift()
    output.show(result, _drift_lines(result))


@group.command()
@click.option("--rounds", type=click.IntRange(min=1), default=1, help="How often to ask the 16 questions.")
@click.option("--baseline", is_flag=True, help="Also ask the model under a static system prompt.")
@persona_option
def probe(persona: str | None, **options: Any) -> None:
    """Question a throwaway fork of it through the language model, and measure the answers."""
    result = open_persona(persona).identity.probe(on_answer=_note_answer, **options)
    output.show(result, _probe_lines(result))


def anchor_line(anchor: Anchor, record: str = "") -> str:
    seq = f"#{anchor.seq}" if anchor.seq else ""
    return f"{seq:<7}{anchor.type:<14}{anchor.confidence:<6.2f}{record}{output.one_line(anchor.content)}"


def _drift_lines(drift: Drift) -> Iterator[str]:
    if drift.drifting is None:
        yield f"No verdict yet: only {drift.replies} replies have been checked."
    else:
        state = f"Drifting since {output.minute(drift.since)}" if drift.since else "Not drifting"
        yield f"{state}: the last {drift.replies} replies score {drift.mean_score:.2f} on average."
    if drift.faults:
        yield "Faults: " + ", ".join(f"{kind} ×{count}" for kind, count in drift.faults.items())
    yield from (f"Slipping: {anchor_line(each)}" for each in drift.anchors)
    if drift.topics:
        yield f"Topics: {', '.join(drift.topics)}"
    if drift.time_in_drift is not None:
        yield f"So far, {drift.time_in_drift:.0%} of replies were in drift, and {drift.reinforced:.0%} reinforced."


def _note_answer(answer: ProbeAnswer) -> None:
    faults = f" [{', '.join(answer.faults)}]" if answer.faults else ""
    output.note(f"? {answer.question}\n  {output.one_line(answer.reply or '(no draft passed)')}{faults}")


def _probe_lines(probe: Probe) -> Iterator[str]:
    def cell(value: float | None) -> str:
        return f"{'-' if value is None else f'{value:.2f}':<10}"

    has_baseline = bool(probe.baseline_answers)
    yield f"{'':<7}{'measure':<43}{'target':<8}{'anchored':<10}" + ("static prompt" if has_baseline else "")
    for each in probe.measures:
        figures = cell(each.value) + cell(each.baseline) * has_baseline
        yield f"{output.verdict(each.met)}{each.name:<43}{each.target:<8}{figures}".rstrip()
    yield f"{len(probe.answers)} answers by {probe.model}."


COMMANDS: list[click.Command] = [group]
