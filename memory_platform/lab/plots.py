"""Plots as inline SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import count, takewhile
from textwrap import wrap

from memory_platform.schemas.lab import Estimate, Plot

# Okabe and Ito's, which stay apart for colour-blind readers.
_COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
_WIDTH, _HEIGHT = 520, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 510, 10, 208
_MOST_LABELS, _LABEL_CHARS = 11, 13
_INTERVAL_WIDTH = 150


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low or 1) * (self.end - self.start), 1)


def figure(plot: Plot) -> str:
    ticks = round_ticks([0, *(value for values in plot.series.values() for value in values if value is not None)])
    y, slot = _Scale(ticks[0], ticks[-1], _BOTTOM, _TOP), (_RIGHT - _LEFT) / max(1, len(plot.xs))
    centres = [round(_LEFT + slot * (place + 0.5), 1) for place in range(len(plot.xs))]
    every = math.ceil(len(plot.xs) / _MOST_LABELS) or 1
    marks = [
        *(f'<path class="grid" d="M{_LEFT} {y(tick)}H{_RIGHT}"/>' for tick in ticks),
        *(_text(_LEFT - 6, y(tick) + 4, f"{tick:g}", "end") for tick in ticks),
        *(
            _text(x, _BOTTOM + 15 + 13 * row, line)
            for x, label in list(zip(centres, plot.xs, strict=True))[every - 1 :: every]
            for row, line in enumerate(wrap(label, _LABEL_CHARS))
        ),
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, plot.x_label),
        *(_bars(plot, centres, slot, y) if plot.kind == "bars" else _lines(plot, centres, y)),
    ]
    keys = (f'<span><b style="color:{_colour(n)}">■</b> {escape(name)}</span>' for n, name in enumerate(plot.series))
    return (
        f"<figure><figcaption>{escape(plot.title)}</figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(plot.title)}">{"".join(marks)}</svg>'
        f'<div class="keys">{"".join(keys)}</div></figure>'
    )


def interval_beside_bar(estimate: Estimate) -> str:
    """On a scale of its own, since a table's rows are in different units."""
    if estimate.low is None or estimate.high is None:
        return ""
    bar = estimate.bar or 0
    x = _Scale(min(estimate.low, bar), max(estimate.high, bar), 6, _INTERVAL_WIDTH - 6)
    return (
        f'<svg width="{_INTERVAL_WIDTH}" height="14" aria-hidden="true"><path class="bar" d="M{x(bar)} 0v14"/>'
        f'<path class="interval" d="M{x(estimate.low)} 7H{x(estimate.high)}"/>'
        f'<circle cx="{x(estimate.effect)}" cy="7" r="3.5" fill="currentColor"/></svg>'
    )


def round_ticks(values: Sequence[float]) -> list[float]:
    """A few round numbers that span the values."""
    low, high = min(values), max(max(values), min(values) + 0.001)
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= (high - low) / 5)
    ticks = (round(step * number, 10) for number in count(math.floor(low / step)))
    return list(takewhile(lambda tick: tick < high + step * (1 - 1e-9), ticks))


def _bars(plot: Plot, centres: Sequence[float], slot: float, y: _Scale) -> Iterator[str]:
    width = min(48, 0.8 * slot / len(plot.series))
    for number, (name, values) in enumerate(plot.series.items()):
        for centre, value in zip(centres, values, strict=True):
            if value is not None:
                left, height = centre + width * (number - len(plot.series) / 2), max(1, abs(y(value) - y(0)))
                yield (
                    f'<rect x="{left:.1f}" y="{min(y(value), y(0))}" width="{width - 1:.1f}" height="{height:.1f}" '
                    f'fill="{_colour(number)}"><title>{escape(name)}: {value:g}</title></rect>'
                )


def _lines(plot: Plot, centres: Sequence[float], y: _Scale) -> Iterator[str]:
    for number, values in enumerate(plot.series.values()):
        points = [(x, y(value)) for x, value in zip(centres, values, strict=True) if value is not None]
        listed, colour = " ".join(f"{x},{height}" for x, height in points), _colour(number)
        # Dashes keep a line in view where it runs over another.
        dashes = ' stroke-dasharray="6 3"' if number else ""
        yield f'<polyline points="{listed}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>'
        if len(points) <= _MOST_LABELS:
            yield from (f'<circle cx="{x}" cy="{height}" r="3" fill="{colour}"/>' for x, height in points)


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]
