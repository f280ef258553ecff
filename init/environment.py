"""Loads the operator's settings from the environment and from `.env`. `.env.example` documents each."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from bot.config.budgets import DEFAULT_INSTALLATION_BUDGET, NO_BUDGET, parse_budget
from bot.providers.catalogue import Dollars
from bot.providers.registry import PROVIDERS, ModelProvider
from init.env_file import ENV_FILE, EnvFile, process_variables
from init.misspellings import meant_in_file, meant_in_process
from locales import SetupError
from repositories.db.engines import POSTGRES_SCHEMES
from repositories.spending.records import Whose
from repositories.vault import SHORTEST_KEY
from tools.guard import parse_allowed_host

if TYPE_CHECKING:
    from bot.plugins.discovery import BrokenPlugin
    from bot.plugins.plugin import Plugin
    from init.registry import Registry

LIBRARY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "DDGS_PROXY", "HF_HOME", "HF_TOKEN")
DEFAULT_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
GRAPH_URL = "https://graph.facebook.com/v23.0"
BRAVE_URL = "https://api.search.brave.com/res/v1"
FOLDERS = ("data_dir", "plugins_dir")  # the settings that say where the plugins are
PHONE_NUMBER_LENGTHS = range(7, 16)  # a Discord id has at least 17 digits


def _comma_separated(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _words(secret: SecretStr | None) -> list[str]:
    return secret.get_secret_value().replace(",", " ").split() if secret else []


def _owner_list(value: object) -> object:
    """Split `OWNER_IDS`. Spaces separate ids, except within a phone number such as +44 7700 900123."""
    return re.findall(r"\+[\d ().-]*\d(?<!\d{16})(?!\d)|[^,\s]+", value) if isinstance(value, str) else value


def _member_id(owner: str) -> str:
    if owner.startswith("@") and ":" in owner:
        return f"matrix:{owner}"
    digits = "".join(filter(str.isdigit, owner))
    if owner.startswith("+") or (owner == digits and len(digits) in PHONE_NUMBER_LENGTHS):
        return f"whatsapp:{digits}"
    return f"discord:{owner}" if owner == digits else owner


def _fit_for_a_header(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value()
    if not (value.isascii() and value.isprintable()):
        raise ValueError("it has characters that no key has; copy it again")
    return secret


def _budget(typed: str) -> str:
    parse_budget(typed, Whose.GROUP)
    return typed


def _allowed_host(entry: str) -> str:
    parse_allowed_host(entry)
    return entry


Budget = Annotated[str, AfterValidator(_budget)]
Secret = Annotated[SecretStr, AfterValidator(_fit_for_a_header)]
HttpUrl = Annotated[str, Field(pattern=r"^https?://[\w\[][^\s]*$")]
Lower = BeforeValidator(lambda value: str(value).strip().lower())
Listed = BeforeValidator(_comma_separated)
SearchEngineName = Annotated[Literal["searxng", "brave", "ddgs", "duckduckgo", "none"], Lower]
FetchEngineName = Annotated[Literal["crawl4ai", "browserless", "builtin", "none"], Lower]


class Environment(BaseSettings):
    """The operator's validated settings, with one field for each environment variable."""

    model_config = SettingsConfigDict(env_ignore_empty=True, extra="ignore", frozen=True, str_strip_whitespace=True)

    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Path("data")
    database_url: SecretStr | None = None
    secret_key: Annotated[SecretStr, Field(min_length=SHORTEST_KEY)] | None = None
    mcp_config: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    bot_name: Annotated[str, Field(pattern=r"^[^\n:\[\]]{1,32}$")] = "Kith"
    owner_ids: Annotated[list[str], NoDecode, BeforeValidator(_owner_list)] = []
    auto_map: Annotated[Literal["discord", "none"], Lower] = "discord"

    discord_token: Secret | None = None
    discord_api_base: HttpUrl | None = None
    discord_gateway_url: Annotated[str, Field(pattern=r"^wss?://")] | None = None
    shard_count: Annotated[int, Field(ge=1)] | None = None
    shard_ids: Annotated[list[int] | None, NoDecode, BeforeValidator(_comma_separated)] = None

    whatsapp_token: Secret | None = None
    whatsapp_phone_id: Annotated[str, Field(pattern=r"^[0-9]+$")] | None = None
    whatsapp_app_secret: Secret | None = None
    whatsapp_verify_token: Secret | None = None
    whatsapp_api_base: HttpUrl = GRAPH_URL

    telegram_token: Secret | None = None
    telegram_api_base: HttpUrl | None = None

    matrix_homeserver: HttpUrl | None = None
    matrix_token: Secret | None = None

    http_host: str = "127.0.0.1"
    http_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    api_token: Secret | None = None
    public_url: HttpUrl | None = None

    llm_provider: Annotated[str, Lower] | None = None
    llm_base_url: HttpUrl | None = None
    llm_model: str | None = None
    llm_background_model: str | None = None
    llm_cheaper_model: str | None = None
    llm_vision_model: str | None = None
    llm_fallbacks: Annotated[list[str], NoDecode, Listed] = []
    llm_group_models: Annotated[list[str], NoDecode, Listed] = []
    llm_api_key: Secret | None = None
    llm_more_keys: Secret | None = None
    llm_more_urls: Annotated[list[Annotated[str, Field(pattern=r"^\w+=https?://[\w\[]")]], NoDecode, Listed] = []
    llm_sees_images: bool | None = None
    llm_context_tokens: Annotated[int, Field(ge=1024)] | None = None
    llm_idle_seconds: Annotated[float, Field(gt=0)] = 90
    llm_turn_seconds: Annotated[float, Field(gt=0)] = 300
    local_model: str = DEFAULT_LOCAL_MODEL

    embeddings: str = "auto"
    embeddings_base_url: HttpUrl | None = None
    embeddings_api_key: Secret | None = None
    embeddings_price: Dollars | None = None

    search_engines: Annotated[list[SearchEngineName], NoDecode, Listed] = []
    searxng_url: HttpUrl | None = None
    brave_api_key: Secret | None = None
    brave_api_base: HttpUrl = BRAVE_URL
    search_price: Dollars | None = None
    duckduckgo_url: HttpUrl | None = None
    fetch_engines: Annotated[list[FetchEngineName], NoDecode, Listed] = []
    crawl4ai_url: HttpUrl | None = None
    crawl4ai_token: Secret | None = None
    browserless_url: HttpUrl | None = None
    browserless_token: Secret | None = None
    fetch_price: Dollars | None = None
    allowed_hosts: Annotated[list[Annotated[str, AfterValidator(_allowed_host)]], NoDecode, Listed] = []

    budget_installation: Budget = DEFAULT_INSTALLATION_BUDGET
    budget_group: Budget = NO_BUDGET
    budget_member: Budget = NO_BUDGET
    budget_personal: Budget = "$0.50/day, 500k tokens/day"
    budget_exempt_groups: Annotated[list[Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]], NoDecode, Listed] = []
    paid_calls_a_day: Annotated[int, Field(ge=0)] = 20

    plugins_dir: Annotated[Path, AfterValidator(Path.expanduser)] | None = None

    image_provider: Annotated[Literal["openai", "comfyui", "novelai"], Lower] | None = None
    image_base_url: HttpUrl | None = None
    image_model: str | None = None
    image_api_key: Secret | None = None
    image_price: Dollars | None = None
    image_workflow: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    image_workflow_supports: Annotated[list[str] | None, NoDecode, BeforeValidator(_comma_separated)] = None
    image_sizes: Annotated[list[str] | None, NoDecode, BeforeValidator(_comma_separated)] = None
    image_negative_tags: str | None = None

    video_provider: Annotated[Literal["veo", "comfyui"], Lower] | None = None
    video_base_url: HttpUrl | None = None
    video_project: Annotated[str, Field(pattern=r"^[\w.:-]+$")] | None = None
    video_model: str | None = None
    video_api_key: Secret | None = None
    video_price: Dollars | None = None
    video_seconds: Annotated[
        list[Annotated[int, Field(ge=1, le=60)]] | None, NoDecode, BeforeValidator(_comma_separated)
    ] = None
    video_workflow: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    video_sizes: Annotated[list[str] | None, NoDecode, BeforeValidator(_comma_separated)] = None

    voice_provider: Annotated[Literal["openai", "elevenlabs"], Lower] | None = None
    voice_base_url: HttpUrl | None = None
    voice_model: str | None = None
    voice_api_key: Secret | None = None
    voice_price: Dollars | None = None
    voice_id: str | None = None
    voice_supports: Annotated[list[str] | None, NoDecode, BeforeValidator(_comma_separated)] = None

    transcription_provider: Annotated[Literal["openai"], Lower] | None = None
    transcription_base_url: HttpUrl | None = None
    transcription_model: str | None = None
    transcription_price: Dollars | None = None
    transcription_api_key: Secret | None = None
    transcribed_minutes_a_day: Annotated[int, Field(ge=0)] = 60

    log_level: Annotated[Literal["debug", "info", "warning", "error"], Lower] | None = None
    log_format: Annotated[Literal["text", "json"], Lower] = "text"
    log_message_text: bool = False

    _variables: Mapping[str, str] = PrivateAttr(default_factory=dict)  # all that are set, for plugins to read theirs
    _plugins: "Sequence[Plugin | BrokenPlugin] | None" = PrivateAttr(None)  # in place of those that are installed

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.postgres_url and not self.postgres_url.startswith(POSTGRES_SCHEMES):
            raise SetupError("operator.environment.database_url")
        if self.shard_ids and not all(0 <= shard < (self.shard_count or 0) for shard in self.shard_ids):
            raise SetupError("operator.environment.shards")
        if self.uses_local_model and self.llm_background_model and not (self.llm_more_keys or self.llm_more_urls):
            raise SetupError("operator.environment.no_background_server")
        if not self.uses_local_model and not self.llm_model:
            raise SetupError("operator.environment.no_model")
        if not self.uses_local_model and not self.llm_base_url and not self.llm_provider:
            # A key is never sent to an address that its owner did not choose.
            raise SetupError("operator.environment.no_base_url")
        return self

    def extended(self, variables: Mapping[str, str], plugins: "Sequence[Plugin | BrokenPlugin] | None" = None) -> Self:
        """Return a copy that knows the plugins' variables, and that has these plugins if any are given."""
        copy = self.model_copy()
        copy._variables, copy._plugins = variables, plugins
        return copy

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A registry is bound to its settings, so the copy makes its own, of the plugins that are already loaded."""
        copy = super().model_copy(update=update, deep=deep)
        if registry := copy.__dict__.pop("registry", None):
            copy._plugins = registry.plugins
        return copy

    @cached_property
    def registry(self) -> "Registry":
        """The providers, formats and platforms. Plugins load only now, so a command such as `kith backup` runs none."""
        from bot.plugins.discovery import discover
        from init.registry import Registry

        return Registry(self, discover(self.plugins_folder) if self._plugins is None else self._plugins)

    @property
    def plugins(self) -> "Sequence[Plugin | BrokenPlugin]":
        return self.registry.plugins

    def variable(self, name: str) -> str:
        """Return a variable's value, or an empty string, whether it is Kith's or a plugin's."""
        if name.lower() not in Environment.model_fields:
            return self._variables.get(name, "").strip()
        value = getattr(self, name.lower())
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value or "")

    def named_provider(self) -> ModelProvider:
        """Return the provider that `LLM_PROVIDER` names. Raises `SetupError`."""
        from bot.plugins.discovery import BrokenPlugin

        if provider := self.registry.providers.get(self.llm_provider or ""):
            return provider
        problem = f"it must be one of {', '.join(self.registry.providers)}, local"
        problem += "".join(f" ({each.name}: {each.cause})" for each in self.plugins if isinstance(each, BrokenPlugin))
        raise SetupError("operator.environment.invalid", name="LLM_PROVIDER", problem=problem)

    @property
    def postgres_url(self) -> str | None:
        return self.database_url.get_secret_value() if self.database_url else None

    @property
    def uses_local_model(self) -> bool:
        if self.llm_provider:
            return self.llm_provider == "local"
        return not (self.llm_base_url or self.llm_model or self.llm_api_key)

    @property
    def llm_keys(self) -> list[str]:
        return _words(self.llm_api_key)

    @property
    def llm_more_key_entries(self) -> list[str]:
        return _words(self.llm_more_keys)

    @property
    def platforms(self) -> list[str]:
        """The names of the platforms that are set up, even in part."""
        return [name for name, spec in self.registry.platforms.items() if self.registry.is_set_up(spec)]

    @property
    def has_a_platform(self) -> bool:
        return bool(self.platforms or self.http_port)

    @property
    def web_address(self) -> str:
        """Where a browser finds the HTTP server."""
        if self.public_url:
            return self.public_url.rstrip("/")
        host = "127.0.0.1" if self.http_host in ("0.0.0.0", "::") else self.http_host
        return f"http://[{host}]:{self.http_port}" if ":" in host else f"http://{host}:{self.http_port}"

    @property
    def plugins_folder(self) -> Path:
        return self.plugins_dir or self.data_dir / "plugins"

    @property
    def owners(self) -> frozenset[str]:
        return frozenset(map(_member_id, self.owner_ids))

    @property
    def secrets(self) -> list[str]:
        whole = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr) and value]
        return [*whole, *self.llm_keys, *(entry.partition("=")[2] for entry in self.llm_more_key_entries)]


