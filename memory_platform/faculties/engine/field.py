"""The field and what acts on it, as arrays, and the way from the built-in embedder's vectors to its coordinates.

The first axis of each array is the persona, so that many tick together.
"""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

PARTICLES = 16
# The points are the wells, and then the perceptions with the newest first.
WELLS = 16
PERCEPTIONS = 8
POINTS = WELLS + PERCEPTIONS
NO_FOCUS = -1


class Field(NamedTuple):
    particles: Floats
    # Unit vectors. An empty place holds zeros, and has no weight.
    points: Floats
    weights: Floats
    # From 0 to 1 for each point: how much of its pull it has lost by holding particles.
    fatigue: Floats
    # 1 after an input, and then falling. With none left, the field settles.
    stir: Floats
    valence: Floats
    arousal: Floats
    # The place of the point that holds the field most.
    focus: NDArray[np.int64]

    @classmethod
    def seeded(cls, seed: int, dimensions: int) -> Self:
        """One persona's, with random particles and nothing to act on them."""
        particles = unit(noise(f"field {seed}", (1, PARTICLES, dimensions)))
        nothing, none = np.zeros((1, POINTS)), np.zeros(1)
        return cls(
            particles, np.zeros((1, POINTS, dimensions)), nothing, nothing, none, none, none, np.full(1, NO_FOCUS)
        )

    @classmethod
    def together(cls, fields: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*fields, strict=True)))

    def only(self, personas: Any) -> Self:
        """A copy for these places, which doesn't keep the whole batch in memory."""
        return type(self)(*(values[personas].copy() for values in self))


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def noise(key: str, shape: tuple[int, ...]) -> Floats:
    """Even between -1 and 1. It comes from a hash, since numpy's generators may change between releases."""
    data = hashlib.shake_256(key.encode()).digest(4 * int(np.prod(shape)))
    return np.frombuffer(data, "<i4").reshape(shape).astype(np.float64) / 2.0**31


BASIS_FILE = "basis.npy"
# A field of this size takes the leading principal components, and a larger one all of the vector.
COMPONENTS = 64

_STEPS_PER_UNIT = 16_384


def coordinates(embeddings: NDArray[np.floating], dimensions: int) -> Floats:
    """Unit vectors, about whose origin unrelated texts lie at right angles."""
    basis = _basis()
    centred = embeddings - basis[0]
    return unit(centred @ basis[1:].T if dimensions == COMPONENTS else centred)


def lifted(vectors: Floats, dimensions: int) -> Floats:
    """Spreads coordinates evenly over the dimensions, and keeps all angles. A shuffle is then a fair control."""
    spread: Floats = vectors @ _hadamard_rows(vectors.shape[-1], dimensions)
    return spread


def direction_as_text(vector: Floats) -> str:
    """A byte for each coordinate. The length isn't kept."""
    return _as_text(np.rint(127 * vector / max(np.abs(vector).max(), 1e-9)).astype(np.int8))


def direction_from_text(text: str) -> Floats:
    return unit(np.frombuffer(base64.b64decode(text), np.int8).astype(np.float64))


def values_as_text(values: Floats) -> str:
    """Scaled integers, which are the same on every processor. They reach from -2 to 2."""
    return _as_text(np.clip(np.rint(values * _STEPS_PER_UNIT), -32_768, 32_767).astype("<i2"))


def values_from_text(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<i2").astype(np.float64) / _STEPS_PER_UNIT


def _as_text(integers: NDArray[np.integer]) -> str:
    return base64.b64encode(integers.tobytes()).decode()


@cache
def _basis() -> Floats:
    """The mean embedding, and then the principal components."""
    with (resources.files(__package__) / BASIS_FILE).open("rb") as file:
        return np.asarray(np.load(file), np.float64)


@cache
def _hadamard_rows(count: int, dimensions: int) -> Floats:
    is_negative = np.bitwise_count(np.arange(count)[:, None] & np.arange(dimensions)) % 2
    rows: Floats = np.where(is_negative, -1, 1) / np.sqrt(dimensions)
    return rows
