"""An installation for a benchmark to run in, and a stopwatch."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import memory_platform


@contextmanager
def benchmark_platform(home: Path | None = None) -> Iterator[memory_platform.Platform]:
    """In `home`, where the personas stay for the next run, or else in a folder that is thrown away."""
    with tempfile.TemporaryDirectory() as scratch, memory_platform.connect(home or scratch) as platform:
        try:
            yield platform
        finally:
            if home is None:
                platform.down()


def command_for(platform: memory_platform.Platform, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "memory_platform", "--home", str(platform._installation.config.home), *arguments]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
