"""Defines `Plugin`, a named set of additions to the bot. Kith's own features are plugins too."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast, overload

from bot.chat.admission.message_hooks import IncomingText, MessageEvent
from bot.chat.context.source import ContextSource, Material
from bot.chat.delivery.hooks import ReplyEvent, ReplyHook, ReplyStage
from bot.chat.delivery.reply_filters import DraftReply
from bot.chat.effects.stage import Effect
from bot.chat.generation.run import Outcome
from bot.chat.plugin_hooks import PluginHook, Veto
from bot.chat.plugin_schedules import PluginSchedule, ScheduleEvent
from bot.chat.rooms import Room
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Command, Prefill, command
from bot.config.setting import Setting
from bot.config.setting_types import SettingType
from bot.plugins.callbacks import require_handler, require_hook
from bot.plugins.chat import CallbackPlace, Chat, PluginHost
from bot.plugins.functions import FunctionContextSource, FunctionTool, accepting_text
from bot.plugins.integrations import Integrations
from locales import DEFAULT_LANGUAGE
from repositories.groups.plugin_data import PluginStore
from repositories.records import AuthorKind, Member, Role
from tools.context import DeclaredSetting, TurnContext
from tools.registry import ToolSource
from tools.tool import Tool

T = TypeVar("T")
ToolFunction = Callable[..., Awaitable[str]]
SourceFunction = Callable[[Material], Awaitable[str | None]]
HookFunction = Callable[[ReplyEvent], Awaitable[None]]
CommandFunction = Callable[..., Awaitable[Reply | str]]
MessageWatcher = Callable[[MessageEvent], Awaitable[None]]
MessageFilter = Callable[[IncomingText], Awaitable[str | Veto | None]]
DraftFilter = Callable[[DraftReply], Awaitable[str | Veto | None]]
FailureHandler = Callable[[ReplyEvent], Awaitable[str | None]]
ScheduledFunction = Callable[[ScheduleEvent], Awaitable[None]]
LifecycleFunction = Callable[[], Awaitable[None]]
Where = Call | TurnContext | MessageEvent | IncomingText | ScheduleEvent | DraftReply | ReplyEvent | Material | Outcome


@dataclass
class Plugin(Integrations):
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
    message_filters: list[PluginHook[IncomingText]] = field(default_factory=list)
    message_watchers: list[PluginHook[MessageEvent]] = field(default_factory=list)
    reply_filters: list[PluginHook[DraftReply]] = field(default_factory=list)
    failure_handlers: list[PluginHook[ReplyEvent]] = field(default_factory=list)
    schedules: list[PluginSchedule] = field(default_factory=list)
    start_hooks: list[PluginHook[None]] = field(default_factory=list)
    stop_hooks: list[PluginHook[None]] = field(default_factory=list)
    host: PluginHost | None = field(default=None, repr=False, compare=False)  # set when it is installed

    @overload
    def tool(self, function: ToolFunction, /) -> Tool: ...
    @overload
    def tool(
        self, /, *, role: Role = Role.MEMBER, switch: DeclaredSetting[bool] | None = None, has_effects: bool = False
    ) -> Callable[[ToolFunction], Tool]: ...
    def tool(
        self,
        function: ToolFunction | None = None,
        /,
        *,
        role: Role = Role.MEMBER,
        switch: DeclaredSetting[bool] | None = None,
        has_effects: bool = False,
    ) -> object:
        """Declare `async def name(turn: TurnContext, ...) -> str` as a tool.

        The other parameters give its schema, and its docstring tells the model what it is for.
        """

        def declare(function: ToolFunction) -> Tool:
            require_handler(function, "turn: TurnContext")
            self.tools.append(tool := FunctionTool(function))
            tool.role, tool.switch, tool.has_effects = role, switch, has_effects
            return tool

        return declare(function) if function else declare

    def command(
        self,
        name: str,
        *,
        role: Role = Role.MEMBER,
        options: Mapping[str, str] | None = None,
        title: str = "",
        in_menu: bool = False,
        prefill: Prefill | None = None,
    ) -> Callable[[CommandFunction], Command]:
        """Declare `async def handler(call: Call, ...)` as a command. It returns a string, or a `Reply`.

        `options` describes its parameters. `title` names it in a message's menu, and on the form that asks for its
        `InForm` options. `prefill` gets the call and the options that were given, and returns the form's first values.
        """
        if callable(name):
            raise TypeError('a command needs a name, as in `@plugin.command("name")`')

        def declare(handler: CommandFunction) -> Command:
            require_handler(handler, "call: Call")
            declared = command(name, role=role, in_menu=in_menu, prefill=prefill)(accepting_text(handler))
            self.commands.append(declared)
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
        """Declare a setting, which `/config` and the dashboard then offer. Read it as `chat.settings[IT]`."""
        self.settings.append(declared := Setting(key, kind, default, per_conversation))
        self._describe(f"settings.about.{key}", about)
        return declared

    @overload
    def context(self, function: SourceFunction, /) -> ContextSource: ...
    @overload
    def context(
        self, /, *, share: float = 0.05, is_steady: bool = False
    ) -> Callable[[SourceFunction], ContextSource]: ...
    def context(
        self, function: SourceFunction | None = None, /, *, share: float = 0.05, is_steady: bool = False
    ) -> object:
        """Declare a function that returns a note for the prompt, or None. It gets at most `share` of the budget."""

        def declare(function: SourceFunction) -> ContextSource:
            require_hook(function, "material: Material")
            source = FunctionContextSource(f"{self.name}_{function.__name__}", share, function, is_steady)
            (self.steady_sources if is_steady else self.sources).append(source)
            self._describe(f"commands.why.source.{source.name}", f"{self.name}: {function.__name__}")
            return source

        return declare(function) if function else declare

    def on(self, stage: ReplyStage) -> Callable[[HookFunction], HookFunction]:
        """Declare `async def hook(event: ReplyEvent)`, which follows a stage of each reply. It has 5 seconds."""
        if callable(stage):
            raise TypeError('a hook needs a stage, as in `@plugin.on("before")`')

        def declare(function: HookFunction) -> HookFunction:
            require_hook(function, "event: ReplyEvent")
            self.hooks.append(ReplyHook(stage, function))
            return function

        return declare

    def after_turn(self, effect: Effect) -> Effect:
        """Declare `async def hook(outcome: Outcome)`, which runs before the next turn. It has 10 seconds."""
        require_hook(effect, "outcome: Outcome")
        self.effects.append(effect)
        return effect

    @overload
    def on_message(self, function: MessageWatcher, /) -> MessageWatcher: ...
    @overload
    def on_message(self, /, *, switch: DeclaredSetting[bool]) -> Callable[[MessageWatcher], MessageWatcher]: ...
    def on_message(
        self, function: MessageWatcher | None = None, /, *, switch: DeclaredSetting[bool] | None = None
    ) -> object:
        """Declare `async def hook(event: MessageEvent)`, which follows each new message of a person's.

        It runs in the background for up to 60 seconds, in the order of a conversation's messages. With `switch`, it
        runs only where that setting is on.
        """
        return self._hook(self.message_watchers, function, switch)

    @overload
    def filter_message(self, function: MessageFilter, /) -> MessageFilter: ...
    @overload
    def filter_message(self, /, *, switch: DeclaredSetting[bool]) -> Callable[[MessageFilter], MessageFilter]: ...
    def filter_message(
        self, function: MessageFilter | None = None, /, *, switch: DeclaredSetting[bool] | None = None
    ) -> object:
        """Declare `async def hook(event: IncomingText)`, which gets each message and edit before it is stored.

        It returns None to keep the text, a string to replace it, or a `Veto` to keep it out. If it fails or takes over
        5 seconds, the text goes through. With `switch`, it runs only where that setting is on.
        """
        return self._hook(self.message_filters, function, switch)

    @overload
    def filter_reply(self, function: DraftFilter, /) -> DraftFilter: ...
    @overload
    def filter_reply(self, /, *, switch: DeclaredSetting[bool]) -> Callable[[DraftFilter], DraftFilter]: ...
    def filter_reply(
        self, function: DraftFilter | None = None, /, *, switch: DeclaredSetting[bool] | None = None
    ) -> object:
        """Declare `async def hook(event: DraftReply)`, which gets each reply before anyone sees it.

        It returns None to keep the text, a string to replace it, or a `Veto` to withhold it. If it fails or takes over
        10 seconds, the reply is withheld. Replies do not stream where it runs, which `switch` can limit.
        """
        return self._hook(self.reply_filters, function, switch)

    def on_failure(self, function: FailureHandler) -> FailureHandler:
        """Declare `async def hook(event: ReplyEvent)`, which runs when a reply that someone awaits cannot be written.

        A string that it returns within 10 seconds becomes the reply. With None, Kith apologises as usual.
        """
        require_hook(function, "event: ReplyEvent")
        self.failure_handlers.append(PluginHook(self.name, function))
        return function

    def on_start(self, function: LifecycleFunction) -> LifecycleFunction:
        """Declare `async def hook()`, which runs in each process before it takes messages. It has 30 seconds."""
        require_hook(function)
        self.start_hooks.append(PluginHook(self.name, lambda _: function()))
        return function

    def on_stop(self, function: LifecycleFunction) -> LifecycleFunction:
        """Declare `async def hook()`, which runs when a process stops, after its last turn. It has 5 seconds."""
        require_hook(function)
        self.stop_hooks.append(PluginHook(self.name, lambda _: function()))
        return function

    def schedule(self, cron: str, *, switch: DeclaredSetting[bool]) -> Callable[[ScheduledFunction], ScheduledFunction]:
        """Declare `async def hook(event: ScheduleEvent)`, which runs at the times of `cron` in the group's time zone.

        `cron` is a minute, hour, day, month and weekday, as in `0 18 * * sun`. It runs for up to 5 minutes in each
        conversation where an admin has turned `switch` on, which must be one of the plugin's settings, off by default.
        """

        def declare(function: ScheduledFunction) -> ScheduledFunction:
            require_hook(function, "event: ScheduleEvent")
            name = f"{self.name} {function.__name__} {cron}"
            self.schedules.append(PluginSchedule(name, cron, switch, PluginHook(self.name, function)))
            return function

        return declare

    def chat(self, where: Where) -> Chat:
        """Return the handle on the conversation at hand. `where` is the first argument of any callback."""
        if not self.host:
            raise RuntimeError(f"the plugin {self.name} is not installed in a running bot")
        return Chat(self.name, self.host, _place_of(where))

    def storage(self, where: Where, member: Member | None = None) -> PluginStore:
        """Return this plugin's values in the group of `where`, which is the first argument of any callback.

        With `member`, those that are erased with that member.
        """
        place = _place_of(where)
        return place.room.store.plugin_data.of(place.storage_audience, self.name, member)

    def _hook(
        self,
        hooks: list[PluginHook[T]],
        function: Callable[[T], Awaitable[object]] | None,
        switch: DeclaredSetting[bool] | None,
    ) -> object:
        """Serve as a decorator both with and without arguments."""

        def declare(function: Callable[[T], Awaitable[object]]) -> object:
            require_hook(function, "event")
            hooks.append(PluginHook(self.name, function, switch))
            return function

        return declare(function) if function else declare

    def _describe(self, key: str, text: str) -> None:
        self.texts.setdefault(DEFAULT_LANGUAGE, {}).setdefault(key, text.replace("{", "{{").replace("}", "}}"))


def _place_of(where: Where) -> CallbackPlace:
    match where:
        case Call():
            return CallbackPlace(where.room, where.caller.member, asked_for_it=True, call=where)
        case MessageEvent() | IncomingText():
            return CallbackPlace(where.room, where.author)
        case ScheduleEvent():
            return CallbackPlace(where.room)
        case TurnContext():
            asker = None if where.member.kind is AuthorKind.SYSTEM else where.member
            return CallbackPlace(cast(Room, where.room), asker, asked_for_it=True, turn_id=where.turn_id)
    turn = where.turn
    askers = [each.author for each in turn.record.questions if each.author.kind is not AuthorKind.SYSTEM]
    return CallbackPlace(turn.room, askers[-1] if askers else None, turn_id=turn.id)
