"""The cache of each memory's passage vectors, by model, and the embedding of questions for someone who is waiting."""

import time
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from memory_platform.errors import ModelError
from memory_platform.log import read
from memory_platform.memory.items import ITEM_TYPES, memory_of
from memory_platform.memory.recall.projector import RECALL_ITEMS
from memory_platform.memory.recall.vectors import Vectors, pack
from memory_platform.memory.text.passages import passages
from memory_platform.memory.text.terms import simplified
from memory_platform.models.embedder import Embedder
from memory_platform.projection import checkpoints
from memory_platform.schemas.rings import SceneSummarised
from memory_platform.services.database import Connection

PASSAGES_PER_ROW = 16
_BATCH_EVENTS = 256
_BATCH_CHARS = 12_000
_FILL_S = 0.7
_PAGE_EVENTS = 4_000
# A summary is found by the vectors of its messages, so each new edition of it costs none.
_TYPES = ITEM_TYPES - {SceneSummarised.TYPE}

_BETWEEN = "persona = %(persona)s AND seq > %(after)s AND seq <= %(through)s"


class Part(NamedTuple):
    """The passages of a memory that one row of the cache holds."""

    seq: int
    number: int
    texts: list[str]


class OtherDimensionsError(Exception):
    """The vectors under the embedder's name came from another model: its server now serves something else."""


class Embeddings:
    name = "embeddings"
    version = 1
    follows = (RECALL_ITEMS,)
    slack = 0
    table = "embedding"

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.variant = embedder.name

    def fill(self, connection: Connection, persona: UUID, after: int, through: int) -> int:
        deadline = time.monotonic() + _FILL_S
        events, through = read.read_batch(connection, persona, after, min(through, after + _BATCH_EVENTS), _TYPES)
        span = {"persona": persona, "after": after, "through": through, "model": self.variant}
        # An event that the projector was told to skip has no item.
        items = {seq for (seq,) in connection.execute(f"SELECT seq FROM projection.recall_item WHERE {_BETWEEN}", span)}
        query = f"SELECT seq, part FROM projection.embedding WHERE {_BETWEEN} AND model = %(model)s"
        stored = set(connection.execute(query, span))
        memories = filter(None, (memory_of(event) for event in events if event.seq in items))
        parts = (part for memory in memories for part in parts_of(memory.seq, memory.text))
        for number, batch in enumerate(_batches(part for part in parts if (part.seq, part.number) not in stored)):
            if number and time.monotonic() > deadline:
                through = batch[0].seq - 1
                break
            self.store(connection, persona, list(zip(batch, self.embed(batch), strict=True)))
        return through

    def purge(self, connection: Connection, persona: UUID, seqs: Collection[int] | None) -> None:
        connection.execute(
            "DELETE FROM projection.embedding WHERE persona = %s AND (%s OR seq = ANY(%s::bigint[]))",
            [persona, seqs is None, list(seqs or ())],
        )

    def load(self, connection: Connection, persona: UUID, vectors: Vectors, after: int, through: int) -> Vectors:
        """`vectors`, extended by those between these positions."""
        query = f"""
            SELECT seq, dimensions, passages FROM projection.embedding
            WHERE {_BETWEEN} AND model = %(model)s ORDER BY seq, part
        """
        for start in range(after, through, _PAGE_EVENTS):
            page = {"persona": persona, "after": start, "through": min(start + _PAGE_EVENTS, through)}
            if rows := connection.execute(query, page | {"model": self.variant}, binary=True).fetchall():
                seqs, dimensions, packs = zip(*rows, strict=True)
                if set(dimensions) != {vectors.dimensions}:
                    raise OtherDimensionsError
                vectors = vectors.extended(seqs, packs)
        return vectors

    def start_over(self, connection: Connection, persona: UUID, dimensions: int) -> None:
        """Drop this model's vectors of any other size, so that they are made again."""
        with connection.transaction():
            checkpoints.lock(connection, persona, self)
            connection.execute(
                "DELETE FROM projection.embedding WHERE persona = %s AND model = %s AND dimensions <> %s",
                [persona, self.variant, dimensions],
            )
            checkpoints.move(connection, persona, 0, self, afresh=True)

    def stored_after(self, connection: Connection, persona: UUID, after: int) -> list[int]:
        """The memories that have a vector. Some lie beyond the checkpoint: a fork's, and those that a recall wanted."""
        query = "SELECT seq FROM projection.embedding WHERE persona = %s AND model = %s AND seq > %s AND part = 0"
        return [seq for (seq,) in connection.execute(query, [persona, self.variant, after], binary=True)]

    def embed(self, parts: Sequence[Part]) -> list[NDArray[np.float32]]:
        """For each, a row for each of its passages."""
        vectors = self.embedder.embed([text for part in parts for text in part.texts])
        return np.split(vectors, list(accumulate(len(part.texts) for part in parts[:-1])))

    def store(self, connection: Connection, persona: UUID, rows: Sequence[tuple[Part, NDArray[np.float32]]]) -> None:
        """The caller holds the checkpoint's lock."""
        columns = "persona, seq, part, dimensions, model, whole, passages"
        with connection.cursor().copy(f"COPY projection.embedding ({columns}) FROM STDIN (FORMAT binary)") as copy:
            # A binary COPY carries no types, so a halfvec can travel as its bytes.
            copy.set_types(["uuid", "int8", "int4", "int4", "text", "bytea", "bytea"])
            for part, group in rows:
                whole = HalfVector(group.mean(axis=0)).to_binary()
                copy.write_row([persona, part.seq, part.number, group.shape[1], self.variant, whole, pack(group)])


