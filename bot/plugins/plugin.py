"""Defines `Plugin`, a named set of additions to the bot. Kith's own features are plugins too."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bot.chat.context.source import ContextSource, Material
from bot.chat.delivery.hooks import ReplyEvent, ReplyHook, ReplyStage
from bot.chat.effects.stage import Effect
from bot.chat.generation.run import Outcome
from bot.commands.framework.call import Call
from bot.commands.framework.declaration import Command, Handler, Prefill, command
from bot.config.setting import Setting
from bot.config.setting_types import SettingType
from bot.plugins.functions import FunctionContextSource, FunctionTool
from locales import DEFAULT_LANGUAGE
from repositories.groups.plugin_data import PluginStore
from repositories.records import Member, Role
from tools.context import DeclaredSetting, TurnContext
from tools.registry import ToolSource
from tools.tool import Tool

T = TypeVar("T")
ToolFunction = Callable[..., Awaitable[str]]
SourceFunction = Callable[[Material], Awaitable[str | None]]
HookFunction = Callable[[ReplyEvent], Awaitable[None]]


@dataclass
class Plugin:
    """A named set of tools, commands, settings, context sources, hooks and effects to add to the bot.

    Fill its lists, or let its decorators do that from functions and their docstrings.
    """

    name: str
    tools: list[Tool] = field(default_factory=list)
    tool_sources: list[ToolSource] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    settings: list[Setting[Any]] = field(default_factory=list)
    steady_sources: list[ContextSource] = field(default_factory=list)  # before the history, where caches keep them
    sources: list[ContextSource] = field(default_factory=list)  # after it
    hooks: list[ReplyHook] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    texts: dict[str, dict[str, str]] = field(default_factory=dict)  # templates by language, then by key

    def tool(
        self, *, role: Role = Role.MEMBER, switch: DeclaredSetting[bool] | None = None, has_effects: bool = False
    ) -> Callable[[ToolFunction], Tool]:
        """Declare `async def name(turn: TurnContext, ...) -> str` as a tool. The other parameters give its schema."""

        def declare(function: ToolFunction) -> Tool:
            self.tools.append(tool := FunctionTool(function))
            tool.role, tool.switch, tool.has_effects = role, switch, has_effects
            return tool

        return declare

    def command(
        self,
        name: str,
        *,
        role: Role = Role.MEMBER,
        options: Mapping[str, str] | None = None,
        title: str = "",
        in_menu: bool = False,
        prefill: Prefill | None = None,
    ) -> Callable[[Handler], Command]:
        """Declare `async def handler(call: Call, ...) -> Reply` as a command. `options` describes its parameters.

        `title` names it in a message's menu, and on the form that asks for its `InForm` options.
        """

        def declare(handler: Handler) -> Command:
            self.commands.append(declared := command(name, role=role, in_menu=in_menu, prefill=prefill)(handler))
            key, about = ".".join(("commands", *declared.path)), (inspect.getdoc(handler) or name).splitlines()[0]
            self._describe(f"commands.{declared.path[0]}.about", about)  # a topic's, until it has its own
            self._describe(f"{key}.about", about)
            self._describe(f"{key}.title", title or name)
            for option in declared.options:
                for part in ("option", "field"):
                    self._describe(f"{key}.{part}.{option.name}", (options or {}).get(option.name, option.name))
            return declared

        return declare

    def setting(
        self, key: str, kind: SettingType[T], default: T, *, about: str, per_conversation: bool = True
    ) -> Setting[T]:
        self.settings.append(declared := Setting(key, kind, default, per_conversation))
        self._describe(f"settings.about.{key}", about)
        return declared

    def context(self, *, share: float = 0.05, is_steady: bool = False) -> Callable[[SourceFunction], ContextSource]:
        """Declare a function that returns a note for the prompt, or None. It gets at most `share` of the budget."""

        def declare(function: SourceFunction) -> ContextSource:
            source = FunctionContextSource(f"{self.name}_{function.__name__}", share, function, is_steady)
            (self.steady_sources if is_steady else self.sources).append(source)
            self._describe(f"commands.why.source.{source.name}", f"{self.name}: {function.__name__}")
            return source

        return declare

    def on(self, stage: ReplyStage) -> Callable[[HookFunction], HookFunction]:
        def declare(function: HookFunction) -> HookFunction:
            self.hooks.append(ReplyHook(stage, function))
            return function

        return declare

    def after_turn(self, effect: Effect) -> Effect:
        self.effects.append(effect)
        return effect

    def storage(
        self, where: TurnContext | Call | Material | ReplyEvent | Outcome, member: Member | None = None
    ) -> PluginStore:
        """Return this plugin's values in the group of `where`.

        With `member`, those that are erased with that member.
        """
        if isinstance(where, TurnContext):
            return where.plugin_store(self.name, member)
        room = where.room if isinstance(where, Call) else where.turn.room
        return room.store.plugin_data.of(room.audience, self.name, member)

    def _describe(self, key: str, text: str) -> None:
        self.texts.setdefault(DEFAULT_LANGUAGE, {}).setdefault(key, text.replace("{", "{{").replace("}", "}}"))
