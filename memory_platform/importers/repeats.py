"""Messages with neither id nor time: which are said again, and which a program only sends again.

A list of them is known by its opening. With another opening all of it would be new, erased messages too, so one that
the log has from another starting point is stopped.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.importers.keys import Keys
from memory_platform.importers.staging import Staged, Staging
from memory_platform.importers.tally import Tally
from memory_platform.log import read
from memory_platform.memory.perceptions import CheckedPerception
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection, one_row

RETRY_WINDOW = timedelta(minutes=10)
# How many messages of other conversations may have come between a call and its retry.
_OTHERS_SEARCHED = 1_000


def keep_repeats(connection: Connection, persona: UUID, staging: Staging, call: Tally, *, live: bool) -> None:
    """Gives each real repeat a key of its own."""
    if not call.undated:
        return
    keys = [each.key for each in staging.messages(call)]
    used = Keys(connection, persona).seqs(keys)
    if not any(each.perception.has_only_words and each.key in used for each in staging.messages(call)):
        return
    # A repeat in a history is keyed with its neighbour, which makes it known when that history is sent again.
    neighbours = [*keys[1:2], *keys[:-1]] or [""]
    second_keys = [f"beside:{neighbour}\0{key}" for neighbour, key in zip(neighbours, keys, strict=True)]
    used |= Keys(connection, persona).seqs(second_keys)
    seqs = [used.get(second, used.get(key)) for key, second in zip(keys, second_keys, strict=True)]
    retried = _retried(connection, persona, [each.perception for each in staging.messages(call)])
    head = read.head(connection, persona)

    def revised() -> Iterator[list[Staged]]:
        position = -1
        for batch in staging.batches(call):
            stored = [seq for seq in seqs[position + 1 : position + 1 + len(batch)] if seq]
            erased = {seq for seq, event in read.by_seq(connection, persona, stored).items() if event.json is None}
            kept = []
            for each in batch:
                position += 1
                is_free = seqs[position] is None or not each.perception.has_only_words
                is_resent_history = not live and (seqs[position] in erased or _is_in_stored_run(seqs, position))
                if is_free or position < retried or is_resent_history:
                    kept.append(each)
                elif live or len(keys) == 1:
                    kept.append(each._replace(key=f"repeat:{head}:{each.key}"))
                else:
                    kept.append(each._replace(key=second_keys[position]))
            yield kept

    staging.revise(call, revised())


def _is_in_stored_run(seqs: list[int | None], position: int) -> bool:
    """Whether it and a neighbour are both stored, in this order."""
    for start in range(max(position - 1, 0), min(position + 1, len(seqs) - 1)):
        first, second = seqs[start], seqs[start + 1]
        if first and second and first < second:
            return True
    return False


def _retried(connection: Connection, persona: UUID, sent: list[CheckedPerception]) -> int:
    """How many of the first messages have just been logged, with nothing said in their conversations since."""
    [now] = one_row(connection, "SELECT clock_timestamp()", [])
    wanted = read.EventFilter([MessagePerceived.TYPE], after=read.position_at(connection, persona, now - RETRY_WINDOW))
    conversations = {each.conversation for each in sent}
    latest = []
    for event in read.search(connection, persona, wanted, len(sent) + _OTHERS_SEARCHED):
        message = event.body(MessagePerceived)
        if message and message.conversation in conversations:
            latest.append(_said(message))
    opening = [_said(each) for each in sent]
    for count in range(min(len(latest), len(opening)), 0, -1):
        if latest[-count] == opening[0] and latest[-count:] == opening[:count]:
            return count
    return 0


def _said(message: CheckedPerception | MessagePerceived) -> int:
    return hash((message.conversation, message.speaker, message.user, message.role, message.text))


_CONVINCING_RUN = 3
# Enough where the run reaches the end of either conversation.
_CONVINCING_END = 2
_PLACES_OF_A_TEXT = 20


class _Line(NamedTuple):
    conversation: str
    position: int
    place: str


class _Run(NamedTuple):
    last: _Line
    length: int


@dataclass
class _Lists:
    """The import's lists whose opening the log doesn't know."""

    lines: dict[int, list[_Line]] = field(default_factory=lambda: defaultdict(list))
    lengths: dict[str, int] = field(default_factory=dict)
    # Of all its lists. What one import holds side by side is meant to be so.
    names: set[str] = field(default_factory=set)


def refuse_trimmed_lists(connection: Connection, persona: UUID, staging: Staging) -> None:
    lists = _new_lists(connection, persona, staging)
    if not lists.lengths:
        return
    runs: dict[str, list[_Run]] = {}
    erased = 0
    erased_before: dict[str, int] = {}
    for event in read.scan(connection, persona, types=[MessagePerceived.TYPE]):
        message = event.body(MessagePerceived)
        if message is None:
            erased += 1
        elif message.conversation not in lists.names:
            name = message.conversation
            lines = lists.lines.get(hash((message.role, message.text)), [])
            runs[name] = _continued(runs.get(name), lines, gap=erased - erased_before.get(name, 0))
            erased_before[name] = erased
            for run in runs[name]:
                is_at_end = run.last.position + 1 == lists.lengths[run.last.conversation]
                if run.length >= (_CONVINCING_END if is_at_end else _CONVINCING_RUN):
                    raise _refusal(run, name)
    for name, unbroken in runs.items():
        for run in unbroken:
            if run.length >= _CONVINCING_END:
                raise _refusal(run, name)


def _new_lists(connection: Connection, persona: UUID, staging: Staging) -> _Lists:
    lists = _Lists()
    for file in staging.files:
        if file.format != "openai":
            continue
        for batch in staging.batches(file):
            used = Keys(connection, persona).seqs([each.key for each in batch])
            for each in batch:
                name = each.perception.conversation
                if name not in lists.names and each.key not in used:
                    lists.lengths[name] = 0
                lists.names.add(name)
                if name in lists.lengths:
                    lines = lists.lines[hash((each.perception.role, each.perception.text))]
                    if len(lines) < _PLACES_OF_A_TEXT:
                        lines.append(_Line(name, lists.lengths[name], each.place))
                    lists.lengths[name] += 1
    return lists


def _continued(runs: list[_Run] | None, lines: list[_Line], gap: int) -> list[_Run]:
    """The runs after one more stored message, which reads as these lines do. `gap` erased ones may lie before it."""
    if runs is None:
        # The stored conversation is the one that was trimmed, or else they simply open alike.
        return [_Run(line, 1) for line in lines if line.position > 0]
    continued = []
    for line in lines:
        lengths = [
            run.length
            for run in runs
            if run.last.conversation == line.conversation and 0 < line.position - run.last.position <= gap + 1
        ]
        if lengths or line.position <= gap:
            continued.append(_Run(line, max(lengths, default=0) + 1))
    return continued


def _refusal(run: _Run, stored: str) -> InvalidInputError:
    return InvalidInputError(
        f'{run.last.place}: This list repeats messages of the stored conversation "{stored}" but starts elsewhere, '
        "so they would be added twice. Import it from the same first message as before, or with only its new "
        "messages. If it is another chat, give: --format jsonl --conversation NAME"
    )
