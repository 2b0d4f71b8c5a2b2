"""What appraisal reads in a text beside its vector: an embedder blurs punctuation, capitals and single words."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.text.terms import fold, terms

Floats = NDArray[np.float32]

# EmoBank rates sentences. A longer text is read by its opening, and by its vectors.
_READ_CHARS = 400
_HAN = re.compile("[\u3400-\u9fff]")
_WORD = re.compile(r"[a-z']+")
_WORD_OR_MARK = re.compile(r"[a-z']+|[^\w\s]")
_SHOUT = re.compile(r"\b[A-Z]{3,}\b")
_UNFINISHED = re.compile(r"[a-z0-9]\s*$")
_SIGNS = tuple(
    map(
        re.compile,
        (
            *("!", "!!", r"![\"' ]*$", r"\?", ",", r"\d", '["“]', r"\.\.\."),
            r"\b(?:i|my|me)\b|我",
            r"\byour?\b|[你您]",
            r"\b(?:not|no|never|don't|can't)\b|[不没]",
            r"\b(?:so|very|really|most|extremely|absolutely|too|ever)\b|非常|[太真超极最]",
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
    plain = fold(unicodedata.normalize("NFKC", text).replace("’", "'"))
    # A Chinese character says about as much as three letters, or two thirds of a word.
    han = len(_HAN.findall(plain))
    chars, count = max(1, len(plain) + 2 * han), 1 + len(_WORD.findall(plain)) + han / 1.5
    return [
        *(bool(sign.search(plain)) for sign in _SIGNS),
        min(plain.count("!"), 3) / 3,
        bool(_UNFINISHED.search(plain)),
        bool(_SHOUT.search(text)) and not han,
        sum(map(str.isupper, text)) / chars,
        math.log(chars) / 3,
        count < 4,
        count < 8,
        count**-0.5,
    ]
