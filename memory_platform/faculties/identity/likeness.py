"""Which texts are nearest in meaning to another. It only ranks, so any embedder will do."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.models.embedder import built_in_embedder
from memory_platform.services.caches import RecentlyUsed

_READ_CHARS = 400
# A persona's anchors are ranked for every reply. They are known by a hash, so that no erased text lingers here.
_vectors = RecentlyUsed[bytes, NDArray[np.float32]](4_096)


def likest(text: str, others: Sequence[str], most: int) -> list[str]:
    """The nearest first. Raises ModelError if the built-in embedder can't be had."""
    others = list(dict.fromkeys(others))
    if len(others) <= 1:
        return others
    wanted = _vector(text)
    return sorted(others, key=lambda other: -float(_vector(other) @ wanted))[:most]


def _vector(text: str) -> NDArray[np.float32]:
    key = hashlib.sha256(text[:_READ_CHARS].encode(errors="replace")).digest()
    vector = _vectors.get(key)
    if vector is None:
        vector = built_in_embedder().embed([text[:_READ_CHARS]])[0]
        _vectors.put(key, vector)
    return vector
