"""Merges all plugins into one. Third-party plugins are validated first, and their sources get a deadline."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

from bot.chat.context.source import ContextSource, Material
from bot.core.log import Log
from bot.core.prompt import PromptMessage, estimate_tokens
from bot.plugins.chat import PluginHost, spending_label
from bot.plugins.discovery import BrokenPlugin
from bot.plugins.plugin import Plugin
from bot.plugins.validation import validate_plugin
from locales import DEFAULT_LANGUAGE, Catalog, SetupError, Texts
from tools.context import TurnContext
from tools.registry import ToolSource
from tools.tool import Tool

log = Log(__name__)
SOURCE_SECONDS = 5


@dataclass(frozen=True)
class InstalledPlugins:
    """The result of installing: every accepted plugin merged into one, and those that were left out."""

    additions: Plugin
    names: Sequence[str]  # of the plugins from outside
    broken: Sequence[BrokenPlugin]


@dataclass(frozen=True)
class _IsolatedContextSource:
    """Wraps a third-party context source, and leaves it out if it fails, is slow or writes too much."""

    name: str
    share: float | None
    source: ContextSource

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        try:
            async with asyncio.timeout(SOURCE_SECONDS):
                messages = await self.source.render(material, tokens)
            if sum(estimate_tokens(each.text) for each in messages) > tokens:
                raise ValueError(f"it wrote more than its {tokens} tokens")
        except Exception:
            log.exception("context_source_failed", source=self.name)
            return ()
        return messages


def install(
    built_in: Iterable[Plugin], found: Iterable[Plugin | BrokenPlugin], catalog: Catalog, host: PluginHost
) -> InstalledPlugins:
    """Merge the built-in plugins with those found that are valid, and add the latter's texts to the catalog."""
    additions, names, broken = Plugin("all"), list[str](), list[BrokenPlugin]()
    for plugin in built_in:
        _add(plugin, additions)
    for each in found:
        if isinstance(each, Plugin):
            each.host = host
        if isinstance(result := _accept(each, additions, names, catalog.default), BrokenPlugin):
            broken.append(result)
        else:
            _add(result, additions)
            names.append(result.name)
            catalog.extend(result.texts)
            catalog.extend({DEFAULT_LANGUAGE: {f"money.purpose.{spending_label(result.name)}": result.name}})
    return InstalledPlugins(additions, names, broken)


def _accept(plugin: Plugin | BrokenPlugin, others: Plugin, names: Sequence[str], texts: Texts) -> Plugin | BrokenPlugin:
    if isinstance(plugin, BrokenPlugin):
        return plugin
    try:
        if plugin.name in names:  # they would share their storage
            raise SetupError("plugins.name_taken", name=plugin.name)
        plugin = replace(plugin, commands=sorted(plugin.commands, key=lambda each: each.path[0]))
        validate_plugin(
            plugin, others, Texts(texts.language, {**plugin.texts.get(DEFAULT_LANGUAGE, {}), **texts.templates})
        )
    except SetupError as error:
        return BrokenPlugin(plugin.name, error.explain(texts))
    except Exception as error:
        return BrokenPlugin(plugin.name, f"{type(error).__name__}: {error}")
    switches = {each.switch.key for each in plugin.schedules}  # for a whole group, one would post in every channel
    return replace(
        plugin,
        settings=[replace(each, per_group=False) if each.key in switches else each for each in plugin.settings],
        sources=_isolated(plugin.sources),
        steady_sources=_isolated(plugin.steady_sources),
        tool_sources=list(map(_with_a_deadline, plugin.tool_sources)),
    )


def _with_a_deadline(source: ToolSource) -> ToolSource:
    async def tools(turn: TurnContext) -> Sequence[Tool]:
        async with asyncio.timeout(SOURCE_SECONDS):
            return await source(turn)

    return tools


def _isolated(sources: Iterable[ContextSource]) -> list[ContextSource]:
    return [_IsolatedContextSource(source.name, source.share, source) for source in sources]


def _add(plugin: Plugin, additions: Plugin) -> None:
    for part in fields(Plugin):
        if isinstance(listed := getattr(additions, part.name), list):
            listed.extend(getattr(plugin, part.name))
