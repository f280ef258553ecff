"""The whole bot, on a real database, between a fake Discord and a scripted model."""

import asyncio
import contextlib
from dataclasses import replace
from functools import partial

from bot.core.clock import system_clock
from bot.core.messages import CommandCaller
from bot.platforms.discord.identity import to_channel_info
from bot.platforms.discord.platform import TRAITS, DiscordPlatform
from bot.plugins import Plugin
from bot.plugins.testing.clock import ManualClock
from bot.providers.streaming import RetryPolicy
from init.environment import IsolatedEnvironment
from init.platforms.discord import DiscordTransport
from init.platforms.supervisor import PlatformDependencies, PlatformSupervisor, make_transport
from init.subcommands.run import serve
from init.wiring.assemble import assemble
from init.wiring.dependencies import BotDependencies
from init.wiring.models import open_models
from init.wiring.recall import open_recall
from locales import Catalog
from repositories.records import Member, Role
from repositories.storage import open_storage
from tests.support.database import database_url, query, skip_migrating, stored_bytes
from tests.support.discord import FakeDiscord
from tests.support.loopback import HANG_TIMEOUT, eventually
from tests.support.model import FakeModel

# These wait for `run_periodic_task`, or their requests would take another's script or fault at any moment.
ON_REQUEST = ("recaps", "gaps", "absences", "backfill")


