"""What an experiment works with: forks of the subject, steps that are taken only once, and a show of progress.

The steps that a run has finished are kept in a file, so that it can go on after a stop.
"""

import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from memory_platform.api.persona import Persona
from memory_platform.api.platform import Platform
from memory_platform.importers.api import OnProgress
from memory_platform.installation import Installation
from memory_platform.lab.cast import Cast, Meter, seed_of
from memory_platform.lab.plan import QUICK_CALLS, Plan
from memory_platform.lab.subject import heard_lately, language_spoken_by, make_subject
from memory_platform.memory.language import Language
from memory_platform.operations.erasing import discard_fork

_TOKEN = "token"


class StepJournal:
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


T = TypeVar("T")

_CUE_CHARS = 1_000
_REASON = "The lab is done with it."


class Bench:
    def __init__(
        self, platform: Platform, plan: Plan, journal: StepJournal, on_progress: OnProgress | None = None
    ) -> None:
        self.platform, self.plan, self.sizes = platform, plan, plan.sizes
        self.journal, self._on_progress = journal, on_progress
        self.meter = Meter(journal.calls, QUICK_CALLS if plan.quick else None)
        self.subject = platform.persona(self.step("subject", lambda: make_subject(platform, plan, self.name()).name))
        self.language: Language = plan.language or language_spoken_by(self.subject)
        self.cast = Cast(platform._installation.config, platform._installation.database, self.meter, plan.control_model)

    def step(self, key: str, take: Callable[[], T]) -> T:
        """Its result is JSON. A run that goes on after a stop gets it from the journal."""
        if key not in self.journal:
            calls = self.meter.calls
            value = take()
            self.journal.add(key, value, self.meter.calls - calls)
        result: T = self.journal[key]
        return result

    def each(self, stage: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            if self._on_progress:
                self._on_progress(stage, done, len(items))
            yield item

    def seed(self, *parts: object) -> int:
        return seed_of(self.plan.seed, *parts)

    def name(self) -> str:
        return self.journal.prefix + secrets.token_hex(4)

    def fork(self, settings: Mapping[str, Any], of: Persona | None = None, at: int | None = None) -> Persona:
        """It lasts until the run is over."""
        fork = (of or self.subject).fork(self.name(), at=at)
        for key, value in settings.items():
            fork.set(key, value)
        fork.catch_up()
        return fork

    @contextmanager
    def passing_fork(self, settings: Mapping[str, Any]) -> Iterator[Persona]:
        fork = self.fork(settings)
        yield self.voiced(fork)
        discard_fork(fork._installation, fork.id, _REASON)

    def voiced(self, fork: Persona, installation: Installation | None = None) -> Persona:
        """Speaking through the run's models."""
        return Persona(installation or self.cast.own, fork.id, fork.name)

    def memories(self) -> list[tuple[int, str]]:
        """The seq and the opening of each of the latest messages that the subject has heard."""
        return [(event.seq, event.body["text"][:_CUE_CHARS]) for event in heard_lately(self.subject) if event.body]

    def close(self) -> None:
        self.cast.close()


def clear_away(platform: Platform, journal: StepJournal) -> None:
    """The forks go first, so that a stop halfway leaves a journal which still names the rest."""
    journal.add("cleared", True)
    for each in platform.personas():
        if each.name.startswith(journal.prefix):
            discard_fork(platform._installation, platform.persona(each.name).id, _REASON)
    journal.path.unlink()
