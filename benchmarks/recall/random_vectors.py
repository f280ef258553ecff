"""Stands in for the model where only the cost of storing and comparing vectors is measured."""

from collections.abc import Sequence

import numpy as np

from bot.providers.embeddings.embedder import Vectors

DIMENSIONS = 384


class RandomVectors:
    name = "random"

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)

    async def load(self, may_download: bool) -> None:
        """There is nothing to load."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return self._random.standard_normal((len(texts), DIMENSIONS), np.float32)
