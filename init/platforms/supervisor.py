"""Starts the platforms, and keeps the failure of one from reaching another."""

import asyncio
import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from aiohttp import web

from bot.core.clock import Clock, system_clock
from bot.core.log import Log
from bot.core.platform.protocol import Platform
from bot.platforms.web.platform import WebPlatform
from bot.plugins.platform_inbox import PlatformInbox
from bot.plugins.platform_spec import HasWebhook, PlatformContext, PlatformState, PlatformTransport
from init.environment import Environment
from init.wiring.assemble import Bot
from locales import Catalog, SetupError
from repositories.db.database import LeaseLost, StorageError
from repositories.storage import Storage

log = Log(__name__)
RETRY_SECONDS = 1


@dataclass(frozen=True)
class PlatformDependencies:
    """What a platform's transport is built from, before the bot itself is assembled."""

    environment: Environment
    catalog: Catalog
    storage: Storage
    clock: Clock = system_clock


@dataclass(frozen=True)
class BotContext(PlatformContext):
    """The context that every platform gets. Kith's own also read `deps`, which is not public."""

    deps: PlatformDependencies


class BotInbox(PlatformInbox):
    """The inbox that every platform gets. Kith's own also use `bot`, which is not public."""

    def __init__(self, platform: Platform, bot: Bot, deps: PlatformDependencies) -> None:
        super().__init__(platform, bot.text_inbox, bot.intake, bot.router, deps.storage, deps.environment.owners)
        self.bot = bot


def make_transport(name: str, deps: PlatformDependencies) -> PlatformTransport:
    spec = (registry := deps.environment.registry).platforms[name]
    settings, state = registry.settings(spec, deps.catalog.default), PlatformState(deps.storage.state, name)
    return spec.transport(BotContext(settings, state, deps.clock, deps))


class PlatformSupervisor:
    """Runs all transports side by side. One that fails is logged and left out; the last one's failure is raised."""

    def __init__(
        self,
        deps: PlatformDependencies,
        names: Sequence[str],
        make: Callable[[str, PlatformDependencies], PlatformTransport] = make_transport,
    ) -> None:
        self._deps, self._texts, self._running = deps, deps.catalog.default, set(names)
        self._names, self._specs = names, deps.environment.registry.platforms
        deps.environment.registry.add_texts(deps.catalog)
        self.web = WebPlatform() if deps.environment.http_port else None  # it has no connection that could fail
        self.transports: dict[str, PlatformTransport] = {}
        for name in names:
            try:
                self.transports[name] = make(name, deps)
            except Exception as error:
                self._record_failure(name, error)

    @property
    def platforms(self) -> dict[str, Platform]:
        platforms = [self.web, *(each.platform for each in self.transports.values())]
        return {each.name: each for each in platforms if each}

    def running(self) -> dict[str, bool]:
        return {name: name in self._running for name in self._names}

    def keep_only(self, installed: Collection[str]) -> None:
        """Drop the platforms of plugins that were left out. That is known only once the bot is assembled."""
        for name in [each for each in self.transports if each in self._specs and each not in installed]:
            del self.transports[name]
            self._record_failure(name, SetupError("platforms.left_out", name=name))

    def webhooks(self, bot: Bot) -> list[web.RouteDef]:
        return [
            route
            for each in self.transports.values()
            if isinstance(each, HasWebhook)
            for route in each.webhook(BotInbox(each.platform, bot, self._deps))
        ]

    async def run(self, bot: Bot) -> None:
        if not self.transports:  # there is only the HTTP server
            await asyncio.Event().wait()
        running = [asyncio.create_task(self._run(name, bot)) for name in self.transports]
        # Cancelling a gather that returns exceptions waits for all, so each transport gets to close.
        for ending in await asyncio.gather(*running, return_exceptions=True):
            if ending:
                raise ending

    async def _run(self, name: str, bot: Bot) -> None:
        transport, spec = self.transports[name], self._specs.get(name)
        try:
            async with contextlib.AsyncExitStack() as leases:
                for connection in (spec and spec.connections) or [name]:
                    await self._acquire_lease(connection, leases)
                await transport.run(BotInbox(transport.platform, bot, self._deps))
            raise SetupError("platforms.ended", name=transport.platform.name)
        except LeaseLost:
            self._record_failure(name, SetupError("platforms.taken_over", name=name))
        except Exception as error:
            self._record_failure(name, error)
        finally:
            try:
                await transport.close()
            except Exception:
                log.exception("platform_not_closed", platform=name)

    async def _acquire_lease(self, connection: str, leases: contextlib.AsyncExitStack) -> None:
        """Take the connection's lease. A second process stands by here until the first has ended."""
        lease = self._deps.storage.lease
        if await leases.enter_async_context(lease(connection, 0)):
            return
        log.info("standing_by", connection=connection)
        while True:
            try:
                await leases.enter_async_context(lease(connection))
            except StorageError as error:  # no outage is too long for a standby
                log.error("standing_by", connection=connection, cause=error)
                await asyncio.sleep(RETRY_SECONDS)
            else:
                return

    def _record_failure(self, name: str, error: Exception) -> None:
        self._running.remove(name)
        if not isinstance(error, SetupError):
            log.exception("platform_crashed", platform=name)
            error = SetupError("platforms.ended", name=name)
        if not self._running:
            raise error
        log.error("platform_stopped", platform=name, advice=error.explain(self._texts))
