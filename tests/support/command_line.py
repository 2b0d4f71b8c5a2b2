"""Runs the real command, in a process of its own."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from memory_platform.config import as_environment

COMMAND = [sys.executable, "-m", "memory_platform"]

# Most of a command's time goes on imports and on loading the embedder. A fork has both behind it.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.support.forked"])


class CommandLine:
    def __init__(self, environment):
        self._settings = environment
        self.environment = os.environ | environment

    @classmethod
    def of(cls, platform):
        return cls(as_environment(platform._installation.config))

    def with_environment(self, **environment):
        return CommandLine(self._settings | environment)

    def run(self, *arguments, stdin="", status=0):
        # Python reads other variables as it starts.
        may_fork = all(name.startswith("MEMORY_PLATFORM_") for name in self._settings)
        result = (self._forked if may_fork else self._afresh)(list(map(str, arguments)), stdin)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        return subprocess.Popen([*COMMAND, *map(str, arguments)], env=self.environment, **options)

    def _afresh(self, arguments, stdin):
        command = [*COMMAND, *arguments]
        return subprocess.run(command, env=self.environment, input=stdin, capture_output=True, encoding="utf-8")

    def _forked(self, arguments, stdin):
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
            for stream, text in zip(streams, (stdin, "", ""), strict=True):
                stream.write_text(text, encoding="utf-8")
            process = _FORKS.Process(target=_in_the_fork, args=(arguments, self.environment, Path(folder)))
            process.start()
            process.join()
            output = (stream.read_text(encoding="utf-8") for stream in streams[1:])
            return subprocess.CompletedProcess(arguments, process.exitcode, *output)


def _in_the_fork(*arguments):
    from tests.support.forked import run_command

    run_command(*arguments)
