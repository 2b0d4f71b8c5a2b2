"""Finds the files to read in what the user named: a file, a zip or a folder, with the zips inside those."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO

from memory_platform.errors import InvalidInputError
from memory_platform.importers.layouts import sorted_out
from memory_platform.importers.neighbours import FolderNeighbours, ZipNeighbours
from memory_platform.importers.source import ZIP_ERRORS, Source
from memory_platform.schemas.limits import (
    MAX_FILE_BYTES,
    MAX_FILES_INSIDE,
    MAX_ZIP_DEPTH,
    MAX_ZIP_RATIO,
    MAX_ZIPS_INSIDE,
)
from memory_platform.services import files

# Below this, no ratio does harm.
_SMALL_BYTES = 64 << 20
_LISTING_BYTES = 64 << 20
_ZIP_STARTS = (b"PK\3\4", b"PK\5\6")


@dataclass
class Contents:
    sources: list[Source] = field(default_factory=list)
    # The full names of the other files inside.
    passed_over: list[str] = field(default_factory=list)


@contextmanager
def contents_of(path: Path, scratch_folder: Path, shown_as: str | None = None) -> Iterator[Contents]:
    """Every limit is checked here, before any message is read."""
    name = shown_as or str(path)
    with ExitStack() as stack:
        walk = _Walk(name, stack.enter_context(files.scratch_folder(scratch_folder)))
        stack.callback(walk.close)
        if path.is_dir():
            walk.add_folder(path)
        elif path.is_fifo():
            walk.add_file(walk.copy_of_pipe(path), name, path.stem)
        else:
            walk.add_file(path, name, _title(path, path.absolute().parent.name))
        yield walk.contents


class _Allowance:
    """What one zip on disk may unpack to, with all the zips inside it. zipfile unpacks no more than is declared."""

    def __init__(self, name: str, packed_bytes: int) -> None:
        self._name = name
        self._packed_bytes = packed_bytes
        self._most_bytes = min(MAX_FILE_BYTES, max(_SMALL_BYTES, MAX_ZIP_RATIO * packed_bytes))
        self._text_bytes = self._zip_bytes = 0

    def take(self, *, text_bytes: int = 0, zip_bytes: int = 0) -> None:
        self._text_bytes += text_bytes
        self._zip_bytes += zip_bytes
        # An inner zip of photos is as large as it was in the outer one, and only what it grew by counts.
        size = self._text_bytes + max(0, self._zip_bytes - self._packed_bytes)
        if size > self._most_bytes:
            raise InvalidInputError(
                f"{self._name} unpacks to {size:,} bytes or more. The limit is {MAX_FILE_BYTES >> 30} GiB, and "
                f"{MAX_ZIP_RATIO} times the size of the zip. If you trust it, unzip it and import the files."
            )


class _ZipBytes(io.FileIO):
    """zipfile reads a zip's whole list of files at once, and keeps half a kB for each. This sees the list first."""

    check_listing: Callable[[int], None] | None = None

    def read(self, size: int | None = -1) -> bytes:
        if self.check_listing and size and size > _LISTING_BYTES:
            self.check_listing(MAX_FILES_INSIDE + 1)
        data = super().read(size)
        if self.check_listing and data.startswith(b"PK\1\2"):
            self.check_listing(data.count(b"PK\1\2"))
        return data


