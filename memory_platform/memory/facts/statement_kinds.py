"""Two small classifiers of what a sentence states: one of its vector, and one of its words.

The vector knows the subject, and the words tell "I am diabetic" from "my head hurts". Both must agree.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.text.terms import UNSPACED, fold
from memory_platform.schemas.facts import Importance

WEIGHTS = Path(__file__).with_name("statement_weights.npz")
# For each kind: how much it matters, and how many are shown. Of most, only the newest can be trusted to hold.
KINDS: dict[str, tuple[Importance, int]] = {
    "health": ("vital", 5),
    "diet": ("vital", 1),
    "wish": ("vital", 2),
    "name": ("major", 1),
    # It is often put right with a bare number, which nothing here could tell.
    "age": ("major", 0),
    **dict.fromkeys(("home", "work", "partner", "children", "pets"), ("major", 1)),
}

_TOKEN = re.compile(rf"[{UNSPACED}]|\d+|[^\W\d_{UNSPACED}]+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_FIRST_PERSON = frozenset(("i", "im", "ive", "id", "me", "my", "we", "weve", "our"))
_STEM_CHARS = 6


def features(text: str) -> set[str]:
    """Words and pairs of words. The small ones count too, unlike in recall."""
    tokens = _TOKEN.findall(fold(text).replace("'", "").replace("’", ""))
    words = ["0" if token.isdigit() else token[:_STEM_CHARS] for token in tokens]
    return {*words, *map(" ".join, pairwise(["^", *words]))}


def may_be_of_the_speaker(sentence: str) -> bool:
    """Chinese leaves its subject out."""
    return bool(_UNSPACED.search(sentence)) or not _FIRST_PERSON.isdisjoint(features(sentence))


def chances(inputs: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float32]:
    """For each row, of each kind and then of none. The last row of the weights is the bias."""
    scores = np.exp(inputs @ weights[:-1] + weights[-1])
    shares: NDArray[np.float32] = scores / scores.sum(axis=-1, keepdims=True)
    return shares


def together(by_meaning: NDArray[np.float32], by_words: NDArray[np.float32]) -> NDArray[np.float32]:
    """The words count for more, since an odd noun or the rest of the passage can pull a vector far away."""
    both: NDArray[np.float32] = by_meaning**0.3 * by_words**0.7
    return both


@dataclass(frozen=True)
class KindClassifier:
    vector_weights: NDArray[np.float32]
    vocabulary: Mapping[str, int]
    word_weights: NDArray[np.float32]

    def by_meaning(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        return chances(vectors, self.vector_weights)[:, :-1]

    def by_words(self, text: str) -> NDArray[np.float32]:
        places, value = _known_words(text, self.vocabulary)
        return chances(np.full(len(places), value), self.word_weights[[*places, -1]])[:-1]


def word_row(text: str, vocabulary: Mapping[str, int]) -> NDArray[np.float32]:
    places, value = _known_words(text, vocabulary)
    row = np.zeros(len(vocabulary), np.float32)
    row[places] = value
    return row


def _known_words(text: str, vocabulary: Mapping[str, int]) -> tuple[list[int], float]:
    """Their places, and what each counts for. Unknown words dilute them, so a long sentence needs more to pass."""
    found = features(text)
    return [vocabulary[each] for each in found if each in vocabulary], max(len(found), 1) ** -0.25


@cache
def built_in_classifier() -> KindClassifier:
    with np.load(WEIGHTS) as stored:
        vocabulary = {word: place for place, word in enumerate(stored["vocabulary"].tolist())}
        return KindClassifier(stored["vector_weights"], vocabulary, stored["word_weights"])