class IsolatedEnvironment(Environment):
    """Settings that come only from the arguments, and never from the process's variables."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def load_environment(env_file: Path = ENV_FILE) -> Environment:
    """Read and validate the settings. Raises `SetupError`, which never quotes a value: it may be a secret."""
    file, process = EnvFile(env_file), process_variables()
    lines, names = file.lines(), [name.upper() for name in Environment.model_fields]
    for line in lines:
        if line.problem:
            raise SetupError(
                f"operator.environment.line.{line.problem}", path=file.path, number=line.number, name=line.name
            )
    variables = file.values() | process
    given: dict[str, Any] = {name.lower(): variables[name] for name in names if name in variables.keys() - process}
    # Spelling is checked first, since a misspelt name explains many an invalid setting.
    folders = {name: Path(value).expanduser() for name in FOLDERS if (value := variables.get(name.upper()))}
    _check_spelling(file, process, names, Environment.model_construct().model_copy(update=folders))
    try:
        environment = Environment(**given).extended(variables)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        name = str(problem["loc"][0]).upper()
        key = "malformed" if problem["type"] == "string_pattern_mismatch" else "invalid"
        raise SetupError(f"operator.environment.{key}", name=name, problem=problem["msg"]) from None
    if environment.llm_provider not in (None, "local", *PROVIDERS):
        environment.named_provider()
    return environment


def export_for_libraries(env_file: Path = ENV_FILE) -> None:
    """Copy the proxy and Hugging Face variables from `.env` to the process, where libraries read them.

    A proxy that is ignored would send requests out by the wrong way.
    """
    stored, process = EnvFile(env_file).values(), process_variables()
    os.environ.update({name: stored[name] for name in LIBRARY_VARIABLES if name in stored and name not in process})


def _check_spelling(file: EnvFile, process: Collection[str], names: Collection[str], bare: Environment) -> None:
    """Refuse a name that is nearly one of Kith's, unless a plugin has declared it."""
    for line in file.lines():
        if line.value and (meant := meant_in_file(line.name, names)) and line.name not in bare.registry.variables:
            raise SetupError(
                "operator.environment.line.misspelt", path=file.path, number=line.number, name=line.name, meant=meant
            )
    for name in process:  # systemd and Docker pass the file on this way
        if (meant := meant_in_process(name, names)) and meant not in process and name not in bare.registry.variables:
            raise SetupError("operator.environment.misspelt", name=name, meant=meant)