class World:
    """It has the server Harbour with the channel `general`, the admin `ada`, and the members `ben` and `cleo`."""

    def __init__(self, data_dir):
        self.data_dir, self.clock, self.model = data_dir, ManualClock(system_clock()), FakeModel()
        self.discord = discord = FakeDiscord(self.clock)
        self.ada, self.ben, self.cleo = (discord.user(name) for name in ("Ada", "Ben", "Cleo"))
        self.server = discord.server("Harbour", admins=[self.ada])
        self.general = discord.channel(self.server, "general")
        self.traits = replace(TRAITS, edit_interval=0.005)
        self.more_variables = {}  # for every start, such as those of another platform
        self.plugins = []  # for every start
        self.piece_wait_seconds = 0
        self.stand_ins = {}  # by the name of a platform's module: what to call in place of its `transport`
        self._serving, self._opened = None, contextlib.AsyncExitStack()

    @property
    def variables(self):
        return {
            "DATA_DIR": str(self.data_dir),
            "DATABASE_URL": database_url(self.data_dir) or "",
            "DISCORD_TOKEN": self.discord.token,
            "DISCORD_API_BASE": f"{self.discord.address}/api",
            "DISCORD_GATEWAY_URL": self.discord.address.replace("http", "ws"),
            "LLM_BASE_URL": self.model.url,
            "LLM_MODEL": "test-model",
            "LLM_API_KEY": "a-key-for-tests",
            "EMBEDDINGS": "off",
            "SEARCH_ENGINES": "none",  # no test may reach a real host
            "FETCH_ENGINES": "none",
        } | self.more_variables

    async def start(self, *, tools=(), effects=(), plugins=(), wait=True, **variables):
        """Start the bot; if it is running, as if it had been killed first."""
        await self.kill()
        await skip_migrating(self.data_dir)
        given = {name.lower(): value for name, value in (self.variables | variables).items() if value != ""}
        plugins = [*plugins, *self.plugins]
        environment = IsolatedEnvironment(**given).extended(self.variables | variables, plugins)
        retry_policy = RetryPolicy(environment.llm_idle_seconds, retry_seconds=(0, 0))
        self.storage = await self._opened.enter_async_context(open_storage(self.data_dir, environment.postgres_url))
        models = await self._opened.enter_async_context(open_models(environment, retry_policy, self.clock))
        recall = await self._opened.enter_async_context(open_recall(environment, self.clock))
        platform_deps, self.client = PlatformDependencies(environment, Catalog(), self.storage, self.clock), None
        makers = {"discord": self._discord_transport} if environment.discord_token else {}
        makers |= self.stand_ins
        self.supervisor = PlatformSupervisor(
            platform_deps,
            list(dict.fromkeys([*environment.platforms, *makers])),
            lambda name, platform_deps: makers.get(name, partial(make_transport, name))(platform_deps),
        )
        platforms = self.supervisor.platforms
        plugins = [
            *environment.plugins,
            *([Plugin("test", tools=list(tools), effects=list(effects))] if tools or effects else []),
        ]
        deps = BotDependencies(
            environment, platform_deps.catalog, self.storage, models, recall, platforms, plugins, self.clock, (0, 0)
        )
        deps = replace(deps, piece_wait_seconds=self.piece_wait_seconds)
        self.bot = assemble(deps)
        unattended = replace(
            self.bot, periodic_tasks=[task for task in self.bot.periodic_tasks if task.name not in ON_REQUEST]
        )
        self._serving = asyncio.create_task(serve(deps, unattended, self.supervisor, drain_seconds=0))
        await eventually(
            lambda: (self._serving.done() and self._serving.result()) or not self.client or self.discord.is_connected
        )
        if wait:
            await self.settle()

    def _discord_transport(self, platform_deps):
        transport = DiscordTransport(platform_deps)
        self.client, transport.platform = (
            transport.client,
            DiscordPlatform(transport.client, transport.webhooks, self.traits),
        )
        return transport

    async def kill(self):
        if serving := self._serving:
            self._serving = None
            serving.cancel()
            await asyncio.wait([serving])
            await self._opened.aclose()
            await eventually(lambda: not self.discord.is_connected)

    async def settle(self):
        """Wait until the bot has dealt with everything that has happened."""

        def has_read_all_events():
            if not self.client:
                return True
            shard = self.client.get_shard(0)
            return shard and shard._parent.ws.sequence == self.discord.sequence

        async with asyncio.timeout(HANG_TIMEOUT):
            while True:
                await eventually(has_read_all_events)
                for _ in range(10):  # events that were read, but whose handlers have yet to start
                    await asyncio.sleep(0)
                if running := self.bot.tasks._running:
                    await asyncio.wait(running)
                elif has_read_all_events():
                    return

    async def say(self, author, text, channel=None, **more):
        """`@bot` in the text is a mention of the bot."""
        message = self.discord.say(channel or self.general, author, text, **more)
        await self.settle()
        return message

    async def prompt(self, channel=None, text="hello", author=None):
        """Ask something, and return the text that the model was given."""
        before = len(self.model.requests)
        await self.say(author or self.ben, f"@bot {text}", channel)
        return self.model.requests[before].text

    async def typed(self, user, line, role=Role.ADMIN):
        """Run a line in #general as a text platform would. Unlike a slash command, it need not be registered."""
        place = to_channel_info(self.client.get_channel(int(self.general.id)))
        caller = CommandCaller(place, Member(f"discord:{user.id}", user.name), role, self.clock())
        return await self.bot.router.run_line(caller, line)

    async def command(self, user, name, channel=None, /, **options):
        return await self._answered(self.discord.slash(channel or self.general, user, name, options))

    async def suggest(self, user, name, channel=None, /, **options):
        """Autocomplete for the last option given."""
        interaction = self.discord.slash(channel or self.general, user, name, options, focused=list(options)[-1])
        return (await self._answered(interaction)).choices

    async def click(self, earlier, label, user=None):
        return await self._answered(self.discord.click(earlier, label, user))

    async def menu(self, user, message, title):
        return await self._answered(self.discord.menu(message, user, title))

    async def submit(self, earlier, **entered):
        return await self._answered(self.discord.submit(earlier, **entered))

    async def configure(self, channel=None, **settings):
        for key, value in settings.items():
            answer = await self.command(self.discord.owner, "config set", channel, key=key, value=str(value))
            assert "is now" in answer.text

    async def run_periodic_task(self, name):
        await next(task for task in self.bot.periodic_tasks if task.name == name).work()

    def stored_bytes(self):
        return stored_bytes(self.data_dir)

    def query(self, sql):
        return query(self.data_dir, sql)

    async def execute(self, sql):
        """Write from outside. On the event loop, that would block the bot's transaction while it waits for its end."""
        await asyncio.to_thread(query, self.data_dir, sql)

    async def _answered(self, interaction):
        await eventually(lambda: interaction.responses or interaction.was_acknowledged)
        if not self.bot.pipeline.channel_locks:  # otherwise the test is holding a turn up on purpose
            await self.settle()
        return interaction
