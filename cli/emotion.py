"""Commands for the mood, emotional edges and the voice's training data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from memory_platform.cli import output
from memory_platform.cli.command import Command, open_persona, persona_option

if TYPE_CHECKING:
    from memory_platform.schemas.emotion import Attention, Mood

_PLOT_ROWS = 7
_PLOT_COLUMNS = 72
_SMALLEST_PLOTTED_RANGE = 0.12


@click.command(cls=Command)
@click.option("--as-of", metavar="TIME", help="The mood at that time.")
@click.option("--known-at", metavar="SEQ_OR_TIME", help="The mood at that point of the log.")
@click.option("--history", type=click.IntRange(min=0), default=60, help="How many of its latest moves to plot.")
@persona_option
def mood(persona: str | None, **options: Any) -> None:
    """Show the mood, its four layers and how it has moved."""
    result = open_persona(persona).emotion.mood(**options)
    output.show(result, _mood_lines(result), result.notes)


@click.command(cls=Command)
@click.argument("seq", type=click.IntRange(min=1))
@click.option("-k", type=click.IntRange(min=1), default=10, help="The most memories to return.")
@click.option("--hops", type=click.IntRange(min=1), help="How far to go; else as far as the mood allows.")
@persona_option
def associate(seq: int, k: int, hops: int | None, persona: str | None) -> None:
    """Follow the emotional edges from a message to others that felt alike."""
    found = open_persona(persona).emotion.associate(seq, k, hops=hops)
    lines = (
        f"{each.score:.2f}  v {each.valence:+.2f} a {each.arousal:.2f}  hop {each.hops}  {output.memory_line(each)}"
        for each in found
    )
    nothing = "It has no edges: nothing that felt alike lies a day or more away."
    output.show({"memories": found}, lines, [] if found or output.wants_json() else [nothing])


@click.command("export-turns", cls=Command)
@click.argument("file")
@persona_option
def export_turns(file: str, persona: str | None) -> None:
    """Write the good turns to FILE, as data to train the voice's LoRA on."""
    result = open_persona(persona).emotion.export_turns(file)
    left_out = (f"Left out {count:,}: {reason}." for reason, count in result.left_out.items())
    output.show(result, [f"Wrote {result.turns:,} turn(s) to {result.path}.", *left_out])


def attention_lines(attention: Attention) -> Iterator[str]:
    card = attention.card
    yield f"\nValence {attention.valence:+.2f}, arousal {attention.arousal:.2f}, openness {attention.openness:.2f}."
    for each in attention.fragments if len(attention.fragments) > 1 else ():
        yield f"  {'heard' if each.kept else 'left out':<9}{each.salience:.2f} {output.one_line(each.text)}"
    yield (
        f"Card ({attention.card_model or attention.card_origin}): v {card.v:+.2f}, a {card.a:.2f}, "
        f'direction "{card.direction}", image "{card.image}", breadth {card.breadth:.2f}, mode {card.mode}'
    )
    if attention.card_fault:
        yield f"  {attention.card_fault}"
    for what, seqs in (
        ("In its direction", attention.by_direction),
        (f"Along edges, up to {attention.hops} hop(s)", attention.by_edges),
        ("Ruminating on", attention.ruminating),
        ("Vetoed", attention.vetoed),
    ):
        if seqs:
            yield f"{what}: {_numbered(seqs)}"
    if attention.monologue:
        yield "Monologue:"
        yield from (f"  {slot}: {text}" for slot, text in attention.monologue.items())


def _mood_lines(mood: Mood) -> Iterator[str]:
    yield f"Valence {mood.valence:+.2f}, arousal {mood.arousal:.2f}, openness {mood.openness:.2f}."
    yield f"It hears from salience {mood.threshold:.2f}, goes {mood.hops} hop(s), and thinks by {mood.mode}.\n"
    yield f"{'layer':<13}valence  arousal"
    yield from (f"{name:<13}{each.valence:+7.2f}  {each.arousal:7.2f}" for name, each in mood.layers.items())
    if len(mood.history) > 1:
        for name in ("valence", "arousal"):
            yield f"\n{name}"
            yield from _plot([getattr(point, name) for point in mood.history])
        first, last = mood.history[0], mood.history[-1]
        yield f"\nFrom #{first.seq} at {output.minute(first.at)} to #{last.seq} at {output.minute(last.at)}."
    if mood.ruminating:
        yield f"\nRuminating on: {_numbered(mood.ruminating)}"
    if mood.narrative:
        yield f"\n{mood.narrative}"


def _plot(values: Sequence[float]) -> Iterator[str]:
    """Each column spans the values that fall into it, and is joined to the one before."""
    span = max(max(values) - min(values), _SMALLEST_PLOTTED_RANGE)
    top, step = (max(values) + min(values) + span) / 2, span / (_PLOT_ROWS - 1)
    rows = [round((top - value) / step) for value in values]
    count = min(len(rows), _PLOT_COLUMNS)
    columns = [rows[place * len(rows) // count : (place + 1) * len(rows) // count] for place in range(count)]
    for row in range(_PLOT_ROWS):
        marks = (
            "●" if row in column else "│" if min(before[-1], *column) < row < max(before[-1], *column) else " "
            for before, column in zip([columns[0], *columns], columns, strict=False)
        )
        yield f"{top - row * step:+6.2f} ┤{''.join(marks)}".rstrip()


def _numbered(seqs: Iterable[int]) -> str:
    return ", ".join(f"#{seq}" for seq in seqs)


COMMANDS: list[click.Command] = [mood, associate, export_turns]