def parts_of(seq: int, text: str) -> Iterator[Part]:
    texts = [simplified(text[start:end]) for start, end in passages(text)]
    for number, start in enumerate(range(0, len(texts), PASSAGES_PER_ROW)):
        yield Part(seq, number, texts[start : start + PASSAGES_PER_ROW])


def _batches(parts: Iterator[Part]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    chars = 0
    for part in parts:
        batch.append(part)
        chars += sum(map(len, part.texts))
        if chars >= _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


# One model gives unrelated sentences a cosine of 0.05, and another 0.75. These show which.
_UNRELATED = (
    "The train to the coast leaves at seven.",
    "She adds too much salt to every soup.",
    "Interest rates fell again this quarter.",
    "A fox crossed the frozen field.",
    "He practises the cello after dinner.",
    "The printer on the second floor is broken.",
)
# After a failure that took this long, such as a time-out, the embedder is left alone for a while.
_SLOW_FAILURE_S = 2
_REST_S = 30


class QuestionVector(NamedTuple):
    vector: NDArray[np.float32]
    chance_cosine: float


class QuestionEmbedder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._chance_cosines: dict[int, float] = {}
        self._rests_until, self._last_failure = 0.0, ""

    def dimensions(self) -> int:
        """Asking also does what only the first question needs."""
        return len(self.embed(_UNRELATED[0]).vector)

    def embed_lines(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """As memories would be."""
        return self._embedder.embed(texts)

    def embed(self, text: str) -> QuestionVector:
        started = time.monotonic()
        if started < self._rests_until:
            raise ModelError(self._last_failure)
        try:
            [vector] = self._embedder.embed_queries([text])
            if len(vector) not in self._chance_cosines:
                cosines = self._embedder.embed_queries(_UNRELATED) @ self._embedder.embed(_UNRELATED).T
                pairs = cosines[np.triu_indices(len(cosines), 1)]
                self._chance_cosines[len(vector)] = float(pairs.mean())
        except ModelError as error:
            if time.monotonic() - started > _SLOW_FAILURE_S:
                self._rests_until, self._last_failure = time.monotonic() + _REST_S, str(error)
            raise
        return QuestionVector(vector, self._chance_cosines[len(vector)])
