"""Valence and arousal from a text and its built-in vectors, with no language model.

A kernel regression on meaning and style, and a linear one on words, are blended. Chinese then gets a correction of
its own. benchmarks/fit_appraisal.py makes the weights, and appraisal_weights.txt gives their credit and licence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_platform.emotion import features
from memory_platform.emotion.features import Floats
from memory_platform.memory.language import language_of
from memory_platform.schemas.emotion import Affect

VERSION = "emobank-1"
SHARPNESS = 2.0
# How much likeness of style adds to likeness of meaning.
STYLE_SHARE = 0.15
_BATCH = 128


@dataclass(frozen=True)
class Weights:
    # The main directions of the embedder's space, and the kernel's centres along them, as int8 with a scale each.
    basis: Floats
    centres: NDArray[np.int8]
    centre_scales: Floats
    centre_styles: Floats
    centre_weights: Floats
    mean_style: Floats
    vocabulary: NDArray[np.str_]
    word_weights: Floats
    word_style_weights: Floats
    blend: Floats
    chinese_centres: Floats
    chinese_weights: Floats
    chinese_blend: Floats

    def estimate(self, texts: Sequence[str], meaning: Floats) -> Floats:
        """A row of valence and arousal for each text, not yet held to their ranges."""
        estimates = self.parts(texts, meaning) @ self.blend
        if chinese := [place for place, text in enumerate(texts) if language_of(text) == "zh"]:
            correction = features.rbf(meaning[chinese], self.chinese_centres, SHARPNESS) @ self.chinese_weights
            estimates[chinese] = chinese_parts(estimates[chinese]) @ self.chinese_blend + correction
        return estimates

    def parts(self, texts: Sequence[str], meaning: Floats) -> Floats:
        style = features.style(texts) - self.mean_style
        kernel = features.rbf(along(meaning, self.basis), self._centres, SHARPNESS)
        alike = style @ self.centre_styles.T
        by_meaning = (kernel * (1 + STYLE_SHARE * alike) + alike) @ self.centre_weights
        by_words = np.array([self._by_words(text) for text in texts], np.float32) + style @ self.word_style_weights
        return blend_parts(by_meaning, by_words, style)

    def _by_words(self, text: str) -> Floats:
        words = features.words(text)
        known = sorted(self._places[word] for word in words if word in self._places)
        total: Floats = features.word_weight(len(words)) * self.word_weights[known].sum(axis=0)
        return total

    @cached_property
    def _centres(self) -> Floats:
        return (self.centres * self.centre_scales[:, None]).astype(np.float32)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.vocabulary.tolist())}


def appraise(texts: Sequence[str], passages: Sequence[Floats], weights: Weights | None = None) -> list[Affect]:
    """`passages` holds each text's built-in vectors."""
    found = []
    for start in range(0, len(texts), _BATCH):
        batch = slice(start, start + _BATCH)
        estimates = (weights or _shipped()).estimate(texts[batch], features.meaning(passages[batch]))
        found += [Affect(*row) for row in estimates.clip((-1, 0), (1, 1)).tolist()]
    return found


def along(meaning: Floats, basis: Floats) -> Floats:
    reduced = meaning @ basis
    unit: Floats = reduced / np.maximum(np.linalg.norm(reduced, axis=1, keepdims=True), 1e-9)
    return unit


def blend_parts(by_meaning: Floats, by_words: Floats, style: Floats) -> Floats:
    return np.column_stack([features.shape(by_meaning), by_words, style, np.ones(len(style), np.float32)])


def chinese_parts(estimates: Floats) -> Floats:
    return np.column_stack([estimates, abs(estimates[:, 0]), np.ones(len(estimates), np.float32)])


@cache
def _shipped() -> Weights:
    with (resources.files(__package__) / "appraisal_weights.npz").open("rb") as file, np.load(file) as stored:
        arrays: dict[str, Any] = {name: stored[name] for name in stored}
    return Weights(
        **{name: each.astype(np.float32) if each.dtype.kind == "f" else each for name, each in arrays.items()}
    )
