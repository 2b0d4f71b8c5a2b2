"""Reading the ranked memories from the log, each with the passage that matched best."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.items import memory_of
from memory_platform.memory.recall.backlog import EarlyCosines
from memory_platform.memory.recall.index import Scores
from memory_platform.memory.recall.ranking import (
    best_span,
)
from memory_platform.memory.recall.signals import Signals
from memory_platform.memory.recall.vectors import PlacedVectors
from memory_platform.schemas.results import Memory
from memory_platform.services.database import Database


@dataclass(frozen=True)
class Similarity:
    placed: PlacedVectors
    # Of the question with each passage.
    cosines: Scores = field(default_factory=lambda: np.empty(0, np.float32))
    chance_cosine: float = 0.0
    question_vector: NDArray[np.float32] | None = None
    early: EarlyCosines | None = None


@dataclass(frozen=True)
class Reader:
    database: Database
    persona: UUID
    signals: Signals
    similarity: Similarity
    _events: dict[int, Event] = field(default_factory=dict)
    _memories: dict[int, Memory] = field(default_factory=dict)

    def read(self, places: Iterable[int]) -> dict[int, int]:
        """Returns their seqs. The text comes from the log, so what was erased a moment ago is left out."""
        all_seqs = self.signals.timeline["seq"]
        seqs = {place: int(all_seqs[place]) for place in places}
        if unread := set(seqs.values()) - self._events.keys():
            with self.database.connection() as connection:
                self._events.update(read.by_seq(connection, self.persona, unread))
        return seqs

    def memories_at(self, places: Iterable[int]) -> dict[int, Memory]:
        """In the order given."""
        seqs = self.read(places)
        for seq in seqs.values():
            if seq in self._events and seq not in self._memories and (memory := memory_of(self._events[seq])):
                self._memories[seq] = memory
        return {place: self._memories[seq] for place, seq in seqs.items() if seq in self._memories}

    def with_spans_at(self, places: Iterable[int]) -> dict[int, Memory]:
        located = {place: self.with_span(memory) for place, memory in self.memories_at(places).items()}
        self._memories.update((memory.seq, memory) for memory in located.values())
        return located

    def with_span(self, memory: Memory) -> Memory:
        if memory.span:
            return memory
        cosines = self.similarity.cosines[self.similarity.placed.vectors.passages_of(memory.seq)]
        return replace(memory, span=best_span(memory.text, self.signals.question, cosines))
