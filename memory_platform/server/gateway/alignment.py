"""Which of a client's lines are which of the stored ones, and what that says about the conversation. Pure functions.

A line that a request lacks may have been deleted. It may also lie outside the client's window, or on another branch of
the chat. So it is dropped only on evidence that those other readings don't explain.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from memory_platform.memory.lines import digest_of
from memory_platform.server.gateway.dialogue import ClientLine

# For each line that both sides have: its place among the client's lines, and among the stored ones.
Pairs = list[tuple[int, int]]


class StoredLine(NamedTuple):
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


def with_shown_replies(thread: Sequence[StoredLine], lines: Sequence[ClientLine]) -> Iterator[StoredLine]:
    """The lines that are kept, and after each message those of its other replies that the client holds."""
    shown = {line.digest for line in lines}
    kept = {(each.answers, each.digest) for each in thread if each.kept}
    others: dict[int | None, dict[bytes, StoredLine]] = defaultdict(dict)
    for each in thread:
        if not each.kept and each.digest in shown and (each.answers, each.digest) not in kept:
            others[each.answers][each.digest] = each
    for each in thread:
        if each.kept:
            yield each
            yield from others[each.seq].values()


def with_stored_speakers(thread: Sequence[StoredLine], lines: Sequence[ClientLine]) -> list[ClientLine]:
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


def pair_single(
    thread: Sequence[StoredLine], stored: Sequence[StoredLine], line: ClientLine, *, goes_on: bool
) -> Pairs:
    """A client that sends no history may well say the same thing twice."""
    said = [place for place, each in enumerate(stored) if each.role == "user"]
    if not said:
        return []
    last = stored[said[-1]]
    if last.digest != line.digest:
        return []
    is_latest = last == stored[-1]
    is_answered = not is_latest or any(each.answers == last.seq for each in thread)
    is_first_again = len(said) == 1 and is_latest
    return [(0, said[-1])] if goes_on or is_first_again or not is_answered else []


def pair_history(stored: Sequence[StoredLine], lines: Sequence[ClientLine]) -> Pairs:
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


COMPARED_CHARS = 500
# In `follows`: the request showed no line that is stored.
NOTHING = 0

_SIMILAR = 0.5
# More lines than this, missing at once, were trimmed to fit a window.
_MOST_DELETED = 8
# A client may keep up to this many lines of the opening in view while it trims those after them.
_MOST_PINNED = 6
# Windows are measured in tokens, and we count bytes.
_SIZE_MARGIN = 1.25
# A shorter reply could have been given in any conversation.
_DISTINCTIVE_BYTES = 30

# What the request's headers say: nothing; which conversation it is; or that too, from a client that sends it whole.
Naming = Literal["unnamed", "named", "whole"]


@dataclass
class Alignment:
    # By the place of the client's line. A line that is missing here is new, unless it comes before `first`.
    matched: dict[int, StoredLine] = field(default_factory=dict)
    first: int = 0
    dropped: list[StoredLine] = field(default_factory=list)
    # Lines from the middle that may have been deleted. A later request can show that they were.
    missing: list[StoredLine] = field(default_factory=list)
    # The stored lines that come after the last one that both sides have.
    passed: list[StoredLine] = field(default_factory=list)
    # What the new lines follow, if that is not the end of the stored conversation.
    follows: int | None = None
    # Replies that the client neither shows nor contradicts.
    assumed: list[StoredLine] = field(default_factory=list)
    # Those that are the same on both sides, even if they must be stored anew.
    shared: list[StoredLine] = field(default_factory=list)


def align(
    thread: Sequence[StoredLine], lines: Sequence[ClientLine], naming: Naming, user: str | None, *, goes_on: bool
) -> Alignment:
    """With `goes_on`, the client holds more after its last line, such as a tool's result or a reply to continue."""
    stored = list(with_shown_replies(thread, lines))
    pairs = pair_history(stored, lines) if len(lines) > 1 else pair_single(thread, stored, lines[0], goes_on=goes_on)
    alignment = Alignment(shared=[stored[place] for _, place in pairs])
    if pairs:
        _read_front(alignment, stored, lines, pairs, naming)
        _read_middle(alignment, stored, lines, pairs)
        if not (goes_on and pairs[-1][0] == len(lines) - 1):
            _read_end(alignment, stored, lines, pairs, naming)
    elif naming == "whole" and _starts_over(stored, lines):
        if stored[0].digest == lines[0].digest:
            pairs = [(0, 0)]
        alignment.dropped = _kept(stored[len(pairs) :])
    elif stored:
        alignment.follows = NOTHING

    others = {each.seq for each in thread if each.user not in (None, user)}
    alignment.dropped = [each for each in alignment.dropped if others.isdisjoint((each.seq, each.answers))]
    # A reply falls with its message.
    fallen = {each.seq for each in alignment.dropped}
    alignment.matched = {line: stored[place] for line, place in pairs if stored[place].answers not in fallen}
    decided = fallen | {seq for _, place in pairs for seq in (stored[place].seq, stored[place].answers)}
    alignment.assumed = [each for each in thread if each.waits and each.answers not in decided]
    return alignment


