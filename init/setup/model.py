"""Asks for a provider, its key and one of its models, and tries them out."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.core.prompt import PromptMessage
from bot.providers.catalogue import UNKNOWN, ModelInfo
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import ModelRequest
from bot.providers.registry import PROVIDERS
from init.checks.models import CUTS_PROMPTS, check_replies
from init.environment import Environment
from init.setup.prompts import BackPressed, TerminalPrompter
from init.setup.servers import HOST_VARIABLES, ModelServer, running_servers, text_models, usual_server
from init.setup.settings import SetupSettings, environment_of, require_portable
from init.setup.switching import dependent_changes, further_accounts, stored_server
from init.wiring.models import LOCAL, open_models
from locales import SetupError, Texts

ANOTHER = "another"
REPLY_TOKENS = 1000  # a model may think before its one sentence
LONGEST_REPLY = 300
FREE = ModelInfo(input_price=0, output_price=0)


def is_free(info: ModelInfo) -> bool:
    return info.input_price == info.output_price == 0


@dataclass(frozen=True)
class TestedModel:
    """A model that has answered a trial request, with the settings that made it work."""

    server: ModelServer
    model: str
    info: ModelInfo
    extra_variables: Mapping[str, str]  # further variables, without which it would not have passed


class ModelSetupStep:
    """Leads the operator from a provider to a working model, asking again after each failure."""

    def __init__(self, settings: SetupSettings, prompter: TerminalPrompter) -> None:
        self._settings, self._prompter, self._texts = settings, prompter, prompter.texts
        registry = settings.bare_environment().registry
        self._providers, self._plugins = registry.providers, registry.plugins

    async def ask(self) -> ModelInfo:
        """Save a model that has answered, and return what is known of it."""
        while True:
            choice = await self._ask_provider()
            try:
                with contextlib.suppress(BackPressed):
                    return await self._set_up(choice)
            except SetupError as error:
                self._prompter.explain(error)

    async def _ask_provider(self) -> ModelServer | str:
        """Return the chosen server, or only a provider's name if its address is still to be asked for."""
        texts, present = self._texts, stored_server(self._settings.file.values(), self._providers)
        with self._prompter.waiting(texts("setup.model.detecting")):
            running = await running_servers()
        choices: dict[ModelServer | str, str] = {}
        if present and present.provider != LOCAL and not present.is_hosted:
            choices[present] = texts("setup.model.present", address=present.address)
        for server in running:
            choices[server] = texts("setup.model.running", name=self._name(server.provider), address=server.address)
        hosted = sorted((name for name, provider in self._providers.items() if provider.is_hosted), key=self._name)
        choices |= {ModelServer(name, providers=self._providers): self._name(name) for name in hosted}
        missing = (name for name in HOST_VARIABLES if all(server.provider != name for server in running))
        choices |= {name: texts("setup.model.not_running", name=self._name(name)) for name in missing}
        choices |= {ANOTHER: texts("setup.model.another"), LOCAL: texts("setup.model.local")}
        choice = await self._prompter.choose(texts("setup.model.provider"), choices, present)
        return present if present and choice == present else choice  # only then is the stored key on offer

    async def _set_up(self, choice: ModelServer | str) -> ModelInfo:
        if choice == LOCAL:
            self._save(await self._try_until_authorised(ModelServer(LOCAL), ""))
            return FREE
        provider = choice.provider if isinstance(choice, ModelServer) else "openai" if choice == ANOTHER else choice
        if provider in further_accounts(self._settings.file.values()):
            raise SetupError("models.operator.main_again", name=provider)
        if isinstance(choice, ModelServer):
            return await self._ask_model(*await self._sign_in(choice))
        return await self._ask_model(*await self._ask_address(provider))

    async def _ask_address(self, provider: str) -> tuple[ModelServer, Mapping[str, ModelInfo] | None]:
        typed = usual_server(provider).address if provider in HOST_VARIABLES else ""
        while True:
            typed = await self._prompter.text(self._texts("setup.model.address"), typed)
            url = (typed if "://" in typed else f"http://{typed}").rstrip("/")
            has_a_path = "/" in url.partition("://")[2]
            try:
                return await self._sign_in(ModelServer.at(provider, url if has_a_path else f"{url}/v1"))
            except SetupError as error:
                self._prompter.explain(error)

    async def _sign_in(self, server: ModelServer) -> tuple[ModelServer, Mapping[str, ModelInfo] | None]:
        """Get a working key and list the models. A self-hosted server is asked for a key only if it wants one."""
        wants_a_key = server.is_hosted or bool(server.key)
        if server.is_hosted and not server.is_from_a_plugin:
            self._prompter.say(
                self._texts("setup.model.key_page", page=self._texts(f"setup.key_page.{server.provider}"))
            )
        while True:
            server = await self._ask_key(server) if wants_a_key else server
            try:
                with self._prompter.waiting(self._texts("setup.model.listing")):
                    return server, await text_models(server, self._plugins)
            except ModelError as error:
                if error.kind is not ModelErrorKind.UNAUTHORISED:
                    raise _explained(error) from None
                self._explain_refusal(server, error)
                server, wants_a_key = replace(server, key=""), True

    async def _ask_key(self, server: ModelServer) -> ModelServer:
        is_optional = server.is_from_a_plugin  # it may need none, or have its own way to sign in
        question = self._texts("setup.model.optional_key" if is_optional and not server.key else "setup.model.key")
        return replace(server, key=await self._prompter.secret(question, server.key, may_be_empty=is_optional))

    async def _ask_model(self, server: ModelServer, listed: Mapping[str, ModelInfo] | None) -> ModelInfo:
        if not listed:
            empty = "no_pulled_models" if server.provider == "ollama" else "no_models"
            self._prompter.warn(self._texts(f"setup.model.{'no_list' if listed is None else empty}"))
        stored = self._settings.file.values()
        model = stored.get("LLM_MODEL", "") if server == stored_server(stored, self._providers) else ""
        while True:
            model = await self._pick(listed or {}, model)
            try:
                tested = await self._try_until_authorised(server, model)
            except SetupError as error:
                self._prompter.explain(error)
            else:
                self._save(tested)
                return tested.info.overlaid((listed or {}).get(model, UNKNOWN))

    async def _pick(self, listed: Mapping[str, ModelInfo], default: str) -> str:
        width = max(map(len, listed), default=0)
        choices = {name: f"{name:{width}}  {_facts(info, self._texts)}".rstrip() for name, info in listed.items()}
        if not choices:
            return await self._prompter.text(self._texts("setup.model.name"), default)
        if any(info.input_price for info in listed.values()):
            self._prompter.say(self._texts("setup.model.prices"))
        choices[""] = self._texts("setup.model.by_hand")
        picked = await self._prompter.choose(self._texts("setup.model.which"), choices, default or None)
        return picked or await self._prompter.text(self._texts("setup.model.name"))

    async def _try_until_authorised(self, server: ModelServer, model: str) -> TestedModel:
        """Try the model, and ask for another key while it is refused.

        OpenRouter and llama.cpp list their models for anyone, so a wrong key may show only now.
        """
        while True:
            try:
                return await self._try(server, model)
            except ModelError as error:
                if error.kind is not ModelErrorKind.UNAUTHORISED:
                    raise _explained(error) from None
                self._explain_refusal(server, error)
            if server.key and await self._prefers_another_model():
                raise SetupError("setup.model.not_used", model=model)
            server = await self._ask_key(replace(server, key=""))

    async def _prefers_another_model(self) -> bool:
        """Ask whether to change the key or the model, since a good key may have no right to this one."""
        choices = {False: self._texts("setup.model.other_key"), True: self._texts("setup.model.other_model")}
        return await self._prompter.choose(self._texts("setup.what_now"), choices)

    async def _try(self, server: ModelServer, model: str) -> TestedModel:
        texts = self._texts
        require_portable(model)
        variables = self._settings.in_effect("LLM_IDLE_SECONDS", "LOCAL_MODEL") | server.variables(model)
        request = ModelRequest([PromptMessage("user", texts("setup.model.greeting"))], REPLY_TOKENS)
        async with open_models(self._environment(variables)) as models:
            chosen = models.default
            await chosen.prepare()
            with self._prompter.waiting(texts("setup.model.asking", model=chosen.name)):
                reply = await chosen.complete(request, lambda _: None)
        if said := " ".join(reply.text.rpartition("</think>")[2].split()):
            self._prompter.say(texts("setup.model.reply", model=chosen.name, reply=said[:LONGEST_REPLY]))
        extra_variables = {}
        try:
            await self._check_a_turn(variables)
        except SetupError as error:
            if error.key != CUTS_PROMPTS:
                raise
            self._prompter.warn(texts("setup.model.cuts_prompts", **error.values))
            extra_variables = {"LLM_CONTEXT_TOKENS": str(error.values["tokens"])}
            await self._check_a_turn(variables | extra_variables)
        return TestedModel(server, model, chosen.info, extra_variables)

    async def _check_a_turn(self, variables: Mapping[str, str]) -> None:
        with self._prompter.waiting(self._texts("setup.model.checking")):
            finding = await check_replies(self._environment(variables), self._texts)
        self._prompter.confirm(finding)

    def _environment(self, variables: Mapping[str, str]) -> Environment:
        return environment_of(variables).extended({}, self._plugins)

    def _save(self, tested: TestedModel) -> None:
        others = dependent_changes(self._settings.file.values(), tested.server, tested.model)
        self._settings.save({**tested.server.variables(tested.model), **others, **tested.extra_variables})
        if others:
            self._prompter.warn(self._texts("setup.model.also_changed", names=", ".join(others)))

    def _explain_refusal(self, server: ModelServer, error: ModelError) -> None:
        if server.key:
            self._prompter.explain(_explained(error))
        else:
            self._prompter.say(self._texts("setup.model.wants_key"))

    def _name(self, provider: str) -> str:
        if provider not in PROVIDERS:
            return self._texts("setup.model.from_plugin", name=provider)
        return self._texts(f"setup.provider.{provider}")


def _explained(error: ModelError) -> SetupError:
    return SetupError(f"operator.model.{error.kind}", cause=error.detail)


def _facts(info: ModelInfo, texts: Texts) -> str:
    facts = []
    if is_free(info):
        facts.append(texts("setup.facts.free"))
    elif info.input_price is not None and info.output_price is not None:
        facts.append(texts("setup.facts.price", input=info.input_price, output=info.output_price))
    if info.calls_tools is False:
        facts.append(texts("setup.facts.no_tools"))
    if info.retires_on:
        facts.append(texts("setup.facts.retires", day=info.retires_on))
    return ", ".join(facts)
