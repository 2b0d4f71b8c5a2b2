"""A persona's passage vectors in memory, at a byte for each dimension, and their scan."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from memory_platform.memory.recall.index import Scores, Timeline
from memory_platform.models.int8_vectors import Factor, Int8Vectors
from memory_platform.services.process import may_take_another_core

# A block is joined to the one before when it nears its size, so there are few, and one message doesn't copy them all.
# Past this size it is left alone, and still fits the processor's cache from one factor to the next.
_BLOCK_BYTES = 3_000_000
_WORTH_TWO_CORES_BYTES = 15_000_000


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


@dataclass(eq=False)
class _Block:
    vectors: Int8Vectors
    # Which were last summed, and their sum. Of an old block, each turn asks for the same.
    summed: tuple[bytes, NDArray[np.float32]] | None = None

    def total(self, chosen: NDArray[np.bool_]) -> NDArray[np.float32]:
        summed, wanted = self.summed, np.packbits(chosen).tobytes()
        if summed is None or summed[0] != wanted:
            summed = self.summed = wanted, self.vectors.total(np.flatnonzero(chosen))
        return summed[1]


@dataclass(frozen=True)
class Vectors:
    dimensions: int
    # For each passage, in order, the position of its memory in the log.
    seqs: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    blocks: tuple[_Block, ...] = ()

    def extended(self, seqs: Sequence[int], packs: Sequence[bytes]) -> Self:
        layout = _layout(self.dimensions)
        counts = np.fromiter(map(len, packs), np.int64, len(packs)) // layout.itemsize
        rows = np.frombuffer(b"".join(packs), layout)
        blocks, new = list(self.blocks), Int8Vectors.of(rows["values"], rows["scale"])
        while blocks and len(blocks[-1].vectors) <= 2 * len(new) and blocks[-1].vectors.nbytes < _BLOCK_BYTES:
            new = blocks.pop().vectors.followed_by(new)
        all_seqs = np.concatenate([self.seqs, np.array(seqs, np.int64).repeat(counts)])
        return type(self)(self.dimensions, all_seqs, (*blocks, _Block(new)))

    def cosines(self, vector: NDArray[np.float32]) -> Scores:
        """Of each passage with this unit vector."""
        return self._scan([Factor.of(vector)])[0]

    def rough_cosines(self, *vectors: NDArray[np.float32]) -> list[Scores]:
        """The same for several, in half the time, and to about 0.001."""
        return self._scan([Factor.of(vector, rough=True) for vector in vectors])

    def _scan(self, factors: Sequence[Factor]) -> list[Scores]:
        def scan(blocks: Sequence[_Block]) -> list[list[Scores]]:
            return [[block.vectors.times(factor) for factor in factors] for block in blocks]

        if self.nbytes > _WORTH_TWO_CORES_BYTES and may_take_another_core():
            with ThreadPoolExecutor(1) as pool:
                earlier = pool.submit(scan, self.blocks[: len(self.blocks) // 2])
                later = scan(self.blocks[len(self.blocks) // 2 :])
                parts = [*earlier.result(), *later]
        else:
            parts = scan(self.blocks)
        return [np.concatenate([np.empty(0, np.float32), *(each[n] for each in parts)]) for n in range(len(factors))]

    def total(self, chosen: NDArray[np.bool_]) -> NDArray[np.float32]:
        """The sum of the chosen passages' vectors."""
        total, start = np.zeros(self.dimensions, np.float32), 0
        for block in self.blocks:
            total += block.total(chosen[start : start + len(block.vectors)])
            start += len(block.vectors)
        return total

    def total_of(self, seq: int) -> NDArray[np.float32] | None:
        """The same for one memory's passages. None if it has no vector yet."""
        passages = self.passages_of(seq)
        if passages.start == passages.stop:
            return None
        total, places = np.zeros(self.dimensions, np.float32), np.arange(passages.start, passages.stop)
        for block in self.blocks:
            if places[0] < len(block.vectors) and places[-1] >= 0:
                total += block.vectors.total(places[(places >= 0) & (places < len(block.vectors))])
            places -= len(block.vectors)
        return total

    def passages_of(self, seq: int) -> slice:
        return slice(*self.seqs.searchsorted([seq, seq + 1]).tolist())

    @property
    def nbytes(self) -> int:
        return self.seqs.nbytes + sum(block.vectors.nbytes for block in self.blocks)


class PlacedVectors:
    """Which place of a timeline each passage belongs to."""

    def __init__(self, vectors: Vectors, timeline: Timeline) -> None:
        self.vectors = vectors
        self._count = len(timeline)
        seqs = timeline["seq"]
        # A passage that isn't visible goes to a place past the end.
        by_seq = np.full(max([0, *timeline.index["seq"][-1:], *vectors.seqs[-1:]]) + 1, self._count, np.int32)
        by_seq[seqs] = np.arange(self._count, dtype=np.int32)
        self._places = by_seq.take(vectors.seqs).astype(np.intp)

    def best(self, cosines: Scores) -> Scores:
        """For each place, the cosine of its nearest passage, or NaN if it has no vector yet."""
        best = np.full(self._count + 1, -np.inf, np.float32)
        np.maximum.at(best, self._places, cosines)
        best[best == -np.inf] = np.nan
        return best[:-1]

    def borrowed(self, cosines: Scores, borrowers: NDArray[np.int64], lenders: NDArray[np.int64]) -> Scores:
        """The same, where the place of each borrower also counts the passages of its lender, which is a seq."""
        by_seq = np.full(max([lenders.max(initial=0), *self.vectors.seqs[-1:]]) + 1, np.nan, np.float32)
        np.fmax.at(by_seq, self.vectors.seqs, cosines)
        best = self.best(cosines)
        np.fmax.at(best, borrowers, by_seq[lenders])
        return best

    def mean(self, chosen: NDArray[np.bool_], *, unseen: int) -> NDArray[np.float32]:
        """Of the passages at the chosen places, as if there were so many more that are all zero."""
        passages = np.append(chosen, False).take(self._places)
        return self.vectors.total(passages) / np.float32(np.count_nonzero(passages) + unseen)


def _layout(dimensions: int) -> np.dtype[np.void]:
    return np.dtype([("scale", "<f4"), ("values", np.int8, (dimensions,))])
