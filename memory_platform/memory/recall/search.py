"""One recall: advance, load, rank."""

from dataclasses import replace
from uuid import UUID

import numpy as np

from memory_platform.errors import ModelError
from memory_platform.log import read
from memory_platform.memory.items import VISIBILITY, hidden_items, memory_of
from memory_platform.memory.recall.embeddings import Embeddings
from memory_platform.memory.recall.items import RECALL_ITEMS, term_ids
from memory_platform.memory.recall.query import RecallQuery
from memory_platform.projection.runtime import READ_WAIT_S, Runtime
from memory_platform.schemas.results import Recollection


class Recall:
    def __init__(self, runtime: Runtime, embeddings: Embeddings) -> None:
        self._runtime = runtime
        self._embeddings = embeddings

    def search(self, persona: UUID, query: RecallQuery) -> Recollection:
        projectors = (*VISIBILITY, RECALL_ITEMS)
        standing = self._runtime.advance(persona, (*projectors, self._embeddings), within_s=READ_WAIT_S)
        lag = standing.lag(projectors)
        known_at = min(standing.head - lag, standing.head if query.known_at is None else query.known_at)
        notes = [f"{lag:,} events are not searchable yet."] if lag else []
        try:
            vector = self._embeddings.embedder.embed([query.text])[0]
        except ModelError as error:
            vector = None
            notes.append(f"Recalled by words alone. {error}")
        with self._runtime.database.connection() as connection:
            hidden = hidden_items(connection, persona, known_at, query.as_of or query.now)
            rows = connection.execute(
                """
                SELECT i.seq, i.terms, e.passages
                FROM projection.recall_item i
                LEFT JOIN projection.embedding e ON (e.persona, e.model, e.seq) = (i.persona, %(model)s, i.seq)
                WHERE i.persona = %(persona)s AND i.seq <= %(known_at)s AND i.seq <> ALL(%(hidden)s::bigint[])
                    AND (%(kinds)s::text[] IS NULL OR kind = ANY(%(kinds)s))
                    AND (%(speaker)s::text IS NULL OR lower(speaker) = lower(%(speaker)s))
                    AND (%(conversation)s::text IS NULL OR conversation = %(conversation)s)
                    AND at >= coalesce(%(since)s::timestamptz, '-infinity')
                    AND at <= least(%(until)s::timestamptz, %(as_of)s::timestamptz, 'infinity')
                """,
                vars(query)
                | {"persona": persona, "model": self._embeddings.variant, "known_at": known_at}
                | {"hidden": list(hidden), "kinds": list(query.kinds) or None},
                binary=True,
            ).fetchall()
            if not rows:
                return Recollection([], lag, notes)
            lengths = np.array([len(row[1]) for row in rows])
            words, meaning = np.zeros(len(rows)), np.zeros(len(rows))
            for term in set(term_ids(query.text)):
                counts = np.array([row[1].count(term) for row in rows])
                rarity = np.log(1 + (len(rows) - (counts > 0).sum() + 0.5) / ((counts > 0).sum() + 0.5))
                words += rarity * counts * 2.2 / (counts + 1.2 * (0.25 + 0.75 * lengths / max(lengths.mean(), 1)))
            for place, row in enumerate(rows):
                if vector is not None and row[2]:
                    meaning[place] = (np.frombuffer(row[2], "<f2").reshape(-1, len(vector)) @ vector).max()
            scores = words / max(words.max(), 1e-9) + meaning
            best = [place for place in np.argsort(-scores)[: query.k] if words[place] > 0 or meaning[place] > 0.25]
            events = read.by_seq(connection, persona, [rows[place][0] for place in best])
        found = [(memory_of(events[rows[place][0]]), float(scores[place])) for place in best]
        return Recollection([replace(memory, score=score) for memory, score in found if memory], lag, notes)
