"""Runs the real bot for a test: starts and stops it, waits until it is idle, and raises what it would only log.

This is the one module of the kit that imports `init`.
"""

import asyncio
import contextlib
import logging
import sys
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import httpx

from bot.chat.rooms import own_group_id
from bot.core.log import FIELDS
from bot.core.messages import ChannelInfo
from bot.plugins.discovery import import_file
from bot.plugins.plugin import Plugin
from bot.plugins.testing.clock import ManualClock
from bot.plugins.testing.model import ScriptedModel
from bot.plugins.testing.platform import BOT_NAME, NAME, SimulatedPlatform
from bot.providers.account import ProviderDependencies
from bot.providers.catalogue import ModelCatalogue
from bot.providers.chain import ModelChainLink
from bot.providers.circuit_breaker import CircuitBreaker
from bot.providers.operator_models import OperatorModels
from bot.providers.streaming import RetryPolicy
from init.environment import IsolatedEnvironment
from init.wiring.assemble import Bot, assemble
from init.wiring.dependencies import BotDependencies
from init.wiring.recall import open_recall
from locales import Catalog
from repositories.spending.records import Payer
from repositories.storage import Storage, open_storage

STEP_SECONDS = 60
LOOP_PASSES = 10  # more than a woken task needs to reach its next wait
# These would take steps from the model's script, or ask a provider for its list of models.
SKIPPED_TASKS = frozenset({"extraction", "recaps", "message_recaps", "models"})


class PluginLeftOut(Exception):
    """Kith would start without this plugin, for the reason given."""


