"""The field and what acts on it, as arrays. The first axis of each is the persona, so that many tick together."""

import hashlib
from collections.abc import Sequence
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
