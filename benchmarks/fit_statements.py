"""Fits the two classifiers that find lasting statements with no language model, and writes their weights.

python -m benchmarks.fit_statements

New weights need a new `StatementCache.version`, so that what the old ones found is dropped.
"""

import random
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.facts.statement_kinds import KINDS, WEIGHTS, chances, features, together, word_row
from memory_platform.memory.facts.statements import SURE
from memory_platform.models.embedder import BUILT_IN_MODEL, local_embedder

CASES = Path(__file__).parent / "statement_cases" / "labelled.txt"
_DECAY = 3e-5
_STEPS = 600
_FOLDS = 2


def fit(inputs: NDArray[np.float32], labels: NDArray[np.int64]) -> NDArray[np.float32]:
    """Softmax regression, by gradient descent with momentum."""
    wanted = np.eye(len(KINDS) + 1, dtype=np.float32)[labels]
    weights = velocity = np.zeros((inputs.shape[1] + 1, wanted.shape[1]), np.float32)
    for _ in range(_STEPS):
        errors = (chances(inputs, weights) - wanted) / len(inputs)
        velocity = 0.95 * velocity - 2 * (np.vstack([inputs.T @ errors, errors.sum(axis=0)]) + _DECAY * weights)
        weights = weights + velocity
    return weights


def with_small_talk(texts: list[str], kinds: list[int]) -> tuple[list[str], list[int], NDArray[np.int64]]:
    """Real lines say other things too. Returns the cases with padded copies, and the number of each one's original."""
    chance, cases = random.Random(0), []
    small_talk = [text for text, kind in zip(texts, kinds, strict=True) if kind == len(KINDS)]
    for number, (text, kind) in enumerate(zip(texts, kinds, strict=True)):
        cases.append((text, kind, number))
        others = [other for other in small_talk if other.isascii() == text.isascii()]
        for _ in range(1 if kind == len(KINDS) else 4):
            parts = [text.rstrip(".。"), *chance.sample(others, chance.choice([1, 1, 2]))]
            chance.shuffle(parts)
            cases.append(((", " if text.isascii() else "，").join(parts), kind, number))
    return [case[0] for case in cases], [case[1] for case in cases], np.array([case[2] for case in cases])


def main() -> None:
    texts, kinds, kind = [], [], 0
    for line in CASES.read_text("utf-8").splitlines()[1:]:
        if line.startswith("@"):
            kind = [*KINDS, "none"].index(line[1:])
        else:
            texts += line.split(" | ")
            kinds += [kind] * len(line.split(" | "))
    texts, kinds, origins = with_small_talk(texts, kinds)
    vocabulary = {word: place for place, word in enumerate(sorted(set().union(*map(features, texts))))}
    vectors, labels = local_embedder(BUILT_IN_MODEL).embed(texts), np.array(kinds)
    words = np.array([word_row(text, vocabulary) for text in texts])
    found = right = 0
    for fold in range(_FOLDS):
        held = origins % _FOLDS == fold
        one, other = (chances(each[held], fit(each[~held], labels[~held]))[:, :-1] for each in (vectors, words))
        both = together(one, other)
        is_sure = both.max(axis=1) >= SURE
        found, right = found + is_sure.sum(), right + (is_sure & (both.argmax(axis=1) == labels[held])).sum()
    print(f"Left out in turn: {right} right of {found} found, among {(labels < len(KINDS)).sum()} statements")
    weights = {"vector_weights": fit(vectors, labels), "word_weights": fit(words, labels)}
    np.savez_compressed(WEIGHTS, vocabulary=np.array(list(vocabulary)), **weights)


if __name__ == "__main__":
    main()
