"""Matches words by meaning, so that "furniture" finds "table". A passage's one vector drowns such a word out."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.timeline import Scores, Timeline
from memory_platform.memory.recall.word_match import rarity
from memory_platform.memory.text.terms import UNSPACED, fold, term_id, terms
from memory_platform.models.embedder import Embedder

_WORD = re.compile(rf"[^\W\d_{UNSPACED}]{{2,30}}")
_MAX_QUESTION_WORDS = 32
_MAX_WORDS_KEPT = 30_000
# Centred cosines from the first to the second count from nothing to a full match.
_UNRELATED, _SAME = 0.25, 0.75


class RelatedWords:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, NDArray[np.float16]] = {}

    def match(self, question: str, passages: Sequence[str], timeline: Timeline) -> Scores:
        """For each passage, the sum over the question's words of their nearest match in it, weighted by rarity."""
        asked = _words(question)[:_MAX_QUESTION_WORDS]
        held = [_words(passage) for passage in passages]
        columns = {word: column for column, word in enumerate(dict.fromkeys(word for each in held for word in each))}
        if not asked or not columns:
            return np.zeros(len(passages), np.float32)
        vectors = self._embed([*asked, *columns])
        vectors -= vectors.mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        closeness = ((vectors[: len(asked)] @ vectors[len(asked) :].T - _UNRELATED) / (_SAME - _UNRELATED)).clip(0, 1)
        holders = (len(np.unique(timeline.places_with(term_id(terms(word)[0])))) for word in asked)
        weights = np.array([rarity(max(count, 1), len(timeline)) for count in holders])
        nearest = [closeness[:, [columns[word] for word in each]].max(axis=1, initial=0) for each in held]
        return np.asarray(np.array(nearest) @ weights / np.linalg.norm(weights), np.float32)

    def _embed(self, words: list[str]) -> NDArray[np.float32]:
        # Replaced and never cleared, since another thread may be reading it.
        kept = self._vectors = self._vectors if len(self._vectors) < _MAX_WORDS_KEPT else {}
        new = [word for word in dict.fromkeys(words) if word not in kept]
        kept.update(zip(new, self._embedder.embed(new).astype(np.float16), strict=True))
        if len({len(kept[word]) for word in words}) > 1:
            self._vectors = {}
            return self._embedder.embed(words)
        return np.array([kept[word] for word in words], np.float32)


def _words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(fold(text))) if terms(word)]
