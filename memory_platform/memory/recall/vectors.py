"""A persona's passage vectors in memory, at a byte for each dimension, and their exact scan."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

# Small enough that a block, once widened to float32, is still in the processor's cache.
_BLOCK_BYTES = 200_000


def pack(vectors: NDArray[np.float32]) -> bytes:
    """For each vector, a float32 scale and then its values as int8."""
    packed = np.empty(len(vectors), _layout(vectors.shape[1]))
    packed["scale"] = np.abs(vectors).max(axis=1) / 127
    packed["values"] = np.rint(vectors / packed["scale"][:, None])
    return packed.tobytes()


def unpack(packed: bytes, dimensions: int) -> NDArray[np.float32]:
    rows = np.frombuffer(packed, _layout(dimensions))
    vectors: NDArray[np.float32] = rows["values"] * rows["scale"][:, None]
    return vectors


@dataclass(frozen=True)
class Vectors:
    dimensions: int
    # For each passage, in order, the position of its memory in the log.
    seqs: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    blocks: tuple[NDArray[np.void], ...] = ()

    def extended(self, seqs: Sequence[int], packs: Sequence[bytes]) -> Self:
        layout = _layout(self.dimensions)
        counts = np.fromiter(map(len, packs), np.int64, len(packs)) // layout.itemsize
        unfinished = [block.tobytes() for block in self.blocks[-1:]]
        joined = np.frombuffer(b"".join([*unfinished, *packs]), layout)
        size = max(1, _BLOCK_BYTES // layout.itemsize)
        blocks = [joined[start : start + size].copy() for start in range(0, len(joined), size)]
        all_seqs = np.concatenate([self.seqs, np.array(seqs, np.int64).repeat(counts)])
        return type(self)(self.dimensions, all_seqs, (*self.blocks[:-1], *blocks))

    def cosines(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        """Of each passage with this unit vector; or, for several, a row for each."""
        parts = [vector @ block["values"].astype(np.float32).T * block["scale"] for block in self.blocks]
        return np.concatenate([np.empty((*vector.shape[:-1], 0), np.float32), *parts], axis=-1)

    def total(self, seqs: NDArray[np.int64]) -> tuple[NDArray[np.float32], int]:
        """The sum of the vectors of these memories' passages, and their number."""
        total, chosen = np.zeros(self.dimensions, np.float32), np.flatnonzero(np.isin(self.seqs, seqs))
        size = len(self.blocks[0]) if self.blocks else 1
        for number in np.unique(chosen // size):
            rows = self.blocks[number][chosen[chosen // size == number] % size]
            total += rows["scale"] @ rows["values"].astype(np.float32)
        return total, len(chosen)

    def best_by_memory(
        self, cosines: NDArray[np.float32], seqs: NDArray[np.int64], loans: Sequence[Sequence[int]] = ()
    ) -> NDArray[np.float32]:
        """For each of these memories, the cosine of its nearest passage, or NaN if it has no vector yet.

        Each of the `loans` names one of them, and an earlier memory whose passages count as its own.
        """
        best = np.full(max(seqs.max(initial=0), self.seqs.max(initial=0)) + 1, -np.inf, np.float32)
        np.maximum.at(best, self.seqs, cosines)
        borrowers, lenders = np.array(loans, np.int64).reshape(-1, 2).T
        np.maximum.at(best, borrowers, best[lenders])
        found: NDArray[np.float32] = best[seqs]
        found[np.isinf(found)] = np.nan
        return found

    def passages_of(self, seq: int) -> slice:
        return slice(self.seqs.searchsorted(seq), self.seqs.searchsorted(seq, side="right"))

    @property
    def nbytes(self) -> int:
        return self.seqs.nbytes + len(self.seqs) * _layout(self.dimensions).itemsize


def _layout(dimensions: int) -> np.dtype[np.void]:
    return np.dtype([("scale", "<f4"), ("values", np.int8, (dimensions,))])
