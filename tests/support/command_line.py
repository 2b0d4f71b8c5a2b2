"""Runs the real command, in a process of its own."""

import json
import os
import subprocess
import sys

from memory_platform.config import as_environment

COMMAND = [sys.executable, "-m", "memory_platform"]


class CommandLine:
    def __init__(self, environment):
        self.environment = os.environ | environment

    @classmethod
    def of(cls, platform):
        return cls(as_environment(platform._installation.config))

    def with_environment(self, **environment):
        return CommandLine(self.environment | environment)

    def run(self, *arguments, stdin="", status=0):
        result = subprocess.run(
            [*COMMAND, *map(str, arguments)], env=self.environment, input=stdin, capture_output=True, encoding="utf-8"
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        return subprocess.Popen([*COMMAND, *map(str, arguments)], env=self.environment, **options)
