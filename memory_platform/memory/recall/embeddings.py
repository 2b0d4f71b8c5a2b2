"""The cache of each memory's vectors."""

from collections.abc import Collection
from itertools import accumulate
from uuid import UUID

import numpy as np
from pgvector import HalfVector

from memory_platform.log import read
from memory_platform.memory.items import memory_of
from memory_platform.memory.recall.items import RECALL_ITEMS
from memory_platform.memory.text.passages import passages
from memory_platform.models.embedder import Embedder
from memory_platform.services.database import Connection

_BATCH_ITEMS = 64


class Embeddings:
    name = "embeddings"
    version = 1
    follows = RECALL_ITEMS

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.variant = embedder.name

    def fill(self, connection: Connection, persona: UUID, after: int, through: int) -> int:
        rows = connection.execute(
            """
            SELECT seq FROM projection.recall_item WHERE persona = %(persona)s AND seq > %(after)s AND seq <= %(through)s
            EXCEPT
            SELECT seq FROM projection.embedding WHERE persona = %(persona)s AND model = %(model)s AND seq > %(after)s
            ORDER BY seq
            LIMIT %(most)s
            """,
            {"persona": persona, "model": self.variant, "after": after, "through": through, "most": _BATCH_ITEMS},
        )
        seqs = [seq for (seq,) in rows]
        memories = [memory for event in read.by_seq(connection, persona, seqs).values() if (memory := memory_of(event))]
        texts = [[memory.text[start:end] for start, end in passages(memory.text)] for memory in memories]
        vectors = self.embedder.embed([text for group in texts for text in group])
        with connection.cursor().copy(
            "COPY projection.embedding (persona, model, seq, whole, passages) FROM STDIN"
        ) as copy:
            for memory, group in zip(memories, np.split(vectors, list(accumulate(map(len, texts)))), strict=False):
                whole = HalfVector(group.mean(axis=0)).to_text()
                copy.write_row([persona, self.variant, memory.seq, whole, group.astype("<f2").tobytes()])
        return seqs[-1] if len(seqs) == _BATCH_ITEMS else through

    def purge(self, connection: Connection, persona: UUID, seqs: Collection[int] | None) -> None:
        connection.execute(
            "DELETE FROM projection.embedding WHERE persona = %(persona)s AND (%(all)s OR seq = ANY(%(seqs)s::bigint[]))",
            {"persona": persona, "all": seqs is None, "seqs": list(seqs or ())},
        )