class _Walk:
    def __init__(self, name: str, copies_folder: Path) -> None:
        self.contents = Contents()
        self._name = name
        self._copies_folder = copies_folder
        self._files = self._zips = 0
        # One zip is open at a time, since a folder may hold more than a process can have open.
        self._open: tuple[Path, zipfile.ZipFile, _ZipBytes] | None = None

    def close(self) -> None:
        if self._open:
            self._open[2].close()
            self._open = None

    def copy_of_pipe(self, path: Path) -> Path:
        """A file is read more than once, and a pipe can't be."""
        with path.open("rb") as pipe, (self._copies_folder / "pipe").open("wb") as copy:
            while copy.tell() <= MAX_FILE_BYTES and (chunk := pipe.read(1 << 20)):
                copy.write(chunk)
        return Path(copy.name)

    def add_folder(self, folder: Path) -> None:
        paths = list(islice(folder.rglob("*"), MAX_FILES_INSIDE + 1))
        self._check_files(len(paths))
        self._files += len(paths)
        chosen = sorted_out([path.relative_to(folder).as_posix() for path in paths if path.is_file()], in_zip=False)
        self.contents.passed_over += [str(folder / name) for name in chosen.others]
        for name in chosen.wanted:
            path = folder / name
            title = _title(path, path.absolute().parent.name)
            self.add_file(path, str(path), title, is_optional=name not in chosen.main, is_inside=True)

    def add_file(self, path: Path, name: str, title: str, is_optional: bool = False, is_inside: bool = False) -> None:
        source = Source(name, title, _size_of(path), lambda: path.open("rb"), is_optional=is_optional)
        with source.open() as file:
            is_zip = file.read(4) in _ZIP_STARTS
        if is_zip:
            self._count_zips(is_inside)
            self._add_zip(path, name, _Allowance(name, source.size), depth=1)
        elif source.size > MAX_FILE_BYTES:
            raise InvalidInputError(f"{name} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it up.")
        else:
            source.neighbours = FolderNeighbours(path.absolute().parent)
            self.contents.sources.append(source)

    def _add_zip(self, path: Path, name: str, allowance: _Allowance, depth: int) -> None:
        try:
            listed = self._archive(path, self._check_files).infolist()
        except InvalidInputError:
            raise
        except (*ZIP_ERRORS, OSError, ValueError):
            raise InvalidInputError(f"{name}: The zip is cut short or damaged. Download it again.") from None
        self._files += len(listed)
        # Windows' own tools have written backslashes.
        members = {each.filename.replace("\\", "/"): each for each in listed if not each.filename.endswith(("/", "\\"))}
        if "[Content_Types].xml" in members:
            raise InvalidInputError(f"{name} is an office document. Save it as CSV or as plain text, and import that.")

        def source_of(inner: str) -> Source:
            opener = partial(self._open_member, path, members[inner])
            title = _title(PurePath(inner), PurePath(name).stem)
            return Source(f"{name}/{inner}", title, members[inner].file_size, opener, in_zip=True)

        def neighbour(inner: str) -> Source:
            allowance.take(text_bytes=members[inner].file_size)
            return source_of(inner)

        chosen = sorted_out(list(members), in_zip=True)
        self.contents.passed_over += [f"{name}/{inner}" for inner in chosen.others]
        zips = [inner for inner in chosen.wanted if inner.lower().endswith(".zip")]
        texts = [inner for inner in chosen.wanted if not inner.lower().endswith(".zip")]
        if zips and depth == MAX_ZIP_DEPTH:
            raise InvalidInputError(
                f"{name} holds further zips, past the limit of {MAX_ZIP_DEPTH} levels. No export does. If you trust "
                "it, unzip it and import the files."
            )
        self._count_zips(len(zips))
        allowance.take(
            text_bytes=sum(members[inner].file_size for inner in texts),
            zip_bytes=sum(members[inner].file_size for inner in zips),
        )
        neighbours = ZipNeighbours(members, neighbour)
        for inner in texts:
            source = source_of(inner)
            source.is_optional, source.neighbours = inner not in chosen.main, neighbours.of(inner)
            self.contents.sources.append(source)
        copies = [self._copy_of(source_of(inner)) for inner in zips]
        for inner, copy in zip(zips, copies, strict=True):
            self._add_zip(copy, f"{name}/{inner}", allowance, depth + 1)

    def _copy_of(self, source: Source) -> Path:
        """To seek in a zip inside a zip is to unpack it from its start each time."""
        with source.open() as packed, tempfile.NamedTemporaryFile(dir=self._copies_folder, delete=False) as copy:
            shutil.copyfileobj(packed, copy)
        return Path(copy.name)

    def _archive(self, path: Path, check_listing: Callable[[int], None] | None = None) -> zipfile.ZipFile:
        if self._open is None or self._open[0] != path or check_listing:
            self.close()
            with ExitStack() as on_failure:
                file = on_failure.enter_context(_ZipBytes(path))
                file.check_listing = check_listing
                self._open = (path, zipfile.ZipFile(file), file)
                file.check_listing = None
                on_failure.pop_all()
        return self._open[1]

    def _open_member(self, path: Path, member: zipfile.ZipInfo) -> IO[bytes]:
        # zipfile puts no bound on what one read of bzip2 or LZMA unpacks to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("it is not compressed with Deflate")
        try:
            return self._archive(path).open(member)
        except ValueError as error:
            raise zipfile.BadZipFile("its header is damaged") from error

    def _check_files(self, more: int) -> None:
        if self._files + more > MAX_FILES_INSIDE:
            raise InvalidInputError(f"{self._name} holds over {MAX_FILES_INSIDE:,} files. Name the ones to import.")

    def _count_zips(self, more: int) -> None:
        self._zips += more
        if self._zips > MAX_ZIPS_INSIDE:
            raise InvalidInputError(f"{self._name} holds over {MAX_ZIPS_INSIDE:,} zips. Name the ones to import.")


def _size_of(path: Path) -> int:
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the path.") from None
    if not path.is_file():
        raise InvalidInputError(f"{path} is a device or a socket. Name a file, a zip or a folder.")
    return size


def _title(path: PurePath, container: str) -> str:
    """Every iPhone export is `_chat.txt`, and every Telegram one `result.json`; what holds it has the real name."""
    return ((path.stem in ("_chat", "result") and container) or path.stem)[:200]
