"""Looks up model providers, import formats and platforms: Kith's own, and those of the operator's plugins."""

from collections.abc import Sequence

from bot.plugins.discovery import BrokenPlugin
from bot.plugins.platform_spec import PlatformSettings, PlatformSpec
from bot.plugins.plugin import Plugin
from bot.plugins.validation import validate_integrations
from bot.providers.registry import PROVIDERS
from bot.transfer.formats import BUILT_IN_FORMATS
from init.environment import Environment
from init.platforms.built_in import built_in_platforms
from locales import Catalog, SetupError, Texts


class Registry:
    """The providers, formats and platforms by name. A plugin with one whose name is taken is left out whole."""

    def __init__(self, environment: Environment, found: Sequence[Plugin | BrokenPlugin]) -> None:
        self._environment = environment
        self.built_in = Plugin(
            "integrations",
            providers=list(PROVIDERS.values()),
            import_formats=list(BUILT_IN_FORMATS),
            platforms=built_in_platforms(environment),
        )
        self._accepted = [self.built_in]
        self.plugins = [self._accept(each) if isinstance(each, Plugin) else each for each in found]
        self.providers = {each.name: each for plugin in self._accepted for each in plugin.providers}
        self.import_formats = [each for plugin in self._accepted for each in plugin.import_formats]
        self.platforms = {each.name: each for plugin in self._accepted for each in plugin.platforms}

    @property
    def variables(self) -> list[str]:
        return [each.name for spec in self.platforms.values() for each in spec.variables]

    @property
    def secrets(self) -> list[str]:
        declared = (each for spec in self.platforms.values() for each in spec.variables)
        return [self._environment.variable(each.name) for each in declared if each.is_secret]

    def add_texts(self, catalog: Catalog) -> None:
        for plugin in self._accepted[1:]:
            catalog.extend(plugin.texts)

    def is_set_up(self, spec: PlatformSpec) -> bool:
        """Whether the operator has set the platform up, even in part."""
        return spec.is_set_up or any(self._environment.variable(each.name) for each in spec.variables)

    def settings(self, spec: PlatformSpec, texts: Texts) -> PlatformSettings:
        """Raises `SetupError` if a variable that the platform requires is not set."""
        environment = self._environment
        given = {each.name: environment.variable(each.name) or each.default for each in spec.variables}
        missing = [name for name, value in given.items() if value is None]
        if missing := missing + ["HTTP_PORT"] * (spec.needs_port and not environment.http_port):
            raise SetupError("platforms.missing", name=spec.shown(texts), names=", ".join(missing))
        variables = {name: value or "" for name, value in given.items()}
        return PlatformSettings(variables, environment.bot_name, environment.owners, environment.data_dir, texts)

    async def check(self, spec: PlatformSpec, texts: Texts) -> str:
        """Return what `kith doctor` says of a platform if all is well. Raises `SetupError`, whatever its check does."""
        try:
            return await spec.check(self.settings(spec, texts))
        except SetupError:
            raise
        except Exception as error:
            raise SetupError("platforms.failed", name=spec.shown(texts), cause=str(error) or repr(error)) from error

    def _accept(self, plugin: Plugin) -> Plugin | BrokenPlugin:
        try:
            validate_integrations(plugin, self._accepted, [name.upper() for name in Environment.model_fields])
        except SetupError as error:
            return BrokenPlugin(plugin.name, error.explain(Catalog().default))
        except Exception as error:
            return BrokenPlugin(plugin.name, f"{type(error).__name__}: {error}")
        self._accepted.append(plugin)
        return plugin
