"""The files beside one that is being read. Discord keeps a channel's name apart from its messages."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property
from glob import escape
from pathlib import Path

from memory_platform.importers.json_stream import JsonStream
from memory_platform.importers.shapes import Record
from memory_platform.importers.source import Neighbours, Source


def _record(source: Source) -> Record:
    value = JsonStream(source).value()
    return value if isinstance(value, dict) else {}


class FolderNeighbours(Neighbours):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def has(self, stem: str) -> bool:
        return any(self._folder.glob(f"{escape(stem)}*"))

    def record(self, pattern: str) -> Record:
        for path in sorted(self._folder.glob(pattern)):
            if path.is_file():
                return _record(Source(str(path), "", path.stat().st_size, lambda: path.open("rb")))  # noqa: B023
        return {}


class ZipNeighbours:
    def __init__(self, names: Iterable[str], source_of: Callable[[str], Source]) -> None:
        self._names = sorted(names)
        self._source_of = source_of
        # Those outside a file's own folder, which many files ask for.
        self._shared: dict[str, Record] = {}

    def of(self, name: str) -> Neighbours:
        return _InZip(self, posixpath.dirname(name))

    def has(self, start: str) -> bool:
        return self._first_from(start).startswith(start)

    def record(self, pattern: str, *, is_shared: bool) -> Record:
        if pattern in self._shared:
            return self._shared[pattern]
        name = self._by_pattern.get(pattern, pattern)
        record = _record(self._source_of(name)) if self._first_from(name) == name else {}
        if is_shared:
            self._shared[pattern] = record
        return record

    def _first_from(self, name: str) -> str:
        place = bisect_left(self._names, name)
        return self._names[place] if place < len(self._names) else ""

    @cached_property
    def _by_pattern(self) -> dict[str, str]:
        """Each name under itself with a `*` for its folder. A search for each file would take too long."""
        patterns = {}
        for name in reversed(self._names):
            folder, file = posixpath.split(name)
            patterns[posixpath.join(posixpath.dirname(folder), "*", file)] = name
        return patterns


class _InZip(Neighbours):
    def __init__(self, archive: ZipNeighbours, folder: str) -> None:
        self._archive = archive
        self._folder = folder

    def has(self, stem: str) -> bool:
        return self._archive.has(posixpath.join(self._folder, stem))

    def record(self, pattern: str) -> Record:
        whole = posixpath.normpath(posixpath.join(self._folder, pattern))
        return self._archive.record(whole, is_shared=pattern.startswith(".."))
