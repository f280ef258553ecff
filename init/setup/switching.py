"""Works out what else in `.env` has to change with the model."""

from collections.abc import Mapping

from bot.providers.registry import ModelProvider
from init.setup.servers import ModelServer
from init.wiring.models import LOCAL

ABOUT_THE_MODEL = ("LLM_CONTEXT_TOKENS", "LLM_SEES_IMAGES")
NAMING_MODELS = ("LLM_BACKGROUND_MODEL", "LLM_CHEAPER_MODEL", "LLM_VISION_MODEL", "LLM_FALLBACKS", "LLM_GROUP_MODELS")


def stored_server(stored: Mapping[str, str], providers: Mapping[str, ModelProvider]) -> ModelServer | None:
    url = stored.get("LLM_BASE_URL", "")
    provider = stored.get("LLM_PROVIDER", "openai" if url else "").lower()
    key = stored.get("LLM_API_KEY", "")
    return ModelServer.at(provider, url, key, providers) if provider in (*providers, LOCAL) else None


def further_accounts(stored: Mapping[str, str]) -> set[str]:
    entries = _entries(stored, "LLM_MORE_KEYS") + _entries(stored, "LLM_MORE_URLS")
    return {entry.partition("=")[0].lower() for entry in entries}


def dependent_changes(stored: Mapping[str, str], server: ModelServer, model: str) -> dict[str, str]:
    old, changes = stored_server(stored, server.providers), dict[str, str]()
    if (server, model) != (old, stored.get("LLM_MODEL", "")):
        changes |= dict.fromkeys(ABOUT_THE_MODEL, "")
    if server != old:
        accounts = further_accounts(stored)
        for name in NAMING_MODELS:  # a model that names no further account was one of the old server's
            entries = _entries(stored, name)
            if (kept := [each for each in entries if each.partition("/")[0] in accounts]) != entries:
                changes[name] = ",".join(kept)
        changes |= _embeddings_left_at(old, stored)
    return {name: value for name, value in changes.items() if value != stored.get(name, "")}


def _embeddings_left_at(old: ModelServer | None, stored: Mapping[str, str]) -> dict[str, str]:
    """Pin embeddings to the old server. With no address of their own they would follow the chat model, key and all."""
    follows = stored.get("EMBEDDINGS", "auto").lower() not in ("auto", "off") and "EMBEDDINGS_BASE_URL" not in stored
    if not (follows and old and old.provider != LOCAL):
        return {}
    key = stored.get("EMBEDDINGS_API_KEY") or next(iter(_entries(stored, "LLM_API_KEY")), "")
    return {"EMBEDDINGS_BASE_URL": old.address, "EMBEDDINGS_API_KEY": key}


def _entries(stored: Mapping[str, str], name: str) -> list[str]:
    return stored.get(name, "").replace(",", " ").split()
