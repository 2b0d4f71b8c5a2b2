"""Which texts are nearest in meaning to another. It only ranks, so any embedder will do."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.models.embedder import built_in_embedder

_READ_CHARS = 400
# A persona's anchors are ranked for every reply. They are known by a hash, so that no erased text lingers here.
_REMEMBERED = 4_096
_vectors: OrderedDict[bytes, NDArray[np.float32]] = OrderedDict()
_lock = threading.Lock()


def likest(text: str, others: Sequence[str], most: int) -> list[str]:
    """The nearest first. Raises ModelError if the built-in embedder can't be had."""
    others = list(dict.fromkeys(others))
    if len(others) <= 1:
        return others
    wanted = _vector(text)
    return sorted(others, key=lambda other: -float(_vector(other) @ wanted))[:most]


def _vector(text: str) -> NDArray[np.float32]:
    key = hashlib.sha256(text[:_READ_CHARS].encode(errors="replace")).digest()
    with _lock:
        vector = _vectors.pop(key, None)
    if vector is None:
        vector = built_in_embedder().embed([text[:_READ_CHARS]])[0]
    with _lock:
        _vectors[key] = vector
        if len(_vectors) > _REMEMBERED:
            _vectors.popitem(last=False)
    return vector
