"""The files in the home that may quote a user by accident: logs, and what a killed import left behind."""

import re
from pathlib import Path

from memory_platform.config import Config
from memory_platform.services.files import remove_abandoned

# Our own processes log no user text. Postgres quotes a value in some errors, which may run over several lines.
_OWN_LOGS = ("workers.", "server.")
_POSTGRES_LOG = "postgres."
_HARMLESS_LINE = re.compile(rb"\S+ \S+ \S+ \[\d+\] (LOG|FATAL|PANIC): ")


def clear_stray_files(config: Config) -> None:
    for path in config.folder("logs").iterdir():
        if path.name.startswith(_POSTGRES_LOG):
            _blank_errors(path)
        elif path.is_file() and not path.name.startswith(_OWN_LOGS):
            # A model's server may quote a prompt or a reply in any line. It appends, so it goes on at the start.
            path.write_bytes(b"")
    remove_abandoned(config.folder("scratch"))


def _blank_errors(path: Path) -> None:
    """In place, since Postgres is appending to it."""
    with path.open("r+b") as file:
        start = 0
        for line in file.readlines():
            text = line.rstrip(b"\n")
            if text.strip() and not _HARMLESS_LINE.match(text):
                file.seek(start)
                file.write(b" " * len(text))
            start += len(line)
