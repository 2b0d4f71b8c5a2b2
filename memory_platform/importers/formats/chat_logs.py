"""Tells a chat in a layout that no reader knows from a diary, whose lines have dates too."""

import re
from itertools import pairwise
from typing import NamedTuple

from memory_platform.importers.date_names import folded
from memory_platform.importers.date_spelling import date_shape_in

_LINES_SEARCHED = 200
_CLOCK = re.compile(
    r"(?:(?:上午|下午|[ap]m|" + folded("오전|오후") + r") ?)?(\d{1,2}):(\d\d)(?::\d\d)?(?: ?[ap]\.?m\b\.?)?"
)
_NAME = r"[^\W\d][^\s:：,<>\[\]]{0,24}(?: [^\s:：,<>\[\]]{1,24}){0,2}"
_AROUND = " \t[]()<>*_,.-–—|:;"
_SAID = re.compile(rf"({_NAME})(?:\*\*| )?(?:[:：]|>|\]|\t)\s*\S")
_NAME_ALONE = re.compile(rf"({_NAME})(?:\(\d+\))?")
# A diary's "09:00 Breakfast: eggs" and "12:30 Lunch: soup" are further apart.
_REPLY_MINUTES = 10


class _Line(NamedTuple):
    name: str
    # Of the day.
    minute: int | None
    # How many lines with only a date came before it.
    section: int


def looks_like_chat(head: str) -> bool:
    """Many of its lines name who spoke, and those take turns or answer each other within minutes."""
    texts = [line for line in head.split("\n", 4 * _LINES_SEARCHED) if line.strip()][:_LINES_SEARCHED]
    lines: list[_Line] = []
    section = 0
    for text in texts:
        rest = folded(text[:120])
        date = date_shape_in(rest)
        if date and date.start() < 40:
            rest = f"{rest[: date.start()]} {rest[date.end() :]}"
        clock = _CLOCK.search(rest, 0, 50)
        if clock and rest[clock.end() :].strip() in (".", "。"):
            # A sentence that ends in a time.
            continue
        if clock:
            # "Ana [21:05]: Hi", "[Ana] [21:05] Hi" and "21:05 Ana: Hi"
            before, after = rest[: clock.start()].strip(_AROUND), rest[clock.end() :].lstrip(_AROUND)
            rest = f"{before}: {after}" if before and after else before or after
        rest = rest.lstrip(_AROUND)
        named = _SAID.match(rest) or (clock and _NAME_ALONE.fullmatch(rest.rstrip(_AROUND)))
        if named and not text.lstrip().startswith(("#", "- ", "* ")) and "://" not in rest[: named.end() + 2]:
            lines.append(_Line(named[1], 60 * int(clock[1]) + int(clock[2]) if clock else None, section))
        elif date:
            section += 1
    if 3 * len(lines) < len(texts) - section:
        return False
    return any(_is_reply(*pair) for pair in pairwise(lines)) or _take_turns(lines)


def _is_reply(first: _Line, second: _Line) -> bool:
    if first.minute is None or second.minute is None:
        return False
    return first.name != second.name and 0 <= second.minute - first.minute <= _REPLY_MINUTES


def _take_turns(lines: list[_Line]) -> bool:
    """A diary's "Mood:" and "Weather:" come once a day."""
    turns = lines[:1] + [line for before, line in pairwise(lines) if before.name != line.name]
    return any(
        (first.name, first.section) == (third.name, third.section)
        for first, third in zip(turns, turns[2:], strict=False)
    )
