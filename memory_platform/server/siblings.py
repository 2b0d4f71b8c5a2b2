"""What the processes of one server know of each other: who is there, how busy, and each one's figures.

They share one nameless file, so nothing of it outlasts them. Each has a place in it, and writes only there.
"""

import fcntl
import mmap
import os
import tempfile
import threading
import time

from memory_platform.schemas.limits import MAX_SERVER_PROCESSES

# A process that has shown no life for this long gets no new connections.
_SILENCE_S = 1.0
_TABLE_BYTES = 2 * 8 * MAX_SERVER_PROCESSES
_NOTE_BYTES = 8_000_000
_LENGTH_BYTES = 4


class Siblings:
    def __init__(self, place: int = 0, descriptor: int | None = None) -> None:
        """The first process, at place 0, makes the file. The others inherit its descriptor."""
        self.place = place
        self.descriptor = _new_file() if descriptor is None else descriptor
        table = memoryview(mmap.mmap(self.descriptor, _TABLE_BYTES)).cast("d")
        self._seen_at, self._waiting = table[:MAX_SERVER_PROCESSES], table[MAX_SERVER_PROCESSES:]
        self._waiting[place] = 0
        # A lock on a file keeps out only other processes.
        self._lock = threading.Lock()

    def show_life(self) -> None:
        self._seen_at[self.place] = time.monotonic()

    def leave(self) -> None:
        self._seen_at[self.place] = -_SILENCE_S

    def add_waiting(self, count: int) -> None:
        """Only from the event loop."""
        self._waiting[self.place] += count

    def waiting(self) -> dict[int, float]:
        """By the place of each process that is there, its requests whose responses have yet to begin."""
        since = max(0.0, time.monotonic() - _SILENCE_S)
        places = (place for place, at in enumerate(self._seen_at) if at > since or place == self.place)
        return {place: self._waiting[place] for place in places}

    def has_had_company(self) -> bool:
        return any(self._seen_at[1:]) or self.place > 0

    def write_note(self, note: bytes) -> None:
        with self._lock:
            fcntl.lockf(self.descriptor, fcntl.LOCK_EX)
            try:
                os.pwrite(self.descriptor, len(note).to_bytes(_LENGTH_BYTES) + note, _note_at(self.place))
            finally:
                fcntl.lockf(self.descriptor, fcntl.LOCK_UN)

    def read_notes(self) -> dict[int, bytes]:
        """By place. A note outlasts its writer, until the next process at that place writes one."""
        notes = {}
        with self._lock:
            fcntl.lockf(self.descriptor, fcntl.LOCK_SH)
            try:
                for place in range(MAX_SERVER_PROCESSES):
                    if length := int.from_bytes(os.pread(self.descriptor, _LENGTH_BYTES, _note_at(place))):
                        notes[place] = os.pread(self.descriptor, length, _note_at(place) + _LENGTH_BYTES)
            finally:
                fcntl.lockf(self.descriptor, fcntl.LOCK_UN)
        return notes


def _new_file() -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("memory-platform")
    else:
        descriptor, path = tempfile.mkstemp()
        os.remove(path)  # noqa: PTH107
    os.write(descriptor, bytes(_TABLE_BYTES))
    return descriptor


def _note_at(place: int) -> int:
    return _TABLE_BYTES + place * _NOTE_BYTES
