"""One installation's services. Each is imported when first used, so that a command loads only what it needs."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import UUID

from memory_platform.config import Config, open_configs
from memory_platform.errors import MemoryPlatformError
from memory_platform.faculty import Faculty, Services
from memory_platform.log.settings import read_settings
from memory_platform.migrations import ensure_current
from memory_platform.services.caches import keep_sweeping
from memory_platform.services.database import Database, one_row
from memory_platform.services.storage import Store, open_store

if TYPE_CHECKING:
    from memory_platform.audit.keys import Signer
    from memory_platform.erasure.leaving_alone import LeavingAlone
    from memory_platform.erasure.reviewing import Reviewing
    from memory_platform.memory.facts.consolidation import Consolidation
    from memory_platform.memory.facts.statement_cache import StatementCache
    from memory_platform.memory.recall.embeddings import Embeddings
    from memory_platform.memory.recall.search import Recall
    from memory_platform.memory.rings.writing import SummaryWriting
    from memory_platform.models.language_model import LanguageModel
    from memory_platform.projection.runtime import Runtime
    from memory_platform.schemas.settings import Settings
    from memory_platform.turn.keeping import Keeping
    from memory_platform.turn.pipeline import Pipeline

logger = logging.getLogger(__name__)

T = TypeVar("T")

_DEFAULT_BACKGROUND_CALLS = 200


class Installation:
    """Get one from `wiring.open_installation`."""

    def __init__(self, config: Config, list_faculties: Callable[[], Sequence[Faculty]]) -> None:
        self.config = open_configs[id(config)] = config
        self.database = Database(config, prepare=ensure_current)
        self._list_faculties = list_faculties
        self._opened: dict[Callable[[Services], Any], Any] = {}
        keep_sweeping()

    @cached_property
    def faculties(self) -> Sequence[Faculty]:
        return self._list_faculties()

    def open_once(self, open_service: Callable[[Services], T]) -> T:
        if open_service not in self._opened:
            self._opened.setdefault(open_service, open_service(self))
        opened: T = self._opened[open_service]
        return opened

    @cached_property
    def runtime(self) -> Runtime:
        from memory_platform.erasure.projector import PLEAS
        from memory_platform.memory.axioms import AXIOMS
        from memory_platform.memory.facts.projector import FACTS
        from memory_platform.memory.messages import MESSAGES
        from memory_platform.memory.recall.projector import RECALL_ITEMS
        from memory_platform.memory.rings.projector import RINGS
        from memory_platform.projection.runtime import Runtime

        projectors = [MESSAGES, FACTS, AXIOMS, RINGS, RECALL_ITEMS, PLEAS]
        derivers = [self.leaving_alone.deriver, self.keeping.deriver, *self.summary_writing.layers]
        # A review comes first, so that facts and summaries are made from the lines that it gives back.
        derivers += [self.reviewing.deriver, self.consolidation.deriver, *self.summary_writing.derivers]
        for faculty in self.faculties:
            projectors += faculty.projectors
            derivers += faculty.derivers(self) if faculty.derivers else ()
        # What needs no language model doesn't wait for one.
        derivers.sort(key=lambda deriver: (not deriver.goes_first, deriver.uses_llm))
        return Runtime(self.database, projectors, [self.embeddings, self.statement_cache], derivers)

    @cached_property
    def consolidation(self) -> Consolidation:
        from memory_platform.memory.facts.consolidation import Consolidation

        return Consolidation(
            self.database,
            lambda: self.runtime,
            lambda: self.language_model,
            self.embeddings.variant,
            self.leaving_alone,
        )

    @cached_property
    def leaving_alone(self) -> LeavingAlone:
        from memory_platform.erasure.leaving_alone import LeavingAlone

        return LeavingAlone(lambda: self.runtime, lambda: self.recall)

    @cached_property
    def reviewing(self) -> Reviewing:
        from memory_platform.erasure.reviewing import Reviewing

        return Reviewing(
            lambda: self.runtime, lambda: self.recall, lambda: self.language_model, self.leaving_alone.deriver
        )

    @cached_property
    def summary_writing(self) -> SummaryWriting:
        from memory_platform.memory.rings.writing import SummaryWriting

        return SummaryWriting(self.database, lambda: self.language_model)

    @cached_property
    def keeping(self) -> Keeping:
        from memory_platform.turn.keeping import Keeping

        return Keeping(self.database, [faculty.keep for faculty in self.faculties if faculty.keep])

    @cached_property
    def weather_model(self) -> LanguageModel | None:
        from memory_platform.models.language_model import open_weather_model

        is_set = self.config.weather_url or self.config.weather_model
        return open_weather_model(self.config, self.database) if is_set else None

    @cached_property
    def embeddings(self) -> Embeddings:
        from memory_platform.memory.recall.embeddings import Embeddings
        from memory_platform.models.embedder import open_embedder

        return Embeddings(open_embedder(self.config))

    @cached_property
    def statement_cache(self) -> StatementCache:
        from memory_platform.memory.facts.statement_cache import StatementCache

        return StatementCache(self.embeddings)

    @cached_property
    def recall(self) -> Recall:
        from memory_platform.memory.recall.search import Recall

        return Recall(self.runtime, self.embeddings)

    @cached_property
    def language_model(self) -> LanguageModel:
        from memory_platform.models.language_model import open_language_model

        return open_language_model(self.config, database=self.database)

    @cached_property
    def pipeline(self) -> Pipeline:
        from memory_platform.memory.facts.statements import StatementFinder
        from memory_platform.turn.lookahead import Lookahead
        from memory_platform.turn.pipeline import Pipeline

        joins = [partial(faculty.join, self) for faculty in self.faculties if faculty.join]
        prefetches = [faculty.prefetch for faculty in self.faculties if faculty.prefetch]
        aheads = [partial(faculty.get_ahead, self) for faculty in self.faculties if faculty.get_ahead]
        statements = StatementFinder(self.database, self.statement_cache)
        return Pipeline(
            self.runtime,
            self.recall,
            statements,
            self.language_model,
            self.keeping,
            self.leaving_alone,
            joins,
            Lookahead(self.runtime, self.recall, statements, prefetches, aheads),
        )

    @cached_property
    def audit_store(self) -> Store:
        return open_store(self.config.audit_store or self.config.folder("audit"))

    @cached_property
    def backup_store(self) -> Store:
        return open_store(self.config.backup_store or self.config.folder("backups"))

    @cached_property
    def signer(self) -> Signer:
        from memory_platform.audit.keys import Signer

        return Signer(self.config, self.audit_store)

    def sign_heads(self, persona: UUID | None = None, *, most_events: int | None = None) -> None:
        """What led here has succeeded, so a store that is out of reach is only a warning."""
        from memory_platform.audit.signing import sign_heads

        try:
            sign_heads(self.database, self.audit_store, self.signer, persona, most_events)
        except (MemoryPlatformError, OSError) as error:
            logger.warning("The heads are not signed: %s", error)

    def copy_ledger_to_backups(self) -> None:
        """Then an older backup can't undo an erasure, even if the audit store is lost with the database."""
        from memory_platform.archive.manifest import copy_ledger
        from memory_platform.audit.ledger import backup_stores

        for address in {self.backup_store.address(), *backup_stores(self.audit_store)}:
            try:
                if (store := open_store(address)).children():
                    copy_ledger(self.audit_store, store)
            except (MemoryPlatformError, OSError) as error:
                logger.warning("The ledger is not copied to %s yet; workers try again hourly: %s", address, error)

    def is_admin(self) -> bool:
        with self.database.connection() as connection:
            return bool(one_row(connection, "SELECT has_schema_privilege('log', 'USAGE')")[0])

    def background_calls(self, persona: UUID) -> int:
        with self.database.connection() as connection:
            return self.daily_calls(read_settings(connection, persona))

    def daily_calls(self, settings: Settings) -> int:
        """A persona's daily budget. The embedded model gets none unasked: it would keep the user's machine busy."""
        calls = settings.background_calls
        if calls is None:
            return _DEFAULT_BACKGROUND_CALLS if self.config.llm_url else 0
        return calls

    def close(self) -> None:
        for model in filter(None, map(vars(self).get, ("language_model", "weather_model"))):
            model.close()
        self.database.close()
