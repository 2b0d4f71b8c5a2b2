"""Finds the files to read in what the user named: a file, a zip or a folder."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from memory_platform.errors import InvalidInputError
from memory_platform.importers.source import ZIP_ERRORS, Source
from memory_platform.schemas.limits import MAX_FILE_BYTES, MAX_FILES_INSIDE, MAX_ZIP_RATIO

# An export's main files. Where there are any, the rest are its settings and attachments.
_MAIN = re.compile(r"conversations(-\d+)?\.json|result\.json|card\.json|_chat\.txt|.*whatsapp.*\.txt", re.IGNORECASE)
_TEXT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".md", ".markdown", ".af")
# Below this, no ratio does harm.
_SMALL_BYTES = 64 << 20


class Contents(NamedTuple):
    sources: list[Source]
    # The names of the other files inside.
    passed_over: list[str]
    # Whether the sources were picked by their endings alone, so that some may hold no history.
    is_mixed: bool = False


@contextmanager
def contents_of(path: Path, scratch_folder: Path) -> Iterator[Contents]:
    if path.is_dir():
        yield _in_folder(path)
        return
    if path.is_fifo():
        with tempfile.NamedTemporaryFile(dir=scratch_folder) as copy:
            yield Contents([_within_limit(_from_pipe(path, copy))], [])
        return
    source = _on_disk(path)
    if not source.start.startswith((b"PK\3\4", b"PK\5\6")):
        yield Contents([_within_limit(source)], [])
        return
    try:
        archive = zipfile.ZipFile(path)
    except (*ZIP_ERRORS, OSError, ValueError):
        raise source.refusal("", "The zip is cut short or damaged. Download it again.") from None
    with archive:
        yield _in_zip(path, archive)


def _on_disk(path: Path) -> Source:
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the path.") from None
    if not path.is_file():
        raise InvalidInputError(f"{path} is a device or a socket. Name a file, a zip or a folder.")
    return Source(str(path), _title(path, path.absolute().parent.name), size, lambda: path.open("rb"))


def _from_pipe(path: Path, copy: IO[bytes]) -> Source:
    """A file is read more than once, and a pipe can't be."""
    with path.open("rb") as pipe:
        while copy.tell() <= MAX_FILE_BYTES and (chunk := pipe.read(1 << 20)):
            copy.write(chunk)
    copy.flush()
    return Source(str(path), path.stem, copy.tell(), lambda: Path(copy.name).open("rb"))


def _within_limit(source: Source) -> Source:
    if source.size > MAX_FILE_BYTES:
        raise InvalidInputError(f"{source.name} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it up.")
    return source


def _in_folder(folder: Path) -> Contents:
    paths = list(islice(folder.rglob("*"), MAX_FILES_INSIDE + 1))
    _check_count(folder, len(paths))
    wanted, others = _sorted_out([str(path.relative_to(folder)) for path in paths if path.is_file()], main_only=False)
    return Contents([_within_limit(_on_disk(folder / name)) for name in wanted], others, is_mixed=True)


def _in_zip(path: Path, archive: zipfile.ZipFile) -> Contents:
    _check_count(path, len(archive.infolist()))
    members = {member.filename: member for member in archive.infolist() if not member.filename.endswith("/")}
    if "[Content_Types].xml" in members:
        raise InvalidInputError(f"{path} is an office document. Save it as CSV or as plain text, and import that.")
    has_main = any(_MAIN.fullmatch(PurePath(name).name) for name in members)
    wanted, others = _sorted_out(list(members), main_only=has_main)
    # zipfile never unpacks more than a member declares.
    size = sum(members[name].file_size for name in wanted)
    if size > MAX_FILE_BYTES or size > max(_SMALL_BYTES, MAX_ZIP_RATIO * path.stat().st_size):
        raise InvalidInputError(
            f"{path} unpacks to {size:,} bytes of text. The limit is {MAX_FILE_BYTES >> 30} GiB, and {MAX_ZIP_RATIO} "
            "times the size of the zip. If you trust it, unzip it and import the files."
        )
    sources = [
        Source(
            f"{path}/{name}",
            _title(PurePath(name), path.stem),
            members[name].file_size,
            partial(_open_member, archive, members[name]),
            in_zip=True,
        )
        for name in wanted
    ]
    return Contents(sources, others, is_mixed=not has_main)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except ValueError as error:
        raise zipfile.BadZipFile("its header is damaged") from error


def _sorted_out(names: list[str], *, main_only: bool) -> tuple[list[str], list[str]]:
    wanted: list[str] = []
    others: list[str] = []
    for name in sorted(names):
        path = PurePath(name)
        if not any(part.startswith((".", "__MACOSX")) for part in path.parts):
            is_wanted = _MAIN.fullmatch(path.name) if main_only else path.suffix.lower() in _TEXT_SUFFIXES
            (wanted if is_wanted else others).append(name)
    return wanted, others


def _check_count(path: Path, count: int) -> None:
    if count > MAX_FILES_INSIDE:
        raise InvalidInputError(f"{path} holds over {MAX_FILES_INSIDE:,} files. Name the ones to import.")


def _title(path: PurePath, container: str) -> str:
    """Every iPhone export is `_chat.txt`, and every Telegram one `result.json`; what holds it has the real name."""
    return ((path.stem in ("_chat", "result") and container) or path.stem)[:200]
