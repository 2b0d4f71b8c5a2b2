"""The ring page, with the oldest rings folded into eras until it fits. Pure functions."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from memory_platform.memory.language import Language
from memory_platform.memory.summaries.wording import WORDINGS, date_range

_ERA_MEMBERS = 4
# While there are this few whole rings left, eras are folded into larger ones instead.
_RINGS_KEPT_WHOLE = 3
# Every era has this much room, so that what the model writes for one changes no folding.
ERA_CHARS = 130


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
    model: str | None = None
    # The messages that it gives as how things stand.
    message_seqs: Sequence[int] = ()
    # What the model wrote for eras that begin with it, oldest first: the event's seq, the era's rings and the text.
    eras: Sequence[tuple[int, list[int], str]] | None = None

    def is_outdated(self, outdated: Collection[int]) -> bool:
        return any(seq in outdated for seq in self.message_seqs)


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
    # With room for a mark, or for the model's words.
    chars: int

    def marked(self, outdated: Collection[int]) -> Line:
        """`outdated` are the messages whose facts have ended."""
        is_outdated = not self.level and self.rings[0].is_outdated(outdated)
        return [*self.line, WORDINGS[self.rings[0].language].since_changed] if is_outdated else self.line

    @property
    def written_era(self) -> HeldWords | None:
        """The model's latest words for just these rings. They are empty if they were refused."""
        numbers = [ring.number for ring in self.rings]
        found = [HeldWords(seq, "text", text) for seq, rings, text in self.rings[0].eras or () if rings == numbers]
        return found[-1] if found else None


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
    if not level:
        line: Line = [f"#{first.number} {dates}{wording.so_far * first.provisional} · ", _held(first, "stage")]
        if first.motto:
            line += [" · “", _held(first, "motto"), "”"]
        if first.text:
            line += [" · ", _held(first, "text")]
        return PageRow(
            level, rings, line, len(text_of(line)) + 1 + len(wording.since_changed) * bool(first.message_seqs)
        )
    heading = f"{dates} · {wording.era.format(count=len(rings))}"
    line = [heading + wording.era_from, _held(first, "stage"), wording.era_to, _held(last, "stage"), "”"]
    row = PageRow(level, rings, line, max(len(text_of(line)), len(heading) + ERA_CHARS) + 1)
    written = row.written_era
    return row._replace(line=[heading, written]) if written and written.text and not last.provisional else row


def _held(entry: PageEntry, field: str) -> HeldWords:
    return HeldWords(entry.seq, field, getattr(entry, field))
