"""The field's part in recall: of the memories that a message finds, those near the field move up."""

from dataclasses import dataclass, replace
from uuid import UUID

import numpy as np

from memory_platform.engine.field import unit
from memory_platform.engine.run import Run
from memory_platform.memory.built_in_vectors import built_in_vectors
from memory_platform.schemas.results import Memory
from memory_platform.services.database import Database

# It chooses among this many times the memories that are wanted.
CANDIDATES = 2


@dataclass(frozen=True)
class Leaning:
    database: Database
    persona: UUID
    run: Run
    pull: float

    def reordered(self, hits: list[Memory]) -> list[Memory]:
        if not hits:
            return []
        vectors = built_in_vectors(self.database, self.persona, {hit.seq: hit.text for hit in hits})
        gains = self.pull * self.run.affinity(unit(np.array([vectors[hit.seq].mean(axis=0) for hit in hits])))
        leaned = (
            replace(hit, score=round(hit.score + gain, 3), why=hit.why | {"field": round(gain, 3)})
            for hit, gain in zip(hits, gains.tolist(), strict=True)
        )
        return sorted(leaned, key=lambda hit: -hit.score)
