"""Starts and checks Matrix."""

import contextlib

from bot.chat.admission.access.askers import PlatformRoleLookup
from bot.chat.admission.access.checker import AccessChecker
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError
from bot.jobs.bridge_relay import BridgeRelayWorker
from bot.jobs.periodic import PeriodicTask
from init.environment import Environment
from init.platforms.supervisor import BotInbox, PlatformDependencies
from locales import SetupError, Texts

try:
    from bot.platforms.matrix.homeserver import MatrixHomeserverClient, MatrixTokenRefused
except ModuleNotFoundError:
    raise SetupError("matrix.operator.no_extra") from None
from bot.platforms.matrix.event_handler import MatrixEventHandler
from bot.platforms.matrix.event_sender import MatrixEventSender
from bot.platforms.matrix.identity import NAME
from bot.platforms.matrix.platform import MatrixPlatform
from bot.platforms.matrix.rooms import MatrixRoomCache
from bot.platforms.matrix.sync_loop import MatrixSyncLoop
from bot.platforms.matrix.translate import MatrixEventTranslator

RELAY_SECONDS = 0.5


class MatrixTransport:
    """Builds the Matrix adapter from the settings, and runs its sync loop and the relaying of bridges."""

    def __init__(self, deps: PlatformDependencies) -> None:
        environment, homeserver = deps.environment, _homeserver(deps.environment)
        self._deps, self._event_sender = (
            deps,
            MatrixEventSender(homeserver, MatrixRoomCache(homeserver, deps.storage.state)),
        )
        self._translator = MatrixEventTranslator(homeserver, environment.bot_name, environment.owners, deps.clock)
        self.platform = MatrixPlatform(self._event_sender, self._translator)

    async def run(self, inbox: BotInbox) -> None:
        bot = inbox.bot
        deps, intake = self._deps, bot.intake
        handler = MatrixEventHandler(
            platform=self.platform,
            event_sender=self._event_sender,
            translator=self._translator,
            text_inbox=bot.text_inbox,
            intake=intake,
            bridge_service=bot.services.bridges,
            storage=deps.storage,
            texts=deps.catalog.default,
        )
        self.relay_worker = BridgeRelayWorker(
            bot.services.bridges, intake, AccessChecker(PlatformRoleLookup(intake.platforms))
        )
        try:
            async with bot.scheduler.repeating(PeriodicTask("bridges", self.relay_worker, RELAY_SECONDS)):
                await MatrixSyncLoop(handler).run()
        except MatrixTokenRefused as error:
            raise _explained(error) from None

    async def close(self) -> None:
        await self._event_sender.homeserver.close()


def transport(deps: PlatformDependencies) -> MatrixTransport:
    return MatrixTransport(deps)


async def check(environment: Environment, texts: Texts) -> str:
    """Sign in and list the rooms. It does not sync, so it takes nothing from a running Kith."""
    homeserver = _homeserver(environment)
    async with contextlib.AsyncExitStack() as exit_stack:
        exit_stack.push_async_callback(homeserver.close)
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


def _homeserver(environment: Environment) -> MatrixHomeserverClient:
    if not (environment.matrix_homeserver and environment.matrix_token):
        raise SetupError("matrix.operator.missing")
    return MatrixHomeserverClient(environment.matrix_homeserver, environment.matrix_token.get_secret_value())


def _explained(error: PlatformError) -> SetupError:
    key = "matrix.operator.token" if isinstance(error, MatrixTokenRefused) else "matrix.operator.unreachable"
    return SetupError(key, cause=error)
