"""Packs vectors small: a byte a dimension on disk, and in memory only their signs, to pick those worth reading."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.providers.embeddings.embedder import Vectors, normalised
from repositories.search.vectors import StoredVector

BITS = 384
BLOCK = 8192  # vectors
SAMPLED = 500  # times the number wanted, to find the distance within which those lie
MOST_VECTORS = 1_050_000  # at 56 bytes each
PRIOR = 10  # a handful of messages says little about what is usual


def pack(vector: Vectors) -> bytes:
    return np.round(vector * 127 / (np.abs(vector).max() or 1)).astype(np.int8).tobytes()


def unpack(packed: Collection[bytes]) -> Vectors:
    return normalised(np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32))


class _Block(NamedTuple):
    seqs: NDArray[np.int64]
    signs: NDArray[np.uint64]  # one column a message


class BinaryVectorIndex:
    """Holds the sign bits of one group's newest vectors, and finds the nearest by Hamming distance.

    A deleted message's bits stay until a restart, and lead to nothing.
    """

    def __init__(self) -> None:
        self.last_id = 0
        self._blocks: deque[_Block] = deque()
        self._sum: Vectors = np.zeros(1, np.float32)
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, MOST_VECTORS)

    def add(self, stored: Sequence[StoredVector]) -> None:
        vectors = unpack([each.vector for each in stored])
        block = _Block(np.array([each.seq for each in stored]), _signs(vectors))
        if self._blocks and len(self._blocks[-1].seqs) < BLOCK:
            last = self._blocks.pop()
            block = _Block(np.hstack([last.seqs, block.seqs]), np.hstack([last.signs, block.signs]))
        self._blocks.append(block)
        while sum(len(each.seqs) for each in self._blocks) > MOST_VECTORS:
            self._blocks.popleft()
        self._sum = self._sum + vectors.sum(axis=0)
        self._added += len(stored)
        self.last_id = stored[-1].id

    def usual_cosine(self, query: Vectors) -> float:
        """How close the query is to just any message."""
        return float(self._sum @ query) / (self._added + PRIOR)

    def nearest(self, query: Vectors, count: int) -> list[int]:
        """The messages whose signs differ least from the query's."""
        wanted = _signs(query[np.newaxis])
        distances = [np.bitwise_count(each.signs ^ wanted).sum(axis=0, dtype=np.uint16) for each in self._blocks]
        together = np.hstack(distances)
        sample = together[:: len(together) // (count * SAMPLED) + 1]  # its nearest are no nearer than those of all
        last = min(count, len(sample)) - 1
        farthest = np.partition(sample, last)[last]
        seqs = np.hstack([each.seqs[own <= farthest] for each, own in zip(self._blocks, distances, strict=True)])
        closest: list[int] = seqs[np.argsort(together[together <= farthest])[:count]].tolist()
        return closest


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    bits = np.zeros((len(vectors), BITS), bool)
    bits[:, : vectors.shape[1]] = vectors[:, :BITS] > 0
    return np.ascontiguousarray(np.packbits(bits, axis=1).view(np.uint64).T)
