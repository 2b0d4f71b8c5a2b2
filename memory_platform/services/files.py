"""Files that are private, and either whole or absent after a crash."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """What is written takes the place of `path` only if the block ends without an error."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder that `remove_abandoned` leaves alone for as long as this process lives."""
    with ExitStack() as stack:
        with _locked(parent, fcntl.LOCK_SH):
            folder = Path(tempfile.mkdtemp(dir=parent))
            stack.enter_context(_locked(folder, fcntl.LOCK_SH))
        stack.callback(shutil.rmtree, folder)
        yield folder


def remove_abandoned(parent: Path) -> None:
    """What processes that were killed have left there."""
    with _locked(parent, fcntl.LOCK_EX):
        for path in parent.iterdir():
            with suppress(BlockingIOError, FileNotFoundError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
