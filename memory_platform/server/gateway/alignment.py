"""Setting a client's history beside the stored conversation. Pure functions.

Where a request can be read in two ways, the reading that retracts less wins.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from memory_platform.server.gateway.dialogue import Line

COMPARED_CHARS = 500
_SIMILAR = 0.5
# More lines than this, missing from the middle at once, were trimmed to fit a window.
_MOST_DELETED = 8
# A shorter reply could have been given in any conversation.
_DISTINCTIVE_BYTES = 30

Pairs = list[tuple[int, int]]


class Stored(NamedTuple):
    seq: int
    role: str
    digest: bytes
    at: datetime
    text: str
    # For a reply that was generated here, its message.
    answers: int | None
    kept: bool
    live: bool
    # It is the reply that will be kept if no request says otherwise.
    waits: bool


@dataclass(frozen=True)
class Alignment:
    # By the place of the client's line. A line that is missing here is new, unless it comes before `first`.
    matched: dict[int, Stored] = field(default_factory=dict)
    first: int = 0
    dropped: list[Stored] = field(default_factory=list)
    # A reply that the client neither shows nor contradicts.
    assumed: Stored | None = None
    # Those that are the same on both sides, even if they must be stored anew.
    shared: list[Stored] = field(default_factory=list)


def align(
    thread: Sequence[Stored], lines: Sequence[Line], *, is_whole: bool = False, goes_on: bool = False
) -> Alignment:
    """With `goes_on`, the client holds more after its last line, such as a tool's result or a reply to continue."""
    stored = list(_with_shown_replies(thread, lines))
    pairs = _single(thread, stored, lines[0], is_whole, goes_on) if len(lines) == 1 else _common(stored, lines)
    if not pairs:
        if is_whole and stored and _is_edit(stored[0], lines[0]):
            return Alignment(dropped=[each for each in stored if each.kept])
        return Alignment(assumed=next((each for each in thread if each.waits), None))
    first, dropped = _edited_front([each for each in stored[: pairs[0][1]] if each.kept], lines[: pairs[0][0]])
    for (line, place), (next_line, next_place) in pairwise(pairs):
        gap = [each for each in stored[place + 1 : next_place] if each.kept]
        dropped += gap if len(gap) <= _MOST_DELETED or next_line > line + 1 else []
    if not (goes_on and pairs[-1][0] == len(lines) - 1):
        dropped += [each for each in stored[pairs[-1][1] + 1 :] if each.kept]
    # A reply falls with its message.
    fallen = {each.seq for each in dropped}
    matched = {line: stored[place] for line, place in pairs if stored[place].answers not in fallen}
    return Alignment(matched, first, dropped, None, [stored[place] for _, place in pairs])


def is_same_chat(thread: Sequence[Stored], alignment: Alignment, *, is_recent: bool) -> bool:
    """For a request that names no conversation. Many chats open alike, so only a reply of ours proves it."""
    shared = alignment.shared
    latest = max((each.seq for each in thread if each.role == "user"), default=0)
    ours = [each for each in shared if each.answers and (each.kept or each.answers == latest)]
    if ours and (len(shared) > 1 or len(ours[0].text.encode()) >= _DISTINCTIVE_BYTES):
        return True
    if alignment.dropped or not shared:
        return False
    return len(shared) > 2 or (is_recent and all(each in shared for each in thread if each.kept))


def _with_shown_replies(thread: Sequence[Stored], lines: Sequence[Line]) -> Iterator[Stored]:
    """The lines that are kept, and after each message those of its other replies that the client holds."""
    shown = {line.digest for line in lines}
    kept = {(each.answers, each.digest) for each in thread if each.kept}
    others: dict[int | None, dict[bytes, Stored]] = defaultdict(dict)
    for each in thread:
        if not each.kept and each.digest in shown and (each.answers, each.digest) not in kept:
            others[each.answers][each.digest] = each
    for each in thread:
        if each.kept:
            yield each
            yield from others[each.seq].values()


def _single(thread: Sequence[Stored], stored: Sequence[Stored], line: Line, is_whole: bool, goes_on: bool) -> Pairs:
    """A client that sends no history may well say the same thing twice."""
    said = [place for place, each in enumerate(stored) if each.role == "user"]
    if said and (last := stored[said[-1]]).digest == line.digest:
        is_answered = last != stored[-1] or any(each.answers == last.seq for each in thread)
        if len(said) == 1 or goes_on or not is_answered:
            return [(0, said[-1])]
    return [(0, 0)] if is_whole and stored and stored[0].digest == line.digest else []


def _common(stored: Sequence[Stored], lines: Sequence[Line]) -> Pairs:
    ours, theirs = [each.digest for each in stored], [line.digest for line in lines]
    latest = max((place for place, each in enumerate(stored) if each.role == "user"), default=0)
    if ours[: latest + 1] != theirs and ours[-len(theirs) + 1 :] == theirs[:-1]:
        return list(enumerate(range(len(ours) - len(theirs) + 1, len(ours))))
    # Backwards, so that of two equal stretches the later is found.
    blocks = SequenceMatcher(None, ours[::-1], theirs[::-1], autojunk=False).get_matching_blocks()
    pairs = sorted((len(theirs) - 1 - b - n, len(ours) - 1 - a - n) for a, b, size in blocks for n in range(size))
    is_chance = len(pairs) == 1 and pairs[0][0] != pairs[0][1] and pairs[0][1] < latest
    return [] if is_chance else pairs


def _edited_front(stored: Sequence[Stored], lines: Sequence[Line]) -> tuple[int, list[Stored]]:
    """Before the first match, what is missing was trimmed, and what is new is an edit, or else a preamble."""
    facing = list(zip(stored[::-1], lines[::-1], strict=False))
    is_untrimmed = len(facing) == len(stored) and all(old.role == new.role for old, new in facing)
    edited = []
    for old, new in facing:
        if not (is_untrimmed or _is_edit(old, new)):
            break
        edited.append(old)
    return len(lines) - len(edited), edited


def _is_edit(old: Stored, new: Line) -> bool:
    likeness = SequenceMatcher(None, old.text, new.text[:COMPARED_CHARS], autojunk=False).ratio()
    return old.role == new.role and likeness >= _SIMILAR
