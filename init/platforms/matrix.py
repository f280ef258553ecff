"""Starts and checks Matrix."""

import asyncio
import contextlib

from bot.chat.admission.access.askers import RoleResolver
from bot.chat.admission.access.checker import AccessChecker
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError
from bot.jobs.bridge_relay import BridgeRelayWorker
from bot.jobs.periodic import PeriodicTask
from init.environment import Environment
from init.platforms.supervisor import PlatformDependencies
from init.wiring.assemble import Bot
from locales import SetupError, Texts

try:
    from bot.platforms.matrix.homeserver import Homeserver, TokenRefused
except ModuleNotFoundError:
    raise SetupError("matrix.operator.no_extra") from None
from bot.platforms.matrix.identity import NAME
from bot.platforms.matrix.platform import MatrixPlatform
from bot.platforms.matrix.posting import Poster
from bot.platforms.matrix.reception import Reception
from bot.platforms.matrix.rooms import JoinedRooms
from bot.platforms.matrix.syncing import Syncing
from bot.platforms.matrix.translate import Translator

RELAY_SECONDS = 0.5


class MatrixTransport:
    def __init__(self, site: PlatformDependencies) -> None:
        environment, homeserver = site.environment, _homeserver(site.environment)
        self._site, self._poster = site, Poster(homeserver, JoinedRooms(homeserver, site.storage.state))
        self._translator = Translator(homeserver, environment.bot_name, environment.owners, site.clock)
        self.platform = MatrixPlatform(self._poster, self._translator)

    async def run(self, bot: Bot) -> None:
        site, intake = self._site, bot.intake
        reception = Reception(
            self.platform,
            self._poster,
            self._translator,
            bot.door,
            intake,
            bot.ties,
            site.storage,
            site.catalog.default,
        )
        self.relay_worker = BridgeRelayWorker(bot.ties, intake, AccessChecker(RoleResolver(intake.platforms)))
        repeating = asyncio.create_task(PeriodicTask("bridges", self.relay_worker, RELAY_SECONDS).repeat())
        try:
            await Syncing(reception).run()
        except TokenRefused as error:
            raise _explained(error) from None
        finally:
            repeating.cancel()

    async def close(self) -> None:
        await self._poster.homeserver.close()


def transport(site: PlatformDependencies) -> MatrixTransport:
    return MatrixTransport(site)


async def check(environment: Environment, texts: Texts) -> str:
    """It does not sync, so it takes nothing from a running Kith."""
    homeserver = _homeserver(environment)
    async with contextlib.AsyncExitStack() as opened:
        opened.push_async_callback(homeserver.close)
        try:
            user, rooms = await homeserver.who_am_i(), await homeserver.joined_rooms()
            encrypted = [each for each in rooms if await homeserver.is_encrypted(each)]
        except PlatformError as error:
            raise _explained(error) from None
    findings = [texts("matrix.operator.ready", user=user, rooms=len(rooms))]
    if encrypted:
        findings.append(texts("matrix.operator.encrypted", rooms=", ".join(encrypted)))
    if NAME not in map(platform_of, environment.owners):
        findings.append(texts("matrix.operator.no_owner"))
    return " ".join(findings)


def _homeserver(environment: Environment) -> Homeserver:
    if not (environment.matrix_homeserver and environment.matrix_token):
        raise SetupError("matrix.operator.missing")
    return Homeserver(environment.matrix_homeserver, environment.matrix_token.get_secret_value())


def _explained(error: PlatformError) -> SetupError:
    key = "matrix.operator.token" if isinstance(error, TokenRefused) else "matrix.operator.unreachable"
    return SetupError(key, cause=error)
