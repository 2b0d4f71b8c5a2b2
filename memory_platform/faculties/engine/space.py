"""From the built-in embedder's vectors to the field's coordinates, and those as text for the log."""

import base64
from functools import cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from memory_platform.faculties.engine.field import Floats, unit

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
