"""A cross-encoder, which reads a question and a passage together and says how well the one answers the other."""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memory_platform.errors import ModelError
from memory_platform.models.encoder import Encoder

MULTILINGUAL_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
ENGLISH_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"

# How long a model that failed to load is passed over, so that not every question waits on a dead download.
_REST_S = 300


class Reranker:
    def __init__(self, multilingual: str = MULTILINGUAL_MODEL, english: str = ENGLISH_MODEL) -> None:
        self._multilingual, self._english = multilingual, english
        self._failures: dict[str, tuple[float, str]] = {}

    def scores(self, question: str, passages: Sequence[str], *, is_english: bool) -> NDArray[np.float32]:
        """A logit for each passage. English falls back on a smaller model if the usual one can't be had."""
        for model in (self._multilingual, self._english) if is_english else (self._multilingual,):
            if model in self._failures and time.monotonic() < self._failures[model][0]:
                continue
            try:
                return _encoder(model).encode([(question, passage) for passage in passages]).reshape(len(passages))
            except ModelError as error:
                self._failures[model] = time.monotonic() + _REST_S, str(error)
        raise ModelError(self._failures[self._multilingual][1])


@cache
def _encoder(model: str) -> Encoder:
    return Encoder(model, classifier=True)
