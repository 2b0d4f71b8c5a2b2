"""Where backups, signed heads and the ledger are kept: a folder, or S3-compatible storage."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from memory_platform.errors import ServiceError
from memory_platform.services.files import write_atomically

S3_SCHEME = "s3://"


class Store(Protocol):
    """Names are relative, with / between their parts."""

    def address(self, name: str = "") -> str: ...

    def read(self, name: str, most_bytes: int) -> bytes | None:
        """None if it isn't there. Anything past `most_bytes` is left off."""

    def write(self, name: str, content: bytes) -> None:
        """Whole or not at all."""

    def children(self, folder: str = "") -> list[str]:
        """The sorted names of what lies directly in it."""

    def copy(self, source: str, target: str, sha256: str) -> bool:
        """Without sending the content again. Does nothing, and says so, unless the source has this checksum."""

    def remove_folder(self, folder: str) -> None: ...

    def remove_files(self, folder: str, is_unwanted: Callable[[str], bool]) -> None:
        """Among those that lie directly in it, the hidden drafts of an interrupted write included."""

    def purge_versions(self, is_meant: Callable[[str], bool]) -> None:
        """Drop what a versioned bucket keeps of removed and overwritten files, in the top folders that are meant."""


def open_store(location: str | os.PathLike[str]) -> Store:
    if str(location).startswith(S3_SCHEME):
        from memory_platform.services.s3 import S3Store

        return S3Store(str(location).removeprefix(S3_SCHEME))
    return FolderStore(Path(location).expanduser().absolute())


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    def address(self, name: str = "") -> str:
        return str(self._root / name)

    def read(self, name: str, most_bytes: int) -> bytes | None:
        try:
            with (self._root / name).open("rb") as file:
                return file.read(min(most_bytes, os.fstat(file.fileno()).st_size))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, content: bytes) -> None:
        try:
            write_atomically(self._prepared(name), content)
        except OSError as error:
            raise ServiceError(
                f"Cannot write {self.address(name)}: {error.strerror or error}. Check its permissions and free space."
            ) from error

    def children(self, folder: str = "") -> list[str]:
        try:
            return sorted(each.name for each in (self._root / folder).iterdir() if not each.name.startswith("."))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def copy(self, source: str, target: str, sha256: str) -> bool:
        try:
            content = (self._root / source).read_bytes()
        except FileNotFoundError:
            return False
        if hashlib.sha256(content).hexdigest() != sha256:
            return False
        try:
            self._prepared(target).hardlink_to(self._root / source)
        except OSError:
            # Some file systems have no hard links.
            self.write(target, content)
        return True

    def remove_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder)

    def remove_files(self, folder: str, is_unwanted: Callable[[str], bool]) -> None:
        for path in (self._root / folder).glob("*"):
            if is_unwanted(path.name):
                path.unlink(missing_ok=True)

    def purge_versions(self, is_meant: Callable[[str], bool]) -> None:
        """A folder keeps none."""

    def _prepared(self, name: str) -> Path:
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for parent in reversed(Path(name).parents):
            (self._root / parent).mkdir(mode=0o700, exist_ok=True)
        return self._root / name
