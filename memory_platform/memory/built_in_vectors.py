"""Vectors in the built-in embedder's space, to which the faculties' weights and thresholds belong."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.embeddings import PASSAGES_PER_ROW
from memory_platform.memory.recall.vectors import unpack
from memory_platform.memory.text.passages import passages
from memory_platform.memory.text.terms import simplified
from memory_platform.models.embedder import BUILT_IN_MODEL, built_in_embedder
from memory_platform.services.database import Database

# More than the passages of one row can hold.
_OPENING_CHARS = 10_000

_CACHED = """
    SELECT wanted, e.* FROM unnest(%s::bigint[]) wanted, LATERAL (
        SELECT dimensions, passages FROM projection.embedding
        WHERE (persona, model, seq, part) = (%s, %s, wanted, 0) OFFSET 0
    ) e
"""


def built_in_vectors(database: Database, persona: UUID, texts: Mapping[int, str]) -> dict[int, NDArray[np.float32]]:
    """For each of these events, by its seq, a unit row for each of its first 16 passages.

    What recall's cache holds is reused, and the rest is embedded now from `texts`. That may raise ModelError.
    """
    with database.connection() as connection:
        rows = connection.execute(_CACHED, [list(texts), persona, BUILT_IN_MODEL], binary=True).fetchall()
    vectors = {seq: unpack(packed, dimensions) for seq, dimensions, packed in rows}
    missing = [seq for seq in texts if seq not in vectors]
    return vectors | dict(zip(missing, embed_passages([texts[seq] for seq in missing]), strict=True))


def embed_passages(texts: Sequence[str]) -> list[NDArray[np.float32]]:
    """The same for texts that aren't in the log."""
    groups = [
        [simplified(text[start:end]) for start, end in passages(text[:_OPENING_CHARS])[:PASSAGES_PER_ROW]] or [""]
        for text in texts
    ]
    vectors = built_in_embedder().embed([passage for group in groups for passage in group])
    return [vectors[start:end] for start, end in pairwise(accumulate(map(len, groups), initial=0))]
