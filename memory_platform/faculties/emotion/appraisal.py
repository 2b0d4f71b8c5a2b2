"""Appraisal: valence and arousal from a text and its built-in vectors, with no language model.

In English, a kernel regression on meaning and style is blended with linear ones on words and on word pieces. Chinese
takes the kernel on meaning, and a correction of its own.
benchmarks/fit_appraisal.py makes the weights, and appraisal_weights.txt gives their credit and licence.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.language import language_of
from memory_platform.memory.text.terms import fold, terms
from memory_platform.models.int8_vectors import Factor, Int8Vectors
from memory_platform.schemas.emotion import Affect

Floats = NDArray[np.float32]

WORD_START = "▁"

_LONGEST_PIECE = 16
# EmoBank rates sentences. A longer text is read by its opening, and by its vectors.
_READ_CHARS = 400
_WORD = re.compile(r"[a-z']+")
_WORD_OR_MARK = re.compile(r"[a-z']+|[^\w\s]")
_SHOUT = re.compile(r"\b[A-Z]{3,}\b")
_UNFINISHED = re.compile(r"[a-z0-9]\s*$")
_SIGNS = tuple(
    map(
        re.compile,
        (
            *("!", "!!", r"![\"' ]*$", r"\?", ",", r"\d", '["“]', r"\.\.\."),
            r"\b(?:i|my|me)\b",
            r"\byour?\b",
            r"\b(?:not|no|never|don't|can't)\b",
            r"\b(?:so|very|really|most|extremely|absolutely|too|ever)\b",
        ),
    )
)


def meaning_of(passages: Sequence[Floats]) -> Floats:
    """One unit row for each text, from those of its passages."""
    means = np.array([each.mean(axis=0) for each in passages], np.float32)
    unit: Floats = means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-9)
    return unit


def style_of(texts: Sequence[str]) -> Floats:
    return np.array([_style_of(text[:_READ_CHARS]) for text in texts], np.float32)


def words_of(text: str) -> set[str]:
    opening = text[:_READ_CHARS]
    return {*_WORD_OR_MARK.findall(fold(opening)), *terms(opening)}


def pieces_of(text: str, places: Mapping[str, int]) -> list[int]:
    """The text cut greedily into the embedder's word pieces, which also cover words that EmoBank lacks."""
    found = []
    for word in text[:_READ_CHARS].split():
        rest = WORD_START + word
        while rest:
            size = next((size for size in range(min(len(rest), _LONGEST_PIECE), 0, -1) if rest[:size] in places), 0)
            found += [places[rest[:size]]] if size else []
            rest = rest[max(1, size) :]
    return found


def piece_weight(count: int) -> float:
    return float(max(1, count) ** -0.75)


def word_weight(count: int) -> float:
    return 1 / math.sqrt(count + 2)


def shape(estimates: Floats) -> Floats:
    """From estimates of valence, arousal and strength. Arousal rises towards both ends of valence."""
    valence, arousal = estimates[:, 0], estimates[:, 1]
    return np.column_stack([estimates, abs(valence), valence * abs(valence), arousal**2, arousal * valence])


def rbf(vectors: Floats, centres: Floats, sharpness: float) -> Floats:
    kernel: Floats = np.exp(sharpness * (vectors @ centres.T - 1))
    return kernel


def _style_of(text: str) -> list[float]:
    plain = fold(text).replace("’", "'")
    chars, count = max(1, len(plain)), 1 + len(_WORD.findall(plain))
    return [
        *(bool(sign.search(plain)) for sign in _SIGNS),
        min(plain.count("!"), 3) / 3,
        bool(_UNFINISHED.search(plain)),
        bool(_SHOUT.search(text)),
        sum(map(str.isupper, text)) / chars,
        math.log(chars) / 3,
        count < 4,
        count < 8,
        count**-0.5,
    ]


VERSION = "emobank-2"
SHARPNESS = 2.0
# How much likeness of style adds to likeness of meaning.
STYLE_SHARE = 0.15
_BATCH = 128


