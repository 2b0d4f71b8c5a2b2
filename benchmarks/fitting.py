"""Fitting the models of `erasure/fitted.py`, by gradient descent."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from memory_platform.erasure.fitted import BIAS, Network, Numbers, WordModel, chance, dilution

_HIDDEN_UNITS = 12
_NOISE = 0.3
_LEAST_WEIGHT = 0.01


def descend(weights: list[Numbers], gradients: Callable[[], list[Numbers]], steps: int, rate: float) -> None:
    """Adam. It changes the weights in place."""
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    for step in range(1, steps + 1):
        for each, mean, square, gradient in zip(weights, means, squares, gradients(), strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
            each -= rate * min(1, 2 - 2 * step / steps) * direction


def _with_ones(inputs: Numbers) -> Numbers:
    return np.column_stack([inputs, np.ones(len(inputs))]).astype(np.float32)


def fit_probe(vectors: Numbers, labels: Numbers, decay: float = 0.5) -> Numbers:
    """Logistic regression. The last weight is the bias."""
    inputs, wanted = _with_ones(vectors), labels.astype(np.float32)
    weights = np.zeros(inputs.shape[1], np.float32)
    descend([weights], lambda: [inputs.T @ (chance(inputs @ weights) - wanted) + decay * weights], 120, 0.15)
    return weights


def fit_words(
    cases: Sequence[Sequence[Collection[str]]], labels: Sequence[float], decay: float, *, is_diluted: bool = False
) -> WordModel:
    """Each case has some sets of features, and its odds are the sum of theirs. So one of them is enough for a yes."""
    counts = Counter(feature for case in cases for feature in set().union(*case))
    words = [BIAS, *sorted(feature for feature, count in counts.items() if count > 2)]
    places = {word: place for place, word in enumerate(words)}
    rows = [[0, *(places[each] for each in sorted(features) if each in places)] for case in cases for features in case]
    columns, sizes = np.concatenate(rows), np.array([len(row) for row in rows])
    owners, starts = np.repeat(np.arange(len(cases)), [len(case) for case in cases]), np.cumsum(sizes) - sizes
    values = np.repeat([dilution(len(features)) if is_diluted else 1 for case in cases for features in case], sizes)
    values[starts] = 1
    weights, wanted = np.zeros(len(words)), np.array(labels)

    def gradients() -> list[Numbers]:
        odds = np.exp(np.clip(np.add.reduceat(weights[columns] * values, starts), -30, 30))
        sums = np.bincount(owners, odds, len(cases))
        errors = (sums / (1 + sums) - wanted)[owners] * odds / sums[owners]
        return [np.bincount(columns, np.repeat(errors, sizes) * values, len(words)) + decay * weights]

    descend([weights], gradients, 120, 0.03)
    kept = (abs(weights) > _LEAST_WEIGHT) | (np.arange(len(words)) == 0)
    return WordModel({words[place]: float(weights[place]) for place in np.flatnonzero(kept)})


def fit_network(inputs: Numbers, labels: Numbers, decay: float = 1.5e-3) -> Network:
    """Its inputs are shaken meanwhile, so that it can't lean on fine differences among so few chats."""
    random, centre, spread = np.random.default_rng(0), inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    scaled, wanted = _with_ones((inputs - centre) / spread), labels.astype(np.float32)
    hidden = random.normal(0, 0.1, (scaled.shape[1], _HIDDEN_UNITS)).astype(np.float32)
    output = random.normal(0, 0.3, _HIDDEN_UNITS + 1).astype(np.float32)
    noise = random.normal(0, _NOISE, (5_000, scaled.shape[1])).astype(np.float32)
    noise[:, -1] = 0

    def gradients() -> list[Numbers]:
        batch = random.integers(len(scaled), size=1_000)
        shaken = scaled[batch] + noise[random.integers(len(noise) - len(batch)) :][: len(batch)]
        units = _with_ones(np.tanh(shaken @ hidden))
        errors = (chance(units @ output) - wanted[batch]) / len(batch)
        back = errors[:, None] * output[:-1] * (1 - units[:, :-1] ** 2)
        return [shaken.T @ back + decay * hidden, units.T @ errors + decay * output]

    descend([hidden, output], gradients, 400, 0.02)
    unscaled = hidden[:-1] / spread[:, None]
    return Network(np.vstack([unscaled, hidden[-1] - centre @ unscaled]).astype(np.float32), output)
