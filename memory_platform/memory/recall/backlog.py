"""Recall by meaning while many memories have no vector yet, as straight after an import.

The workers embed in the order of the log. A question has the memories embedded first that its words rank highest, since
nearly all of its final answers are among those. They get their real vectors, so nothing has to be improved later.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

import numpy as np
import psycopg
from numpy.typing import NDArray

from memory_platform.log import read
from memory_platform.log.event import Event
from memory_platform.memory.items import memory_of
from memory_platform.memory.recall.embeddings import Embeddings, OtherDimensionsError, Part, parts_of
from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.memory.recall.question import Question
from memory_platform.memory.recall.ranking import Ranking, score_parts, spread_out
from memory_platform.memory.recall.signals import measure
from memory_platform.memory.recall.vectors import PlacedVectors, Vectors, pack
from memory_platform.projection import checkpoints
from memory_platform.projection.runtime import Positions
from memory_platform.services.database import Database

# With half as many, recall is over 0.03 from its final score on casual chat.
_LIKELIEST = 48
# A cosine counts by how far it stands out, and the likeliest don't show what is usual. So many others do.
_SAMPLED = 16
# Together about a second of two cores' work, at the most.
_LIKELIEST_BYTES, _SAMPLED_BYTES = 16_000, 4_000
# What a filter leaves out is embedded last.
_LEFT_OUT = np.float32(-1_000)
_LOCK_WAIT = "20ms"


class EarlyCosines(NamedTuple):
    # For each place; NaN where there is still no vector.
    cosines: Scores
    # The places whose cosines show what is usual for this question.
    usual: NDArray[np.bool_]


@dataclass(frozen=True)
class Backlog:
    """The memories of a timeline that lie beyond the cache's checkpoint, `after`."""

    database: Database
    embeddings: Embeddings
    persona: UUID
    timeline: Timeline
    after: int

    @classmethod
    def if_long(
        cls, database: Database, embeddings: Embeddings, persona: UUID, timeline: Timeline, standing: Positions
    ) -> "Backlog | None":
        """None if it takes no longer to embed it all."""
        after, checkpoint = standing.position(embeddings), standing.checkpoints.get(embeddings.name)
        if standing.head - after <= _LIKELIEST + _SAMPLED or (checkpoint and checkpoint.version != embeddings.version):
            return None
        with database.connection() as connection:
            stored = embeddings.stored_after(connection, persona, after)
        waiting = np.count_nonzero((timeline["seq"] > after) & ~timeline.among(stored))
        return cls(database, embeddings, persona, timeline, after) if waiting > _LIKELIEST + _SAMPLED else None

    def cosines(
        self, question: Question, vector: NDArray[np.float32], known: Scores, allowed: NDArray[np.bool_]
    ) -> EarlyCosines:
        """`known` has those of the memories up to the checkpoint."""
        timeline, seqs = self.timeline, self.timeline["seq"]
        with self.database.connection() as connection:
            stored = self.embeddings.load(connection, self.persona, Vectors(len(vector)), self.after, int(seqs.max()))
        cosines = np.fmax(known, PlacedVectors(stored, timeline).best(stored.cosines(vector)))
        is_missing = np.isnan(cosines)

        by_words = _by_words(question, timeline, allowed)
        is_unlikely = np.ones(len(timeline), np.bool_)
        is_unlikely[by_words.leading(_LIKELIEST)] = False
        sampled = []
        if np.count_nonzero(is_unlikely & ~is_missing) < _SAMPLED:
            others = np.flatnonzero(is_unlikely & is_missing)
            sampled = others[:: max(1, len(others) // _SAMPLED)][:_SAMPLED].tolist()
        new = self._embedded(seqs[by_words.only(is_missing).best(_LIKELIEST)].tolist(), seqs[sampled].tolist(), vector)
        cosines = np.fmax(cosines, PlacedVectors(new, timeline).best(new.cosines(vector)))
        return EarlyCosines(cosines, is_unlikely & ~np.isnan(cosines))

    def _embedded(self, likeliest: list[int], sampled: list[int], vector: NDArray[np.float32]) -> Vectors:
        with self.database.connection() as connection:
            events = read.by_seq(connection, self.persona, {*likeliest, *sampled})
        chosen = _openings(events, likeliest, _LIKELIEST_BYTES) | _openings(events, sampled, _SAMPLED_BYTES)
        parts = [chosen[seq] for seq in sorted(chosen)]
        if not parts:
            return Vectors(len(vector))
        groups = self.embeddings.embed(parts)
        if groups[0].shape[1] != len(vector):
            raise OtherDimensionsError
        self._keep(events, parts, groups)
        return Vectors(len(vector)).extended([part.seq for part in parts], list(map(pack, groups)))

    def _keep(self, events: Mapping[int, Event], parts: list[Part], groups: list[NDArray[np.float32]]) -> None:
        """Unless someone else is filling the cache, who will soon come to these anyway."""
        with (
            self.database.connection((self.persona, "projections")) as connection,
            suppress(psycopg.errors.LockNotAvailable),
            connection.transaction(),
        ):
            connection.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'; SET LOCAL synchronous_commit = off")
            checkpoints.lock(connection, self.persona, self.embeddings)
            # Read again under the lock: an erasure, a restore or a worker may have come in between.
            now = read.by_seq(connection, self.persona, [part.seq for part in parts])
            wanted = {seq for seq, event in now.items() if event.json is not None and event.uid == events[seq].uid}
            wanted.difference_update(self.embeddings.stored_after(connection, self.persona, parts[0].seq - 1))
            rows = [(part, group) for part, group in zip(parts, groups, strict=True) if part.seq in wanted]
            self.embeddings.store(connection, self.persona, rows)


def _by_words(question: Question, timeline: Timeline, allowed: NDArray[np.bool_]) -> Ranking:
    signals = measure(question, timeline, np.full(len(timeline), np.nan, np.float32))
    every = np.ones(len(timeline), np.bool_)
    ranking = Ranking(timeline["seq"], score_parts(signals) | {"filters": _LEFT_OUT * ~allowed}, every, every)
    return spread_out(ranking, timeline)


def _openings(events: Mapping[int, Event], seqs: Iterable[int], most_bytes: int) -> dict[int, Part]:
    """The first part of each, for as long as there is room."""
    parts = {}
    for memory in filter(None, (memory_of(events[seq]) for seq in seqs if seq in events)):
        if most_bytes > 0 and (part := next(parts_of(memory.seq, memory.text), None)):
            parts[memory.seq] = part
            most_bytes -= sum(len(text.encode(errors="replace")) for text in part.texts)
    return parts
