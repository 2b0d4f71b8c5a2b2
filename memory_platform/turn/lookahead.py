"""Work that idle time takes off a turn's path: beside its first steps, and after the turn before it.

None of it is needed. A turn does for itself whatever hasn't been done, and meets any failure then.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from uuid import UUID

from memory_platform.config import usable_cores
from memory_platform.errors import ModelError
from memory_platform.memory.facts.statements import StatementFinder
from memory_platform.memory.recall.search import Recall
from memory_platform.projection.runtime import BACKLOG_EVENTS, Positions, Runtime
from memory_platform.projection.view import View, view_at_head
from memory_platform.schemas.limits import MAX_QUERY_CHARS
from memory_platform.services.lock_watch import waiting_at_most
from memory_platform.services.process import keep_to_one_core
from memory_platform.turn.limiter import LIMITER

_PATIENCE_S = 0.2
# The cores are the whole process's.
_PREFETCHING = threading.Lock()


class Lookahead:
    def __init__(
        self,
        runtime: Runtime,
        recall: Recall,
        statements: StatementFinder,
        prefetches: Sequence[Callable[[str], str]],
        aheads: Sequence[Callable[[UUID], None]],
    ) -> None:
        self._runtime = runtime
        self._recall = recall
        self._statements = statements
        self._prefetches = prefetches
        self._aheads = aheads

    def prefetch(self, persona: UUID | None, text: str) -> None:
        """Has another core embed and appraise the message, while the turn reads and writes."""

        def fetch() -> None:
            keep_to_one_core()
            try:
                with suppress(ModelError):
                    asked = text
                    for foresee in self._prefetches:
                        asked = foresee(asked)
                    if persona:
                        self._recall.foresee(persona, asked[:MAX_QUERY_CHARS])
            finally:
                _PREFETCHING.release()

        # When turns overlap, no core is idle.
        if usable_cores() > 1 and LIMITER.is_idle and _PREFETCHING.acquire(blocking=False):
            threading.Thread(target=fetch).start()

    def get_ahead(self, persona: UUID) -> None:
        """Takes in the turn that has just ended. A worker would have to embed its message again."""
        if not LIMITER.is_idle:
            return
        view = self._view(persona)
        if Positions(view.position, dict(view.checkpoints)).lag(self._runtime.projectors) > BACKLOG_EVENTS:
            return
        with waiting_at_most(_PATIENCE_S):
            self._runtime.advance(persona, within_s=_PATIENCE_S)
            for get_ahead in self._aheads:
                get_ahead(persona)
            self._recall.bring_up(persona, self._runtime.advance(persona, within_s=_PATIENCE_S))
            self._statements.candidates(self._view(persona))

    def _view(self, persona: UUID) -> View:
        with self._runtime.database.connection() as connection:
            return view_at_head(self._runtime, connection, persona)
