"""The files beside one that is being read. Discord keeps a channel's name apart from its messages."""

import posixpath
from collections.abc import Callable, Iterable
from fnmatch import filter as matching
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
        self._names = dict.fromkeys(names)
        self._source_of = source_of
        # Those outside a file's own folder, which many files ask for.
        self._shared: dict[str, Record] = {}

    def of(self, name: str) -> Neighbours:
        return _InZip(self, posixpath.dirname(name))

    def has(self, start: str) -> bool:
        return any(name.startswith(start) for name in self._names)

    def record(self, pattern: str, *, is_shared: bool) -> Record:
        if pattern in self._shared:
            return self._shared[pattern]
        found = sorted(matching(self._names, pattern)) if "*" in pattern else [pattern]
        record = _record(self._source_of(found[0])) if found and found[0] in self._names else {}
        if is_shared:
            self._shared[pattern] = record
        return record


class _InZip(Neighbours):
    def __init__(self, archive: ZipNeighbours, folder: str) -> None:
        self._archive = archive
        self._folder = folder

    def has(self, stem: str) -> bool:
        return self._archive.has(posixpath.join(self._folder, stem))

    def record(self, pattern: str) -> Record:
        whole = posixpath.normpath(posixpath.join(self._folder, pattern))
        return self._archive.record(whole, is_shared=pattern.startswith(".."))