def is_same_chat(thread: Sequence[StoredLine], alignment: Alignment, *, is_recent: bool) -> bool:
    """For a request that names no conversation. Many chats open alike, so only a reply of ours speaks for it."""
    shared = alignment.shared
    latest = max((each.seq for each in thread if each.role == "user"), default=0)
    ours = [each for each in shared if each.answers and (each.kept or each.answers == latest or each.waits)]
    if ours and (len(shared) > 1 or ours[0].size_bytes >= _DISTINCTIVE_BYTES):
        return True
    if alignment.dropped or alignment.passed or not shared:
        return False
    return len(shared) > 2 or (is_recent and all(each in shared for each in thread if each.kept))


def _starts_over(stored: Sequence[StoredLine], lines: Sequence[ClientLine]) -> bool:
    """Whether the first message was edited or sent again. A client that has never sent its history just goes on."""
    later_messages = [each for each in stored[1:] if each.role == "user"]
    sends_history = bool(later_messages) and all(each.follows is None for each in later_messages)
    return len(lines) == 1 and sends_history and _is_alike(stored[0], lines[0])


def _read_front(
    alignment: Alignment, stored: Sequence[StoredLine], lines: Sequence[ClientLine], pairs: Pairs, naming: Naming
) -> None:
    """Before the first match, what is missing was trimmed, and what is new is an edit, or else a preamble."""
    first_line, first_place = pairs[0]
    old, new = _kept(stored[:first_place]), lines[:first_line]
    edited = _edited(old, new)
    if len(old) <= len(new) and _roles(old) == _roles(new[len(new) - len(old) :]):
        alignment.first = len(new) - len(old)
        alignment.dropped += old if edited or naming == "whole" else []
    else:
        alignment.first = len(new) - len(edited)
        alignment.dropped += edited


def _read_middle(alignment: Alignment, stored: Sequence[StoredLine], lines: Sequence[ClientLine], pairs: Pairs) -> None:
    for number, ((line, place), (next_line, next_place)) in enumerate(pairwise(pairs), start=1):
        gap, new = _kept(stored[place + 1 : next_place]), _news(lines[line + 1 : next_line])
        if not gap or _is_other_branch(stored[place], gap, stored[next_place]):
            continue
        edited = _edited(gap, new)
        is_other_reply = all(each.answers and each.answers == stored[place].answers for each in gap)
        if is_other_reply or (_roles(gap) == _roles(new) and (edited or len(gap) == 1)):
            alignment.dropped += gap
        elif edited:
            alignment.dropped += edited
        elif len(gap) <= _MOST_DELETED and (before := _said_here(alignment.shared[:number])) > _MOST_PINNED:
            later = [(stored[each], lines[at + 1 :]) for at, each in pairs[number:] if stored[each].missing]
            # No window keeps more of a chat's start than of its end.
            is_no_window = not new and before > len(lines) - next_line
            if is_no_window or any(_would_fit_again(gap, message, since) for message, since in later):
                alignment.dropped += gap
            elif not any(_was_missing(gap, message) for message, _ in later):
                alignment.missing += gap


