"""Checks every message of an import before any is written, keeping them on disk meanwhile."""

import hashlib
import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from memory_platform.errors import InvalidInputError
from memory_platform.importers.reader import Entry, Found, Page, Remark, Skipped, Statement
from memory_platform.importers.tally import Tally
from memory_platform.memory.perceptions import FIELDS, CheckedPerception, checked_perception
from memory_platform.schemas.limits import MAX_IMPORTED_MESSAGES, MAX_IMPORTED_STATEMENTS
from memory_platform.schemas.values import storable

_BATCH_MESSAGES = 1_000
_BATCH_CHARS = 4_000_000
_IN_MEMORY_BYTES = 16_000_000
_UNKNOWN_FIELDS_NAMED = 10


class Staged(NamedTuple):
    place: str
    key: str
    perception: CheckedPerception
    # What the key is made of: the native rule, which includes the conversation's name; the reader's own key;
    # or only the minute and the words, which another conversation may share.
    basis: Literal["native", "reader", "words"]


class Staging:
    def __init__(self, scratch_folder: Path) -> None:
        self.scratch_folder = scratch_folder
        self.files: list[Tally] = []
        self.count = 0
        self.notes: list[str] = []
        self._spool = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(scratch_folder))  # noqa: SIM115

    def close(self) -> None:
        self._spool.close()

    def add_file(self, found: Iterable[Found], tally: Tally | None = None) -> None:
        """If reading it fails, nothing of the file is staged."""
        tally = tally or Tally()
        batch: list[Staged] = []
        chars = 0
        for staged in self._keyed(found, tally):
            batch.append(staged)
            chars += len(staged.perception.text)
            if len(batch) == _BATCH_MESSAGES or chars >= _BATCH_CHARS:
                self._store(batch, tally)
                batch, chars = [], 0
        if batch:
            self._store(batch, tally)
        self.files.append(tally)
        self.count += tally.count

    def batches(self, file: Tally) -> Iterator[list[Staged]]:
        for offset in file.offsets:
            self._spool.seek(offset)
            yield pickle.load(self._spool)

    def messages(self, file: Tally) -> Iterator[Staged]:
        for batch in self.batches(file):
            yield from batch

    def revise(self, file: Tally, batches: Iterable[list[Staged]]) -> None:
        """Puts these in place of the file's batches, from which they may be read meanwhile."""
        revised = Tally()
        for batch in batches:
            if batch:
                self._store(batch, revised)
        file.offsets = revised.offsets

    def _store(self, batch: list[Staged], tally: Tally) -> None:
        tally.offsets.append(self._spool.seek(0, os.SEEK_END))
        pickle.dump(batch, self._spool)

    def _keyed(self, found: Iterable[Found], tally: Tally) -> Iterator[Staged]:
        text_by_key: dict[int, int] = {}
        occurrences: Counter[int] = Counter()
        conversations: set[int] = set()
        for entry, perception in _with_users(_checked(found, tally)):
            place = tally.place(entry.place)
            staged = _with_key(place, entry, perception)
            if staged.basis == "words" or (staged.basis == "native" and perception.id is None):
                occurrences[said := digest(f"{perception.conversation}\0{staged.key}")] += 1
                staged = staged._replace(key=f"{occurrences[said]}:{staged.key}")
            elif (identity := digest(staged.key)) not in text_by_key:
                text_by_key[identity] = hash(perception.text)
            elif text_by_key[identity] == hash(perception.text):
                tally.repeated += 1
                continue
            else:
                raise InvalidInputError(
                    f'{place}: An earlier message of conversation "{perception.conversation}" also has the id '
                    f'"{perception.id or entry.key}", with another text. Give each its own id, or leave the ids out.'
                )
            tally.add(perception)
            tally.renamable |= staged.basis != "native"
            conversations.add(hash(perception.conversation))
            if self.count + tally.count > MAX_IMPORTED_MESSAGES:
                raise InvalidInputError(f"{place}: One import takes {MAX_IMPORTED_MESSAGES:,} messages. Split it up.")
            yield staged
        tally.conversations = len(conversations)


def digest(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=14).digest())


def _checked(found: Iterable[Found], tally: Tally) -> Iterator[tuple[Entry, CheckedPerception]]:
    for each in found:
        if isinstance(each, Skipped):
            tally.skip(each.place, storable(each.reason))
        elif isinstance(each, Remark):
            tally.remarks.append(each.text)
        elif isinstance(each, Page):
            tally.page = each
        elif isinstance(each, Statement):
            tally.statements.append(each)
            if len(tally.statements) > MAX_IMPORTED_STATEMENTS:
                raise InvalidInputError(
                    f"{tally.name}: One file may hold {MAX_IMPORTED_STATEMENTS:,} anchors and pieces of knowledge. "
                    "Split it up."
                )
        elif perception := _perception(each, tally):
            yield each, perception


def _with_users(messages: Iterable[tuple[Entry, CheckedPerception]]) -> Iterator[tuple[Entry, CheckedPerception]]:
    """A reply that names no user is as private as the line that it answers."""
    latest: dict[str, str] = {}
    for entry, perception in messages:
        if perception.user is not None:
            latest[perception.conversation] = perception.user
        elif perception.role == "user":
            latest.pop(perception.conversation, None)
        elif perception.conversation in latest:
            yield entry, perception._replace(user=latest[perception.conversation])
            continue
        yield entry, perception


def _perception(entry: Entry, tally: Tally) -> CheckedPerception | None:
    if not isinstance(entry.fields, Mapping):
        raise InvalidInputError(f'{tally.place(entry.place)}: A message must be an object, such as {{"text": "Hi"}}.')
    fields = {str(name).strip().lower(): value for name, value in entry.fields.items()}
    if len(tally.unknown_fields) < _UNKNOWN_FIELDS_NAMED:
        unknown = sorted(storable(name[:40]) for name in fields.keys() - FIELDS)
        tally.unknown_fields.update(unknown[:_UNKNOWN_FIELDS_NAMED])
    if isinstance(text := fields.get("text"), str) and not text.strip():
        tally.skip(entry.place, "messages with an empty text")
        return None
    try:
        return checked_perception(fields)
    except InvalidInputError as error:
        raise InvalidInputError(f"{tally.place(entry.place)}: {error}") from None


def _with_key(place: str, entry: Entry, perception: CheckedPerception) -> Staged:
    if entry.key:
        return Staged(place, f"export:{storable(entry.key)}", perception, "reader")
    if not entry.renamable:
        return Staged(place, perception.id_key() or perception.content_key(), perception, "native")
    return Staged(place, words_key(perception), perception, "words")


def words_key(perception: CheckedPerception, shift_minutes: int = 0) -> str:
    """No speaker and no seconds: contacts get renamed, and one phone writes seconds where another doesn't."""
    if perception.at is None:
        return f"words::{perception.text}"
    at = perception.at if perception.is_naive else perception.at.astimezone(UTC)
    at += timedelta(minutes=shift_minutes)
    return f"words:{at.isoformat(timespec='minutes')}:{perception.text}"
