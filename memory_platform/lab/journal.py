"""The steps that a run has finished, in a file, so that it can go on after a stop."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

_TOKEN = "token"


class Journal:
    """It holds no text of a persona's, since an erasure wouldn't reach it here."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._values: dict[str, Any] = {}
        self.calls = 0
        path.touch(mode=0o600)
        whole_bytes = 0
        for line in path.read_bytes().splitlines(keepends=True):
            # A crash can leave half a line, and that step is then taken again.
            try:
                step = json.loads(line) if line.endswith(b"\n") else {}
                self._take(step["step"], step["value"], step["calls"])
            except (KeyError, TypeError, ValueError):
                break
            whole_bytes += len(line)
        os.truncate(path, whole_bytes)
        if _TOKEN not in self:
            self.add(_TOKEN, secrets.token_hex(4))

    def __contains__(self, step: str) -> bool:
        return step in self._values

    def __getitem__(self, step: str) -> Any:
        return self._values[step]

    def __len__(self) -> int:
        return len(self._values) - 1

    @property
    def prefix(self) -> str:
        """Of the names of this run's forks. It is on disk before the first is made."""
        return f"lab-{self[_TOKEN]}-"

    def add(self, step: str, value: object, calls: int = 0) -> None:
        line = json.dumps({"step": step, "value": value, "calls": calls})
        with self.path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
            file.flush()
            os.fsync(file.fileno())
        self._take(step, json.loads(line)["value"], calls)

    def _take(self, step: str, value: object, calls: int) -> None:
        self.calls += calls
        self._values[step] = value
