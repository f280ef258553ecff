"""Defines the interface of an embedding back end, and the wrapper through which the bot uses one."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bot.core.log import Log
from bot.providers.errors import ModelError, ModelErrorKind

log = Log(__name__)
Vectors = NDArray[np.float32]  # one row a text, each of length 1
LONGEST_TEXT = 1000  # characters
TURN_TIMEOUT_SECONDS, LOADING_TIMEOUT_SECONDS = 1.5, 5
PAUSE_SECONDS = 60


class EmbeddingBackend(Protocol):
    """The interface of a model that turns texts into vectors, on this machine or behind an API."""

    @property
    def name(self) -> str: ...

    async def load(self, may_download: bool) -> None:
        """Make the model ready, or raise `ModelError`."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a vector for each text, not yet normalised. Raises `ModelError`."""


class Embedder:
    """Turns texts into unit vectors with a back end, and keeps a slow or failing one from delaying turns."""

    def __init__(self, backend: EmbeddingBackend, seconds: Callable[[], float] = time.monotonic) -> None:
        self._backend, self._seconds = backend, seconds
        self._paused_until, self._loading = 0.0, asyncio.Lock()
        self.space: str | None = None  # the same for vectors that can be compared; None until it is prepared

    @property
    def model(self) -> str:
        return self._backend.name

    @property
    def is_paused(self) -> bool:
        return self._seconds() < self._paused_until

    async def prepare(self, may_download: bool = True) -> str:
        """Load the model and prove that it works. Return its space, or raise `ModelError`."""
        async with self._loading:
            if not self.space:
                await self._backend.load(may_download)
                [trial] = await self._backend.embed([self.model])
                self.space = f"{self.model}/{len(trial)}"
            return self.space

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """Embed texts for work that can wait. Call `prepare` first. Raises `ModelError`."""
        vectors = await self._backend.embed([text[:LONGEST_TEXT] for text in texts])
        if self.space != f"{self.model}/{vectors.shape[1]}":
            self.space = None
            raise ModelError(ModelErrorKind.SERVER, "the size of the vectors has changed")
        return normalised(vectors)

    async def check(self) -> None:
        """Raise `ModelError` unless a harmless text can be embedded."""
        await self.embed([self.model])

    async def try_embed(self, texts: Sequence[str]) -> Vectors | None:
        """Embed texts for a turn, loading the model if need be. Return None if it is missing, is slow or fails.

        After a failure the model is not asked for `PAUSE_SECONDS`.
        """
        if self.is_paused:
            return None
        try:
            async with asyncio.timeout(TURN_TIMEOUT_SECONDS if self.space else LOADING_TIMEOUT_SECONDS):
                await self.prepare(may_download=False)
                return await self.embed(texts)
        except (ModelError, TimeoutError) as error:
            self._paused_until = self._seconds() + PAUSE_SECONDS
            log.warning("embeddings_skipped", cause=repr(error))
            return None


def normalised(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.sqrt(np.vecdot(vectors, vectors))
    return (vectors / np.where(lengths, lengths, 1)[:, np.newaxis]).astype(np.float32, copy=False)
