"""Gets embeddings from an OpenAI-style `/embeddings` endpoint."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp
import httpx
import numpy as np
import orjson

from bot.providers.embeddings.embedder import Vectors
from bot.providers.errors import ModelError, ModelErrorKind, error_from_status
from bot.providers.streaming import ModelEndpoint
from repositories.db.database import storable

DEADLINE_SECONDS = 60


@dataclass(frozen=True)
class RemoteEmbeddingBackend:
    """Embeds texts by posting them to an OpenAI-style `/embeddings` endpoint."""

    http: httpx.AsyncClient
    endpoint: ModelEndpoint

    @property
    def name(self) -> str:
        return self.endpoint.model

    async def load(self, may_download: bool) -> None:
        """Do nothing, since the server loads the model."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        body = {"model": self.name, "input": [storable(text) for text in texts]}
        headers = {"Authorization": f"Bearer {self.endpoint.api_key}"} if self.endpoint.api_key else {}
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                response = await self.http.post(f"{self.endpoint.base_url}/embeddings", json=body, headers=headers)
        except TimeoutError as error:
            raise ModelError(ModelErrorKind.STALLED, f"no embeddings within {DEADLINE_SECONDS} s") from error
        except (httpx.HTTPError, aiohttp.ClientError) as error:  # the transport lets some of aiohttp's through
            raise ModelError(ModelErrorKind.UNREACHABLE, repr(error)) from error
        if not response.is_success:
            raise error_from_status(response.status_code, response.content, response.headers)
        return _parse(response.content, len(texts))


def _parse(body: bytes, expected: int) -> Vectors:
    try:
        items = sorted(orjson.loads(body)["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], np.float32)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(ModelErrorKind.SERVER, f"the answer holds no embeddings: {error!r}") from error
    if vectors.ndim != 2 or len(vectors) != expected or not vectors.size or not np.isfinite(vectors).all():
        raise ModelError(ModelErrorKind.SERVER, f"the answer does not hold {expected} embeddings")
    return vectors
