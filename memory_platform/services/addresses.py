"""Where this home's servers listen. Asking a port instead could hand a secret to whatever program holds it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from memory_platform.config import Config


@contextmanager
def advertising(config: Config, url: str) -> Iterator[None]:
    """The file counts only while it is locked, so a crash leaves no false address."""
    path = config.folder("run") / f"server-{uuid4().hex}.url"
    with path.open("w") as file:
        file.write(url)
        file.flush()
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def advertised(config: Config) -> str | None:
    for path in sorted(config.folder("run").glob("server-*.url")):
        with suppress(FileNotFoundError), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read()
    return None
