"""Statements that a later edition drops, and a yet later one brings back."""

from collections.abc import Callable, Collection
from typing import NamedTuple
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import seqs_of_keys
from memory_platform.log.event import Event
from memory_platform.services.database import Connection


class Found(NamedTuple):
    # The key that it has, or is to be logged under.
    key: str
    # None if it is to be logged. An erased one stays, so that it never comes back.
    event: Event | None


def find_statements(
    connection: Connection,
    persona: UUID,
    keys: Collection[str],
    ended_among: Callable[[list[int]], Collection[int]],
    taken_back: Callable[[Collection[int]], set[int]] = lambda seqs: set(),
) -> dict[str, Found]:
    """A key is used only once, so a statement that has ended comes back under one made from its last seq."""
    found = {}
    wanted = {key: key for key in keys}
    while wanted:
        seqs = seqs_of_keys(connection, persona, list(wanted.values()))
        events = read.by_seq(connection, persona, seqs.values())
        ended = set(ended_among([seq for seq, event in events.items() if event.json is not None]))
        ended |= taken_back(events)
        for key, tried in wanted.items():
            found[key] = Found(tried, events[seqs[tried]] if tried in seqs else None)
        wanted = {key: f"after:{seqs[tried]}:{key}" for key, tried in wanted.items() if seqs.get(tried) in ended}
    return found
