"""Embeds questions, for someone who is waiting."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_platform.errors import ModelError
from memory_platform.models.embedder import Embedder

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


class Meaning(NamedTuple):
    vector: NDArray[np.float32]
    chance_cosine: float


class QuestionEmbedder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._chance_cosines: dict[int, float] = {}
        self._rests_until, self._last_failure = 0.0, ""
        self._has_started = False

    def load_ahead(self) -> None:
        """Starts on what only the first question needs. Any failure is left for that question to meet."""

        def load() -> None:
            with suppress(ModelError):
                self.embed(_UNRELATED[0])

        if not (self._has_started or self._chance_cosines):
            self._has_started = True
            threading.Thread(target=load).start()

    def embed(self, text: str) -> Meaning:
        started = time.monotonic()
        if started < self._rests_until:
            raise ModelError(self._last_failure)
        try:
            [vector] = self._embedder.embed([text])
            if len(vector) not in self._chance_cosines:
                unrelated = self._embedder.embed(_UNRELATED)
                pairs = (unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)]
                self._chance_cosines[len(vector)] = float(pairs.mean())
        except ModelError as error:
            if time.monotonic() - started > _SLOW_FAILURE_S:
                self._rests_until, self._last_failure = time.monotonic() + _REST_S, str(error)
            raise
        return Meaning(vector, self._chance_cosines[len(vector)])
