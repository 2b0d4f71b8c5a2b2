"""The field's part in recall: of the memories that a message finds, those near the field move up."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from uuid import UUID

import numpy as np

from memory_platform.errors import ModelError
from memory_platform.faculties.engine.field import unit
from memory_platform.faculties.engine.run import Run
from memory_platform.memory.built_in_vectors import built_in_vectors
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.schemas.results import Memory, Recollection
from memory_platform.services.database import Database

# It chooses among this many times the memories that are wanted.
_CANDIDATES = 2

Search = Callable[[UUID, RecallQuery], Recollection]


@dataclass(frozen=True)
class Rerank:
    database: Database
    run: Run
    pull: float

    def search(self, search: Search, persona: UUID, query: RecallQuery) -> Recollection:
        def narrow(hits: list[Memory]) -> list[Memory]:
            # Without the embedder, recall has gone by words alone, and has said so.
            with suppress(ModelError):
                hits = self._reordered(persona, hits) if hits else hits
            return query.narrow(hits[: query.k])

        return search(persona, replace(query, k=_CANDIDATES * query.k, narrow=narrow))

    def _reordered(self, persona: UUID, hits: list[Memory]) -> list[Memory]:
        vectors = built_in_vectors(self.database, persona, {hit.seq: hit.text for hit in hits})
        gains = self.pull * self.run.affinity(unit(np.array([vectors[hit.seq].mean(axis=0) for hit in hits])))
        leaned = (
            replace(hit, score=round(hit.score + gain, 3), why=hit.why | {"field": round(gain, 3)})
            for hit, gain in zip(hits, gains.tolist(), strict=True)
        )
        return sorted(leaned, key=lambda hit: -hit.score)
