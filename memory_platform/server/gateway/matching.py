"""Which of a client's lines are which of the stored ones. Pure functions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from typing import NamedTuple

from memory_platform.memory.lines import digest_of
from memory_platform.server.gateway.dialogue import Line

# For each line that both sides have: its place among the client's lines, and among the stored ones.
Pairs = list[tuple[int, int]]


class Stored(NamedTuple):
    seq: int
    role: str
    digest: bytes
    at: datetime
    # Only its start.
    text: str
    size_bytes: int
    speaker: str | None
    user: str | None
    # For a reply that was generated here, its message.
    answers: int | None
    # These two are described in MessagePerceived.
    follows: int | None
    missing: list[int] | None
    kept: bool
    live: bool
    # It is the reply that will be kept if no request says otherwise.
    waits: bool


def with_shown_replies(thread: Sequence[Stored], lines: Sequence[Line]) -> Iterator[Stored]:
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


def with_stored_speakers(thread: Sequence[Stored], lines: Sequence[Line]) -> list[Line]:
    """A request names only who speaks now. Its earlier lines may be someone else's, or under an earlier name."""
    known = {each.digest for each in thread}
    speakers = {each.speaker or each.user for each in thread if each.role == "user"}
    renamed = []
    for line in lines[:-1]:
        if line.role == "user" and line.digest not in known:
            digests = known.intersection(digest_of("user", line.text, speaker) for speaker in speakers)
            line = line._replace(digest=min(digests, default=line.digest))
        renamed.append(line)
    return [*renamed, lines[-1]]


def pair_single(thread: Sequence[Stored], stored: Sequence[Stored], line: Line, *, goes_on: bool) -> Pairs:
    """A client that sends no history may well say the same thing twice."""
    said = [place for place, each in enumerate(stored) if each.role == "user"]
    if not said or (last := stored[said[-1]]).digest != line.digest:
        return []
    is_latest = last == stored[-1]
    is_answered = not is_latest or any(each.answers == last.seq for each in thread)
    is_first_again = len(said) == 1 and is_latest
    return [(0, said[-1])] if goes_on or is_first_again or not is_answered else []


def pair_history(stored: Sequence[Stored], lines: Sequence[Line]) -> Pairs:
    ours, theirs = [each.digest for each in stored], [line.digest for line in lines]
    latest = max((place for place, each in enumerate(stored) if each.role == "user"), default=0)
    if ours[: latest + 1] != theirs and (window := _as_window(ours, theirs[:-1])):
        return window
    # Backwards, so that of two equal stretches the later is found.
    blocks = SequenceMatcher(None, ours[::-1], theirs[::-1], autojunk=False).get_matching_blocks()
    pairs = sorted((len(theirs) - 1 - b - n, len(ours) - 1 - a - n) for a, b, size in blocks for n in range(size))
    if pairs and _is_chance(pairs, len(theirs) - 1, latest):
        pairs.pop()
    return pairs


def _as_window(ours: Sequence[bytes], history: Sequence[bytes]) -> Pairs:
    """If the history is the end of the stored lines, perhaps after their opening. Repeated lines can't mislead this."""
    recent = 0
    while recent < min(len(ours), len(history)) and ours[-1 - recent] == history[-1 - recent]:
        recent += 1
    pinned = len(history) - recent
    if not recent or pinned + recent > len(ours) or history[:pinned] != ours[:pinned]:
        return []
    if pinned and history == ours[: len(history)]:
        return []
    return list(enumerate([*range(pinned), *range(len(ours) - recent, len(ours))]))


def _is_chance(pairs: Pairs, last_line: int, latest_message: int) -> bool:
    """Whether the last pair is only a phrase that was said before, such as "ok"."""
    line, place = pairs[-1]
    if place >= latest_message:
        return False
    if len(pairs) == 1:
        return line != place
    return line == last_line and pairs[-2] != (line - 1, place - 1)
