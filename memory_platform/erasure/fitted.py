"""The small models that know a request to forget, and the lines that it means.

`benchmarks.fit_pleas` and `benchmarks.fit_threads` fit them.
"""

import math
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

WORDING_WEIGHTS = Path(__file__).with_name("wording_weights.npz")
THREAD_WEIGHTS = Path(__file__).with_name("thread_weights.npz")
# The feature that every text has.
BIAS = ""

Numbers = NDArray[np.floating[Any]]


def chance(log_odds: Numbers) -> Numbers:
    chances: Numbers = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
    return chances


class WordModel(NamedTuple):
    """Logistic regression on words and on groups of them."""

    weights: Mapping[str, float]

    def log_odds(self, features: Collection[str], *, is_diluted: bool = False) -> float:
        """The sum is exact, so that the order of a set can't make two processes disagree."""
        total = math.fsum(filter(None, map(self.weights.get, features)))
        return total * (dilution(len(features)) if is_diluted else 1) + self.weights[BIAS]


def dilution(features: int) -> float:
    """Without it, a long enough text would pass by chance."""
    return 10 / math.sqrt(max(features, 1))


class Network(NamedTuple):
    """One hidden layer. The last row of each is the bias."""

    hidden: Numbers
    output: Numbers

    def log_odds(self, inputs: Numbers) -> Numbers:
        odds: Numbers = np.tanh(inputs @ self.hidden[:-1] + self.hidden[-1]) @ self.output[:-1] + self.output[-1]
        return odds


@cache
def stored(path: Path) -> dict[str, Any]:
    """By name: a WordModel, a Network or an array."""
    with np.load(path) as file:
        arrays = dict(file)
    found: dict[str, Any] = {}
    for key, array in arrays.items():
        name, _, part = key.partition(".")
        if part == "words":
            words = array.tobytes().decode().split("\n")
            found[name] = WordModel(dict(zip(words, arrays[f"{name}.weights"].tolist(), strict=True)))
        elif part == "hidden":
            found[name] = Network(array, arrays[f"{name}.output"])
        elif not part:
            found[name] = array.astype(np.float32)
    return found


def store(path: Path, models: Mapping[str, WordModel | Network | Numbers]) -> None:
    arrays: dict[str, Any] = {}
    for name, model in models.items():
        if isinstance(model, WordModel):
            arrays[f"{name}.words"] = np.frombuffer("\n".join(model.weights).encode(), np.uint8)
            arrays[f"{name}.weights"] = np.array(list(model.weights.values()), np.float16)
        elif isinstance(model, Network):
            arrays[f"{name}.hidden"], arrays[f"{name}.output"] = model
        else:
            arrays[name] = model
    np.savez_compressed(path, **arrays)
