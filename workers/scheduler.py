"""Runs chores at their intervals. Every worker has a scheduler, and any number can run at once."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event

from memory_platform.projection.failures import describe

logger = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE_S = 2.0


@dataclass(frozen=True)
class Chore:
    every_s: float
    run: Callable[[], None]


def run_chores(chores: Sequence[Chore], stopping: Event) -> None:
    due = dict.fromkeys(chores, 0.0)
    if not due:
        stopping.wait()
        return
    while not stopping.wait(max(0.0, min(due.values()) - time.monotonic())):
        chore = min(due, key=due.__getitem__)
        pause_s = chore.every_s
        try:
            chore.run()
        except Exception as error:
            logger.error("%s failed, and will be repeated: %s", chore.run.__name__, describe(error))
            pause_s = _PAUSE_AFTER_FAILURE_S
        due[chore] = time.monotonic() + pause_s