def _read_end(
    alignment: Alignment, stored: Sequence[StoredLine], lines: Sequence[ClientLine], pairs: Pairs, naming: Naming
) -> None:
    """The request leaves the stored conversation at its last match. It replaces what came next, or forks from it."""
    line, place = pairs[-1]
    last, new = stored[place], _news(lines[line + 1 :])
    alignment.passed = _kept(stored[place + 1 :])
    is_past_opening = naming == "whole" or _said_here(alignment.shared) > _MOST_PINNED
    for branch in _branches_after(last, alignment.passed):
        old_message = next((each for each in branch if each.role == "user"), None)
        new_message = next((each for each in new if each.role == "user"), None)
        if old_message is None or (new_message and last.live and _is_alike(old_message, new_message)):
            is_replaced = True
        else:
            is_replaced = naming != "unnamed" and (is_past_opening or not new)
        if is_replaced:
            alignment.dropped += branch
    if any(each not in alignment.dropped for each in alignment.passed):
        alignment.follows = last.seq


def _branches_after(last: StoredLine, passed: Sequence[StoredLine]) -> list[list[StoredLine]]:
    """The stretches of `passed` that go on from `last`."""
    stretches: list[tuple[int, list[StoredLine]]] = []
    for each in passed:
        if each.follows is not None:
            stretches.append((each.follows, []))
        elif not stretches:
            stretches.append((each.answers or last.seq, []))
        stretches[-1][1].append(each)
    return [stretch for follows, stretch in stretches if follows == last.seq]


def _is_other_branch(before: StoredLine, gap: Sequence[StoredLine], after: StoredLine) -> bool:
    """The client never held these lines between those two, so it can't have deleted them."""
    if after.answers == before.seq and "user" in _roles(gap):
        return True
    return any(each.follows is not None for each in (*gap, after))


def _was_missing(gap: Sequence[StoredLine], message: StoredLine) -> bool:
    return {each.seq for each in gap} <= set(message.missing or ())


def _would_fit_again(gap: Sequence[StoredLine], message: StoredLine, since: Sequence[ClientLine]) -> bool:
    """The history has grown by more than the gap since `message`, and lost no more. So no window made the gap."""
    grown_bytes = sum(len(line.text.encode()) for line in since)
    needed_bytes = _SIZE_MARGIN * sum(each.size_bytes for each in gap)
    return _was_missing(gap, message) and len(since) >= len(gap) and grown_bytes >= needed_bytes


def _edited(old: Sequence[StoredLine], new: Sequence[ClientLine]) -> list[StoredLine]:
    """Those that face a line much like them, counting each role's lines from the end."""
    edited = []
    for role in ("user", "assistant"):
        ours = [each for each in old[::-1] if each.role == role]
        theirs = [line for line in new[::-1] if line.role == role and not line.is_withheld]
        edited += [each for each, line in zip(ours, theirs, strict=False) if _is_alike(each, line)]
    return edited


def _is_alike(old: StoredLine, new: ClientLine) -> bool:
    if old.role != new.role:
        return False
    return SequenceMatcher(None, old.text, new.text[:COMPARED_CHARS], autojunk=False).ratio() >= _SIMILAR


def _said_here(lines: Sequence[StoredLine]) -> int:
    """A greeting or examples that came with the chat don't count."""
    return sum(each.live for each in lines)


def _news(lines: Sequence[ClientLine]) -> list[ClientLine]:
    return [line for line in lines if not line.is_withheld]


def _kept(lines: Sequence[StoredLine]) -> list[StoredLine]:
    return [each for each in lines if each.kept]


def _roles(lines: Sequence[StoredLine | ClientLine]) -> list[str]:
    return [each.role for each in lines]
