"""Opens the models that the environment asks for."""

import contextlib
from collections.abc import AsyncIterator, Collection, Mapping

from bot.core.clock import Clock, system_clock
from bot.providers.account import ProviderAccount, ProviderCredentials, ProviderDependencies
from bot.providers.catalogue import ModelCatalogue, ModelInfo
from bot.providers.chain import ModelChainLink
from bot.providers.circuit_breaker import CircuitBreaker
from bot.providers.http import create_http_client
from bot.providers.local.model import LocalModel
from bot.providers.operator_models import OperatorModels
from bot.providers.registry import ModelProvider, provider_at
from bot.providers.streaming import RetryPolicy, base_url_of
from init.environment import Environment
from locales import SetupError
from repositories.spending.records import Payer

LOCAL = "local"


@contextlib.asynccontextmanager
async def open_models(
    environment: Environment, retry_policy: RetryPolicy | None = None, clock: Clock = system_clock
) -> AsyncIterator[OperatorModels]:
    retry_policy = retry_policy or RetryPolicy(
        environment.llm_idle_seconds, loading_seconds=environment.llm_turn_seconds
    )
    async with create_http_client() as http, contextlib.AsyncExitStack() as exit_stack:
        dependencies, local = ProviderDependencies(http, retry_policy, ModelCatalogue(), clock), None
        if environment.uses_local_model:
            model = LocalModel(http, environment.local_model, environment.llm_context_tokens, retry_policy)
            exit_stack.push_async_callback(model.close)
            local = ModelChainLink(f"{LOCAL}/{model.name}", model, Payer.OPERATOR, CircuitBreaker(clock))
        yield _operators_models(environment, dependencies, local)


def _operators_models(
    environment: Environment, dependencies: ProviderDependencies, local: ModelChainLink | None
) -> OperatorModels:
    accounts = {
        name: ProviderAccount(name, Payer.OPERATOR, each, dependencies)
        for name, each in _credentials(environment).items()
    }
    main = LOCAL if local else _main_provider(environment).name

    def references(*names: str | None) -> list[str]:
        """A name that begins with no account's is that of a model of the main one."""
        found = [name if _is_qualified(name, accounts) else f"{main}/{name}" for name in names if name]
        if stray := [each.partition("/")[2] for each in found if not _is_qualified(each, accounts)]:
            raise SetupError("models.operator.no_account", name=stray[0])
        return found

    background, vision = references(environment.llm_background_model), references(environment.llm_vision_model)
    default = local.reference if local else f"{main}/{environment.llm_model}"
    size = environment.llm_context_tokens
    _pin(accounts, [each for each in background if each.startswith(f"{main}/")], context_tokens=size)
    _pin(accounts, [] if local else [default], context_tokens=size, sees_images=environment.llm_sees_images)
    _pin(accounts, vision, sees_images=True)
    replies, offered_patterns = (
        [default, *references(*environment.llm_fallbacks)],
        references(*environment.llm_group_models),
    )
    cheaper = references(environment.llm_cheaper_model)
    return OperatorModels(
        dependencies=dependencies,
        accounts=accounts,
        for_replies=replies,
        for_background=background,
        for_vision=vision,
        offered_patterns=offered_patterns,
        local=local,
        near_limit=cheaper,
    )


def _is_qualified(name: str, accounts: Mapping[str, ProviderAccount]) -> bool:
    return "/" in name and name.partition("/")[0] in accounts


def _pin(accounts: Mapping[str, ProviderAccount], references: list[str], **facts: int | None) -> None:
    for reference in references:
        name, _, model = reference.partition("/")
        pinned = accounts[name].pinned
        pinned[model] = pinned.get(model, ModelInfo()).overlaid(ModelInfo.model_validate(facts))


def _main_provider(environment: Environment) -> ModelProvider:
    if environment.llm_provider in (None, "openai"):
        return provider_at(base_url_of(environment.llm_base_url or ""), environment.registry.providers)
    return environment.named_provider()


def _credentials(environment: Environment) -> dict[str, ProviderCredentials]:
    keys: dict[str, list[str]] = {}
    providers = environment.registry.providers
    urls = dict(_pairs("LLM_MORE_URLS", environment.llm_more_urls, providers))
    for name, key in _pairs("LLM_MORE_KEYS", environment.llm_more_key_entries, providers):
        keys.setdefault(name, []).append(key)
    if not environment.uses_local_model:
        if (main := _main_provider(environment).name) in keys | urls:  # its key might be meant for another address
            raise SetupError("models.operator.main_again", name=main)
        keys[main], urls[main] = environment.llm_keys, environment.llm_base_url or ""
    return {
        name: ProviderCredentials(
            providers[name], base_url_of(urls.get(name) or providers[name].base_url), keys.get(name, [])
        )
        for name in keys | urls
    }


def _pairs(variable: str, entries: list[str], providers: Collection[str]) -> list[tuple[str, str]]:
    pairs = [(name.lower(), value) for name, _, value in (entry.partition("=") for entry in entries)]
    if not all(name in providers and value for name, value in pairs):
        raise SetupError("models.operator.bad_pairs", variable=variable, names=", ".join(providers))
    return pairs
