"""A key is used only once, even if its event is erased. What was taken back is imported again under a later key."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from uuid import UUID

from memory_platform.log import read
from memory_platform.log.append import NewEvent, append_one, seqs_of_keys
from memory_platform.schemas.imports import ImportUndone
from memory_platform.services.database import Connection


def release_keys(connection: Connection, persona: UUID, seqs: Iterable[int]) -> None:
    """It takes effect for each of these events once that is erased."""
    spans: list[tuple[int, int]] = []
    for seq in sorted(seqs):
        if spans and spans[-1][1] == seq - 1:
            spans[-1] = (spans[-1][0], seq)
        else:
            spans.append((seq, seq))
    append_one(connection, persona, NewEvent(ImportUndone(spans=tuple(spans))))


class Keys:
    """One persona's keys, as an import sees them."""

    def __init__(self, connection: Connection, persona: UUID) -> None:
        self._connection = connection
        self._persona = persona
        events = read.of_types(connection, persona, [ImportUndone.TYPE])
        spans = sorted(span for event in events if (undone := event.body(ImportUndone)) for span in undone.spans)
        # Spans overlap if an undoing failed, and was tried again.
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in spans:
            self._firsts.append(first)
            self._lasts.append(max(last, self._lasts[-1]) if self._lasts else last)

    def seqs(self, keys: Sequence[str]) -> dict[str, int]:
        """The event behind each key that is in use."""
        return self._follow(keys)[1] if keys else {}

    def to_log_under(self, keys: Sequence[str]) -> list[str]:
        if not self._firsts:
            return list(keys)
        present = self._follow(keys)[0]
        return [present[key] for key in keys]

    def taken_back(self, seqs: Collection[int]) -> set[int]:
        released = [seq for seq in seqs if (place := bisect_right(self._firsts, seq)) and seq <= self._lasts[place - 1]]
        events = read.by_seq(self._connection, self._persona, released) if released else {}
        return {seq for seq, event in events.items() if event.json is None}

    def _follow(self, keys: Sequence[str]) -> tuple[dict[str, str], dict[str, int]]:
        present = {key: key for key in keys}
        seqs: dict[str, int] = {}
        wanted = list(present)
        while wanted:
            used = seqs_of_keys(self._connection, self._persona, [present[key] for key in wanted])
            gone = self.taken_back(used.values())
            found = {key: used[present[key]] for key in wanted if present[key] in used}
            seqs |= {key: seq for key, seq in found.items() if seq not in gone}
            wanted = [key for key, seq in found.items() if seq in gone]
            present |= {key: f"after:{found[key]}:{key}" for key in wanted}
        return present, seqs