class _LoggedErrors(logging.Handler):
    """Collects the exceptions that the bot logs and survives."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._errors: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(("init.", "bot.", "tools.")) and (error := _error_behind(record)):
            error.add_note(f"In production, Kith would log this as {record.getMessage()} and go on.")
            self._errors.append(error)

    def raise_first(self) -> None:
        __tracebackhide__ = True
        errors, self._errors = self._errors, []
        if errors:
            raise errors[0]


def _error_behind(record: logging.LogRecord) -> BaseException | None:
    fields = getattr(record, FIELDS, {})
    match record.msg:
        case "plugin_left_out":
            return PluginLeftOut(f"{fields['plugin']}: {fields['cause']}")
        case "button_without_command":
            return ValueError(f"the button {fields['label']!r} runs {fields['command']!r}, which is no command")
        case "hook_result_unusable":
            return TypeError(f"{fields['hook']} may not return a {fields['type']}")
        case "hook_refused" | "hook_timed_out":  # logged without a traceback, but while the exception is handled
            return sys.exception()
    return record.exc_info[1] if record.exc_info else None


class BotRuntime:
    """The assembled bot on a SQLite file, between a simulated platform and a scripted model.

    No timer runs. Periodic work is done at the end of each step, so nothing happens between two steps.
    """

    def __init__(self, data_dir: Path, clock: ManualClock) -> None:
        self.clock, self.platform, self.model = clock, SimulatedPlatform(), ScriptedModel(self._let_the_reply_show)
        self._environment = IsolatedEnvironment(
            data_dir=data_dir,
            bot_name=BOT_NAME,
            embeddings="off",
            search_engines=["none"],
            fetch_engines=["none"],
        )
        self._errors, self._opened = _LoggedErrors(), contextlib.AsyncExitStack()
        self._running: tuple[Bot, Storage] | None = None

    @property
    def bot(self) -> Bot:
        return self._require_running()[0]

    @property
    def storage(self) -> Storage:
        return self._require_running()[1]

    async def start(self, plugins: Sequence[Plugin | Path]) -> None:
        __tracebackhide__ = True
        await self.stop()
        loaded = [each if isinstance(each, Plugin) else _load(each) for each in plugins]
        logging.getLogger().addHandler(self._errors)
        self._opened.callback(logging.getLogger().removeHandler, self._errors)
        deps = await self._open_dependencies(loaded)
        bot = assemble(deps)
        self._running = bot, deps.storage
        self._opened.push_async_callback(bot.close)
        self._opened.push_async_callback(bot.drain, 0)
        self._errors.raise_first()
        async with self.step():
            await bot.start()
            bot.intake.connected(NAME)

    async def stop(self) -> None:
        __tracebackhide__ = True
        try:
            await self._opened.aclose()
        finally:
            self._running = None
        self._errors.raise_first()

    @contextlib.asynccontextmanager
    async def step(self) -> AsyncIterator[None]:
        """Run the block, and wait for all the work that follows from it. Then raise what went wrong in either."""
        __tracebackhide__ = True
        async with asyncio.timeout(STEP_SECONDS):
            for conversation in self.platform.conversations.values():
                await self._map_if_new(conversation.channel)
            yield
            await self._settle()
        self._errors.raise_first()

    async def run_until(self, end: int) -> None:
        """Move the clock to `end`, stopping at each schedule on the way so that it fires on time."""
        __tracebackhide__ = True
        while self.clock.now < end:
            async with self.step():
                self.clock.now = await self._next_stop(end)

    async def _next_stop(self, end: int) -> int:
        now = self.clock.now
        times = [each.at for each in await self.storage.schedules.due_before(before=end)]
        for conversation_id in self.platform.conversations:
            if room := await self.bot.intake.rooms.find(conversation_id):
                schedules = (each for each in self.bot.additions.schedules if room.settings[each.switch])
                times += (each.next_after(now, room.zone) for each in schedules)
        return min((time for time in (*times, end) if time > now), default=now)

    async def _settle(self) -> None:
        """Repeat the periodic work until it starts nothing new, since a schedule may queue a post."""
        while True:
            await self.bot.tasks.drain(2 * STEP_SECONDS)
            has_started_work = False
            for task in self.bot.periodic_tasks:
                if task.name not in SKIPPED_TASKS:
                    await task.run_once()
                    has_started_work |= bool(self.bot.tasks)
            if not has_started_work:
                return

    async def _let_the_reply_show(self) -> None:
        """Hold the model back until its last word is shown, so that a reply has the same states in every run."""
        await _let_tasks_run()
        await self.storage.state.put(NAME, "")  # writes keep their order, so a new message is recorded after this one
        await _let_tasks_run()

    async def _map_if_new(self, channel: ChannelInfo) -> None:
        if not self.storage.directory.was_ever_mapped(channel.id):
            workspace, now = channel.workspace, self.clock()
            group = await self.storage.group(own_group_id(workspace)).profile.ensure(workspace.name, workspace.id, now)
            await self.storage.directory.map(channel.id, group, now, with_its_past=True)
            await self.bot.intake.rooms.resolve_or_map(channel)

    async def _open_dependencies(self, plugins: Sequence[Plugin]) -> BotDependencies:
        enter, environment = self._opened.enter_async_context, self._environment.extended({}, plugins)
        http = await enter(httpx.AsyncClient(transport=httpx.MockTransport(_refuse), trust_env=False))
        link = ModelChainLink(f"test/{self.model.name}", self.model, Payer.OPERATOR, CircuitBreaker(self.clock))
        providers = ProviderDependencies(http, RetryPolicy(STEP_SECONDS), ModelCatalogue(), self.clock)
        return BotDependencies(
            environment=environment,
            catalog=Catalog(),
            storage=await enter(open_storage(environment.data_dir, None)),
            models=OperatorModels(providers, accounts={}, for_replies=[link.reference], local=link),
            recall=await enter(open_recall(environment, self.clock)),
            platforms={NAME: self.platform},
            plugins=environment.plugins,
            clock=self.clock,
        )

    def _require_running(self) -> tuple[Bot, Storage]:
        if not self._running:
            raise RuntimeError("The bot is not running. Begin with `await kith.start(your_plugin)`.")
        return self._running


def _load(path: Path) -> Plugin:
    __tracebackhide__ = True
    module = import_file(path / "__init__.py" if path.is_dir() else path)
    if not isinstance(plugin := getattr(module, "plugin", None), Plugin):
        raise PluginLeftOut(f"{path} has no `plugin = Plugin(...)`")
    return plugin


def _refuse(request: httpx.Request) -> httpx.Response:
    raise httpx.ConnectError("the test kit has no network", request=request)


async def _let_tasks_run() -> None:
    for _ in range(LOOP_PASSES):
        await asyncio.sleep(0)
