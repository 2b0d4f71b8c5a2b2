"""This version of the project or a checkout of another, with a home of its own, driven only through its commands."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.chatting import Served, serving_by

HERE = Path(__file__).parent.parent

_FILL = """
import sys, pathlib, memory_platform
from benchmarks.filling import fill
from benchmarks.recall_cases import read_cases
home, file, name, messages = sys.argv[1:]
with memory_platform.connect(home) as platform:
    fill(platform._installation.config, {name: int(messages)}, read_cases(pathlib.Path(file)))
"""


@dataclass(frozen=True)
class Version:
    checkout: Path
    home: Path

    def run(self, *arguments: str) -> Any:
        return json.loads(self._python("-m", "memory_platform", "--home", self.home, *arguments, "--json"))

    def fill(self, file: Path, name: str, messages: int) -> None:
        self._python("-c", _FILL, self.home, file.resolve(), name, str(messages))

    @contextmanager
    def serving(self, **settings: object) -> Iterator[Served]:
        token = self.run("token", "create", "--scope", "admin", "--rate", "100000")["token"]
        command = [sys.executable, "-P", "-m", "memory_platform", "--home", str(self.home)]
        with serving_by(command, token, self._environment, settings) as served:
            yield served

    @property
    def _environment(self) -> dict[str, str]:
        return os.environ | {"PYTHONPATH": str(self.checkout)}

    def _python(self, *arguments: str | Path) -> bytes:
        command = [sys.executable, "-P", *arguments]
        return subprocess.run(command, env=self._environment, stdout=subprocess.PIPE, check=True).stdout
