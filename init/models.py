"""Chooses the models that the environment asks for."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

from bot.providers.http import create_http_client
from bot.providers.local.model import LocalModel
from bot.providers.model import Model
from bot.providers.openai import OpenAIModel
from bot.providers.streaming import Endpoint, Patience
from init.environment import OPENAI_URL, Environment


@contextlib.asynccontextmanager
async def open_model(environment: Environment, patience: Patience | None = None) -> AsyncIterator[Model]:
    patience = patience or Patience(idle_seconds=environment.llm_idle_seconds)
    async with create_http_client() as http:
        if not environment.uses_local_model:
            yield OpenAIModel(http, _endpoint(environment), patience)
            return
        model = LocalModel(http, environment.local_model, environment.llm_context_tokens, patience)
        try:
            yield model
        finally:
            await model.close()


def background_model(environment: Environment, default: Model, opened: contextlib.AsyncExitStack) -> Model:
    """The model for work that nobody waits for: another of the same server's, or else the default one."""
    if not environment.llm_background_model:
        return default
    http = create_http_client()
    opened.push_async_callback(http.aclose)
    endpoint = replace(_endpoint(environment), model=environment.llm_background_model)
    return OpenAIModel(http, endpoint, Patience(idle_seconds=environment.llm_idle_seconds))


def _endpoint(environment: Environment) -> Endpoint:
    key = environment.llm_api_key.get_secret_value() if environment.llm_api_key else ""
    base_url = (environment.llm_base_url or OPENAI_URL).rstrip("/").removesuffix("/chat/completions")
    return Endpoint(base_url, environment.llm_model or "", key, environment.llm_context_tokens)
