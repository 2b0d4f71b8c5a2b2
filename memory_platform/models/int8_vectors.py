"""Dot products of one vector with many that are held at a byte for each dimension.

NumPy has no fast product of bytes, so it would widen them all first, and then set its BLAS threads spinning. ONNX
Runtime's integer kernel is several times as fast, on one thread.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# A model of one MatMulInteger node. Building it here would import `onnx`, which takes a quarter of a second.
PRODUCT_MODEL = (
    b"\x08\x08:b\n'\n\x03row\n\x07columns\x12\x08products\"\rMatMulInteger\x12\x07product"
    b"Z\x0b\n\x03row\x12\x04\n\x02\x08\x02Z\x0f\n\x07columns\x12\x04\n\x02\x08\x03b\x10\n\x08products\x12\x04\n\x02\x08\x06B\x04\n\x00\x10\x11"
)
# With more than seven bits, the kernel's 16-bit sums could overflow. They are unsigned, so zero is in their middle.
_LARGEST, _ZERO = 63, 64


@dataclass(frozen=True)
class Factor:
    """A vector as a sum of rows of seven bits, each times its step. Each row holds what those before it left."""

    rows: list[NDArray[np.uint8]]
    steps: list[float]

    @classmethod
    def of(cls, vector: Floats, *, rough: bool = False) -> Self:
        """Between unit vectors, a product is off by about 0.001 if it is `rough`, and else by a hundredth of that."""
        rows, steps = [], []
        for _ in range(1 if rough else 2):
            step = float(np.abs(vector).max(initial=0)) / _LARGEST or 1.0
            whole = np.rint(vector / step)
            rows.append((whole + _ZERO).astype(np.uint8)[None])
            steps.append(step)
            vector = vector - step * whole
        return cls(rows, steps)


@dataclass(frozen=True)
class Int8Vectors:
    # A column for each vector, which is the layout that the kernel reads fastest.
    columns: NDArray[np.int8]
    scales: Floats
    # What each has in common with a factor's row of zeros.
    offsets: NDArray[np.int32]

    @classmethod
    def of(cls, rows: NDArray[np.int8], scales: Floats) -> Self:
        return cls(np.ascontiguousarray(rows.T), scales.astype(np.float32), _ZERO * rows.sum(axis=1, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.scales)

    def followed_by(self, later: Self) -> Self:
        return type(self)(
            np.concatenate([self.columns, later.columns], axis=1),
            np.concatenate([self.scales, later.scales]),
            np.concatenate([self.offsets, later.offsets]),
        )

    def times(self, factor: Factor) -> Floats:
        products = np.zeros(len(self), np.float32)
        for row, step in zip(factor.rows, factor.steps, strict=True):
            [[whole]] = _kernel().run(["products"], {"row": row, "columns": self.columns})
            whole -= self.offsets
            products += np.multiply(whole, step, dtype=np.float32)
        products *= self.scales
        return products

    def total(self, places: NDArray[np.int64]) -> Floats:
        """The sum of the vectors at these places."""
        total: Floats = np.einsum("dn,n->d", self.columns.take(places, axis=1), self.scales[places])
        return total

    @property
    def nbytes(self) -> int:
        return self.columns.nbytes + self.scales.nbytes + self.offsets.nbytes


@cache
def _kernel() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(PRODUCT_MODEL, options, ["CPUExecutionProvider"])
