"""The ring page, with the oldest rings folded into eras until it fits. Pure functions."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from memory_platform.memory.language import Language
from memory_platform.memory.summaries.wording import WORDINGS, date_range

_ERA_MEMBERS = 4
# While there are this few whole rings left, eras are folded into larger ones instead.
_RINGS_KEPT_WHOLE = 3


class PageEntry(NamedTuple):
    number: int
    # Of the event that holds its words.
    seq: int
    first_day: date
    last_day: date
    language: Language
    stage: str
    motto: str
    text: str
    provisional: bool


class HeldWords(NamedTuple):
    """Words that an event holds, which a prompt must refer to and not copy."""

    seq: int
    field: str
    text: str


Line = list[str | HeldWords]


class PageRow(NamedTuple):
    # 0 for a ring, 1 for an era of rings, 2 for an era of those, and so on.
    level: int
    rings: Sequence[PageEntry]
    line: Line
    chars: int


def page_of(entries: Sequence[PageEntry], most_chars: int) -> list[PageRow]:
    """The entries are in order of time, and so are the rows."""
    rows = [_row(0, [entry]) for entry in entries]
    chars = sum(row.chars for row in rows)
    while chars - 1 > most_chars and len(rows) > 2:
        start, end = _next_to_fold(rows)
        folded = rows[start:end]
        era = _row(max(row.level for row in folded) + 1, [entry for row in folded for entry in row.rings])
        rows[start:end] = [era]
        chars += era.chars - sum(row.chars for row in folded)
    return rows


def eras_of(rows: Sequence[PageRow]) -> dict[int, int]:
    """For each ring that is folded, its era, counted from the oldest."""
    eras = (row for row in rows if row.level)
    return {entry.number: era for era, row in enumerate(eras, start=1) for entry in row.rings}


def text_of(line: Line) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in line)


def _next_to_fold(rows: Sequence[PageRow]) -> tuple[int, int]:
    """The oldest of the level that has most rows to spare, so that detail fades evenly with age."""
    spare = Counter(row.level for row in rows)
    spare[0] -= _RINGS_KEPT_WHOLE
    level, count = max(spare.items(), key=lambda each: (each[1], each[0]))
    if count < 2:
        return 0, 2
    start = next(place for place, row in enumerate(rows) if row.level == level)
    return start, start + min(count, _ERA_MEMBERS)


def _row(level: int, rings: Sequence[PageEntry]) -> PageRow:
    first, last = rings[0], rings[-1]
    wording = WORDINGS[first.language]
    dates = date_range(str(first.first_day), str(last.last_day), wording)
    line: Line
    if level:
        heading = f"{dates} · {wording.era.format(count=len(rings))}{wording.era_from}"
        line = [heading, _held(first, "stage"), wording.era_to, _held(last, "stage"), "”"]
    else:
        heading = f"#{first.number} {dates}{wording.so_far * first.provisional} · "
        line = [heading, _held(first, "stage"), " · “", _held(first, "motto"), "” · ", _held(first, "text")]
    return PageRow(level, rings, line, len(text_of(line)) + 1)


def _held(entry: PageEntry, field: str) -> HeldWords:
    return HeldWords(entry.seq, field, getattr(entry, field))
