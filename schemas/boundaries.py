"""How many boundaries are sure of a place in every prompt."""

from collections.abc import Sequence

from memory_platform.schemas.settings import Settings

_LEAST_ROOM_CHARS = 600
# Each is put on a line of its own, after a dash.
_LINE_CHARS = 3


def assured(boundaries: Sequence[str], settings: Settings) -> list[bool]:
    """For each, whether it is never cut. They get half the budget, so that a prompt still fits and holds memories."""
    room = max(_LEAST_ROOM_CHARS, settings.context_chars // 2)
    fitting = []
    for boundary in boundaries:
        size = len(boundary) + _LINE_CHARS
        fitting.append(size <= room)
        if size <= room:
            room -= size
    return fitting


def notes_on_boundaries(boundaries: Sequence[str], settings: Settings) -> list[str]:
    left_over = assured(boundaries, settings).count(False)
    if not (left_over and settings.anchors):
        return []
    needed = 2 * sum(len(boundary) + _LINE_CHARS for boundary in boundaries)
    return [
        f"{left_over:,} of the {len(boundaries):,} boundaries don't fit in half of the context's budget, and may be "
        f"cut from a prompt. Shorten them, or run: memory-platform persona set context_chars {needed}"
    ]
