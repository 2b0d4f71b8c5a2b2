"""What a person is shown before an erasure: the lines that go, those in doubt, and a count of the rest."""

from typing import NamedTuple

from memory_platform.schemas.audit import Affected, Erasure

_MOST_LINES = 20
_MOST_DOUBTFUL = 8


class Preview(NamedTuple):
    lines: list[Affected]
    # The lines for which there is no room.
    more_lines: int
    # Forks' copies of the lines, summaries that are made again without them, and events that hold no words.
    others: int
    doubtful: list[Affected]
    more_doubtful: int


def preview_of(erasure: Erasure) -> Preview:
    """What was chosen comes before what only follows from it, if there isn't room for both."""
    lines = _each_once([each for each in erasure.events if each.is_line])
    first = set(sorted(lines, key=lambda each: not each.why.startswith("chosen"))[:_MOST_LINES])
    shown, doubtful = [each for each in lines if each in first], _each_once(erasure.doubtful)
    others = erasure.erased - len(lines)
    return Preview(
        shown, len(lines) - len(shown), others, doubtful[:_MOST_DOUBTFUL], max(0, len(doubtful) - _MOST_DOUBTFUL)
    )


def _each_once(events: list[Affected]) -> list[Affected]:
    once: dict[tuple[int, str | None], Affected] = {}
    for each in events:
        once.setdefault((each.seq, each.text), each)
    return list(once.values())
