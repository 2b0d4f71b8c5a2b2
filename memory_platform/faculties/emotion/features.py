"""What appraisal reads in a text beside its vector: an embedder blurs punctuation, capitals and single words."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.text.terms import fold, terms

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


def meaning(passages: Sequence[Floats]) -> Floats:
    """One unit row for each text, from those of its passages."""
    means = np.array([each.mean(axis=0) for each in passages], np.float32)
    unit: Floats = means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-9)
    return unit


def style(texts: Sequence[str]) -> Floats:
    return np.array([_style_of(text[:_READ_CHARS]) for text in texts], np.float32)


def words(text: str) -> set[str]:
    opening = text[:_READ_CHARS]
    return {*_WORD_OR_MARK.findall(fold(opening)), *terms(opening)}


def pieces(text: str, places: Mapping[str, int]) -> list[int]:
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
