"""Stops a message list that the log has from another starting point.

Such a list has no ids, and is known by its opening. With another opening all of it would be new, erased messages too.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memory_platform.errors import InvalidInputError
from memory_platform.importers.staging import Staging
from memory_platform.log import read
from memory_platform.log.append import seqs_of_keys
from memory_platform.schemas.events import MessagePerceived
from memory_platform.services.database import Connection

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
            used = seqs_of_keys(connection, persona, [each.key for each in batch])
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
