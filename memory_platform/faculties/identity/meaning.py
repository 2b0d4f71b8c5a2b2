"""The built-in embedder, for the length of one check. If it can't be had, the check goes on by words alone."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from memory_platform.errors import ModelError
from memory_platform.faculties.identity.claims import Floats
from memory_platform.models.embedder import BUILT_IN_MODEL, local_embedder


class Meaning:
    def __init__(self) -> None:
        self._known: dict[str, Floats] = {}
        self.failure: str | None = None

    def vectors(self, texts: Sequence[str]) -> Floats | None:
        if self.failure:
            return None
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        try:
            self._known.update(zip(new, local_embedder(BUILT_IN_MODEL).embed(new), strict=True))
        except ModelError as error:
            self.failure = str(error)
            return None
        return np.array([self._known[text] for text in texts])

    def likeness(self, text: str, others: Sequence[str], *, lasting: bool = False) -> list[float]:
        """Cosines. The vectors of `lasting` texts, such as anchors, are kept for later checks."""
        if not others or (vectors := self.vectors([text] if lasting else [text, *others])) is None:
            return [0.0] * len(others)
        rows = np.array([_lasting_vector(other) for other in others]) if lasting else vectors[1:]
        return list(map(float, rows @ vectors[0]))


@lru_cache(maxsize=4_096)
def _lasting_vector(text: str) -> Floats:
    vector: Floats = local_embedder(BUILT_IN_MODEL).embed([text])[0]
    return vector
