"""Sets recall up with the embeddings that the environment asks for."""

import contextlib
from collections.abc import AsyncIterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pydantic import SecretStr

from bot.core.clock import Clock, system_clock
from bot.memory.documents.search import DocumentSearch
from bot.memory.recall.service import RecallService
from bot.providers.compatible import OPENAI_URL
from bot.providers.streaming import ModelEndpoint
from init.environment import Environment
from init.wiring.spending import embedding_rate, make_meter
from locales import SetupError

if TYPE_CHECKING:
    from bot.providers.embeddings.embedder import EmbeddingBackend
    from bot.providers.spending.embeddings import EmbeddingMeter

SEMANTIC_EXTRA = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")


@contextlib.asynccontextmanager
async def open_recall(environment: Environment, clock: Clock = system_clock) -> AsyncIterator[RecallService]:
    """Open recall. Nothing is loaded or downloaded here, and without embeddings numpy is never imported."""
    choice = environment.embeddings.casefold()
    if choice == "off" or (choice == "auto" and not all(map(find_spec, SEMANTIC_EXTRA))):
        yield RecallService(environment.bot_name)
    elif choice == "auto":
        from bot.providers.embeddings.local import LocalEmbeddingBackend

        yield _with_embeddings(environment, LocalEmbeddingBackend())
    else:
        if not find_spec("numpy"):
            raise SetupError("recall.operator.no_extra")
        from bot.providers.embeddings.endpoint import RemoteEmbeddingBackend
        from bot.providers.http import create_http_client
        from bot.providers.spending.embeddings import EmbeddingMeter

        meter = EmbeddingMeter(make_meter(environment, clock), embedding_rate(environment))
        async with create_http_client() as http:
            yield _with_embeddings(environment, RemoteEmbeddingBackend(http, _endpoint(environment)), meter)


def document_search(recall: RecallService) -> DocumentSearch:
    """Search documents with the embeddings that recall has, if any."""
    if not recall.semantic:
        return DocumentSearch()
    from bot.memory.documents.semantic import DocumentSemanticIndex

    return DocumentSearch(DocumentSemanticIndex(recall.semantic))


def _with_embeddings(
    environment: Environment, backend: "EmbeddingBackend", meter: "EmbeddingMeter | None" = None
) -> RecallService:
    from bot.memory.recall.semantic import SemanticIndex
    from bot.providers.embeddings.embedder import Embedder

    return RecallService(environment.bot_name, SemanticIndex(Embedder(backend), meter))


def _endpoint(environment: Environment) -> ModelEndpoint:
    """Choose the embeddings' address and key. The chat model's key goes only to the chat model's address."""
    base_url, key = environment.embeddings_base_url, environment.embeddings_api_key
    if not base_url:
        base_url = environment.llm_base_url or (OPENAI_URL if environment.llm_provider == "openai" else None)
        key = key or next(map(SecretStr, environment.llm_keys), None)
    if not base_url:
        raise SetupError("recall.operator.no_endpoint", model=environment.embeddings)
    base_url = base_url.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
    return ModelEndpoint(base_url, environment.embeddings, key.get_secret_value() if key else "")
