"""Starts the platforms, and keeps the failure of one from reaching another.

To add one, write a module in this package that is a `PlatformModule`, and name it in `Environment.platforms`.
"""

import asyncio
import contextlib
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, cast, runtime_checkable

from aiohttp import web

from bot.core.clock import Clock, system_clock
from bot.core.log import Log
from bot.core.platform.protocol import Platform
from bot.platforms.web.platform import WebPlatform
from init.environment import Environment
from init.wiring.assemble import Bot
from locales import Catalog, SetupError, Texts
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


class PlatformTransport(Protocol):
    """One platform's connection: it supplies the `Platform` to send with, and feeds the bot what arrives."""

    @property
    def platform(self) -> Platform: ...

    async def run(self, bot: Bot) -> None:
        """Pass what arrives to the bot, until cancelled. Raises `SetupError` for what only the operator can mend."""

    async def close(self) -> None:
        """Called once `run` has ended, in whatever way. At shutdown the two have 2 seconds together."""


@runtime_checkable
class HasWebhook(Protocol):
    """A transport that receives its events over HTTP."""

    def webhook(self, bot: Bot) -> Sequence[web.RouteDef]:
        """Return the routes to mount on the HTTP server, which listens before `run` begins."""


class PlatformModule(Protocol):
    """The two functions that each platform's module in this package has. Both raise `SetupError`."""

    def transport(self, deps: PlatformDependencies) -> PlatformTransport:
        """Build the transport, without connecting yet."""

    async def check(self, environment: Environment, texts: Texts) -> str:
        """Check the platform's settings, and return what `kith doctor` says if all is well."""


def platform_module(name: str) -> PlatformModule:
    """Import a platform's module on demand, so that one which is not used costs nothing."""
    return cast(PlatformModule, importlib.import_module(f"init.platforms.{name}"))


def make_transport(name: str, deps: PlatformDependencies) -> PlatformTransport:
    return platform_module(name).transport(deps)


class PlatformSupervisor:
    """Runs all transports side by side. One that fails is logged and left out; the last one's failure is raised."""

    def __init__(
        self,
        deps: PlatformDependencies,
        names: Sequence[str],
        make: Callable[[str, PlatformDependencies], PlatformTransport] = make_transport,
    ) -> None:
        self._deps, self._texts, self._running = deps, deps.catalog.default, set(names)
        self._names = names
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

    def webhooks(self, bot: Bot) -> list[web.RouteDef]:
        return [
            route for each in self.transports.values() if isinstance(each, HasWebhook) for route in each.webhook(bot)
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
        transport = self.transports[name]
        try:
            async with contextlib.AsyncExitStack() as leases:
                for connection in self._deps.environment.connections(name):
                    await self._acquire_lease(connection, leases)
                await transport.run(bot)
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
