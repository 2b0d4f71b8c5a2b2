"""The entailment model, which says whether one text follows from another or contradicts it, in English or Chinese."""

import time
from functools import cache
from typing import NamedTuple

import numpy as np

from memory_platform.errors import ModelError
from memory_platform.models.encoder import Encoder

ENTAILMENT_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
# How long a model that failed to load is passed over, so that not every reply waits on a dead download.
_REST_S = 300


class Relation(NamedTuple):
    """Three chances that add up to 1, in the model's order."""

    follows: float
    is_unrelated: float
    contradicts: float


class Entailment:
    def __init__(self, model: str = ENTAILMENT_MODEL) -> None:
        self._encoder = Encoder(model, classifier=True)
        self._failure, self._rests_until = "", 0.0

    def relation(self, premise: str, hypothesis: str) -> Relation:
        """It fetches the model on first use, and raises ModelError if that fails."""
        if time.monotonic() < self._rests_until:
            raise ModelError(self._failure)
        try:
            [logits] = self._encoder.encode([(premise, hypothesis)])
        except ModelError as error:
            self._failure, self._rests_until = str(error), time.monotonic() + _REST_S
            raise
        raised = np.exp(logits - logits.max())
        return Relation(*map(float, raised / raised.sum()))


@cache
def entailment() -> Entailment:
    return Entailment()