@dataclass(frozen=True)
class Weights:
    # The kernel's centres, as int8 with a scale each.
    centres: NDArray[np.int8]
    centre_scales: Floats
    centre_styles: Floats
    centre_weights: Floats
    mean_style: Floats
    words: NDArray[np.str_]
    word_weights: Floats
    word_style_weights: Floats
    pieces: NDArray[np.str_]
    piece_weights: Floats
    piece_style_weights: Floats
    blend: Floats
    chinese_centres: Floats
    chinese_weights: Floats
    chinese_blend: Floats

    def estimate(self, texts: Sequence[str], meaning: Floats) -> Floats:
        """A row of valence and arousal for each text, not yet held to their ranges."""
        kernel = self.kernel(meaning)
        is_chinese = np.array([language_of(text) == "zh" for text in texts])
        estimates = np.empty((len(texts), 2), np.float32)
        if english := [text for text, chinese in zip(texts, is_chinese, strict=True) if not chinese]:
            estimates[~is_chinese] = self._english_parts(english, kernel[~is_chinese]) @ self.blend
        if is_chinese.any():
            correction = rbf(meaning[is_chinese], self.chinese_centres, SHARPNESS) @ self.chinese_weights
            estimates[is_chinese] = self.chinese_parts(kernel[is_chinese]) @ self.chinese_blend + correction
        return estimates

    def kernel(self, meaning: Floats) -> Floats:
        cosines = np.array([self._centres.times(Factor.of(each)) for each in meaning])
        kernel: Floats = np.exp(SHARPNESS * (cosines - 1))
        return kernel

    def chinese_parts(self, kernel: Floats) -> Floats:
        """Only meaning carries over from English."""
        estimates = kernel @ self.centre_weights
        return np.column_stack([estimates, abs(estimates[:, 0]), np.ones(len(estimates), np.float32)])

    def _english_parts(self, texts: Sequence[str], kernel: Floats) -> Floats:
        style = style_of(texts) - self.mean_style
        alike = style @ self.centre_styles.T
        by_meaning = (kernel * (1 + STYLE_SHARE * alike) + alike) @ self.centre_weights
        by_words, by_pieces = style @ self.word_style_weights, style @ self.piece_style_weights
        for row, text in enumerate(texts):
            words, pieces = words_of(text), pieces_of(text, self._piece_places)
            known = sorted(self._word_places[word] for word in words if word in self._word_places)
            by_words[row] += word_weight(len(words)) * self.word_weights[known].sum(axis=0)
            by_pieces[row] += piece_weight(len(pieces)) * self.piece_weights[pieces].sum(axis=0)
        return blend_parts(by_meaning, by_words, by_pieces, style)

    @cached_property
    def _centres(self) -> Int8Vectors:
        return Int8Vectors.of(self.centres, self.centre_scales)

    @cached_property
    def _word_places(self) -> dict[str, int]:
        return places_of(self.words.tolist())

    @cached_property
    def _piece_places(self) -> dict[str, int]:
        return places_of(self.pieces.tolist())


def appraise(texts: Sequence[str], passages: Sequence[Floats], weights: Weights | None = None) -> list[Affect]:
    """`passages` holds each text's built-in vectors."""
    found = []
    for start in range(0, len(texts), _BATCH):
        batch = slice(start, start + _BATCH)
        estimates = (weights or _shipped()).estimate(texts[batch], meaning_of(passages[batch]))
        found += [Affect(*row) for row in estimates.clip((-1, 0), (1, 1)).tolist()]
    return found


def blend_parts(by_meaning: NDArray[Any], by_words: Floats, by_pieces: Floats, style: Floats) -> Floats:
    return np.column_stack([shape(by_meaning), by_words, by_pieces, style, np.ones(len(style), np.float32)])


def places_of(names: Sequence[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


@cache
def _shipped() -> Weights:
    with (resources.files(__package__) / "appraisal_weights.npz").open("rb") as file, np.load(file) as stored:
        arrays: dict[str, Any] = {name: stored[name] for name in stored}
    return Weights(
        **{name: each.astype(np.float32) if each.dtype.kind == "f" else each for name, each in arrays.items()}
    )
