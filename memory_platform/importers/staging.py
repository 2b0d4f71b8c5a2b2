"""Checks every message of an import before any is written, keeping them on disk meanwhile."""

import hashlib
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from memory_platform.errors import InvalidInputError
from memory_platform.memory.perceptions import FIELDS, Perception, checked_perception
from memory_platform.schemas.limits import MAX_IMPORTED_MESSAGES

_BATCH_MESSAGES = 1_000
_BATCH_CHARS = 4_000_000
_IN_MEMORY_BYTES = 16_000_000
_UNKNOWN_FIELDS_NAMED = 10


class Entry(NamedTuple):
    # Such as "chat.jsonl, line 3".
    place: str
    fields: object


class Staged(NamedTuple):
    place: str
    key: str
    perception: Perception


class Staging:
    def __init__(self, scratch_folder: Path) -> None:
        self.count = self.repeated = self.empty = self.mended = self.naive = 0
        self.unknown_fields: set[str] = set()
        self._spool = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(scratch_folder))  # noqa: SIM115
        self._batches = 0

    def close(self) -> None:
        self._spool.close()

    def add_file(self, entries: Iterable[Entry]) -> None:
        batch: list[Staged] = []
        chars = 0
        for staged in self._keyed(entries):
            batch.append(staged)
            chars += len(staged.perception.text)
            if len(batch) == _BATCH_MESSAGES or chars >= _BATCH_CHARS:
                self._store(batch)
                batch, chars = [], 0
        if batch:
            self._store(batch)

    def batches(self) -> Iterator[list[Staged]]:
        """No batch holds one key twice."""
        self._spool.seek(0)
        for _ in range(self._batches):
            yield pickle.load(self._spool)

    def _store(self, batch: list[Staged]) -> None:
        pickle.dump(batch, self._spool)
        self._batches += 1

    def _keyed(self, entries: Iterable[Entry]) -> Iterator[Staged]:
        text_by_id: dict[bytes, int] = {}
        occurrences: Counter[bytes] = Counter()
        for place, fields in entries:
            perception = self._checked(place, fields)
            if perception is None:
                continue
            key = perception.id_key()
            if key is None:
                key = perception.content_key()
                occurrences[_digest(key)] += 1
                key = f"{occurrences[_digest(key)]}:{key}"
            elif _digest(key) not in text_by_id:
                text_by_id[_digest(key)] = hash(perception.text)
            elif text_by_id[_digest(key)] == hash(perception.text):
                self.repeated += 1
                continue
            else:
                raise InvalidInputError(
                    f'{place}: An earlier message of conversation "{perception.conversation}" also has the id '
                    f'"{perception.id}", with another text. Give each its own id, or leave the ids out.'
                )
            self.count += 1
            self.mended += perception.mended
            self.naive += perception.is_naive
            if self.count > MAX_IMPORTED_MESSAGES:
                raise InvalidInputError(f"{place}: One import takes {MAX_IMPORTED_MESSAGES:,} messages. Split it up.")
            yield Staged(place, key, perception)

    def _checked(self, place: str, given: object) -> Perception | None:
        if not isinstance(given, Mapping):
            raise InvalidInputError(f'{place}: A message must be an object, such as {{"text": "Hi"}}.')
        fields = {str(name).strip().lower(): value for name, value in given.items()}
        if len(self.unknown_fields) < _UNKNOWN_FIELDS_NAMED:
            self.unknown_fields.update(sorted(name[:40] for name in fields.keys() - FIELDS)[:_UNKNOWN_FIELDS_NAMED])
        if isinstance(text := fields.get("text"), str) and not text.strip():
            self.empty += 1
            return None
        try:
            return checked_perception(fields)
        except InvalidInputError as error:
            raise InvalidInputError(f"{place}: {error}") from None


def _digest(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=16).digest()
