"""Starts and checks WhatsApp's Cloud API."""

import asyncio
from dataclasses import dataclass, field

import httpx
from aiohttp import web

from bot.core.log import Log
from bot.core.messages import network_of, platform_of
from bot.core.platform.errors import PlatformError, PlatformRefused, PlatformUnavailable
from bot.jobs.periodic import PeriodicTask
from bot.platforms.whatsapp.cloud.downloads import WhatsAppCloudDownloader
from bot.platforms.whatsapp.cloud.event_handler import WhatsAppCloudEventHandler
from bot.platforms.whatsapp.cloud.graph import WhatsAppGraphClient, WhatsAppTokenRefused
from bot.platforms.whatsapp.cloud.group_names import WhatsAppGroupNameCache
from bot.platforms.whatsapp.cloud.platform import WINDOW, WhatsAppCloudPlatform
from bot.platforms.whatsapp.cloud.webhook import PATH, WhatsAppCloudWebhook
from bot.platforms.whatsapp.identity import CLOUD, DEVICE
from bot.providers.http import create_http_client
from init.environment import Environment
from init.platforms.supervisor import BotInbox, PlatformDependencies
from init.wiring.assemble import Bot
from locales import SetupError, Texts

log = Log(__name__)
REQUIRED = ("whatsapp_token", "whatsapp_phone_id", "whatsapp_app_secret", "whatsapp_verify_token", "http_port")
CHECKING_SECONDS = 10
RETRY_SECONDS = 60


@dataclass(frozen=True)
class WhatsAppCloudOptions:
    """The Cloud API's settings, once all the required ones are known to be there."""

    api_base: str
    phone_id: str
    port: int
    token: str = field(repr=False)
    app_secret: str = field(repr=False)
    verify_token: str = field(repr=False)

    def graph(self, http: httpx.AsyncClient) -> WhatsAppGraphClient:
        return WhatsAppGraphClient(http, self.api_base, self.phone_id, self.token)


class WhatsAppCloudTransport:
    """Builds the Cloud API adapter, supplies its webhook, and retries downloads and expires reply windows."""

    def __init__(self, deps: PlatformDependencies) -> None:
        self._deps, self._texts, self._options = deps, deps.catalog.default, _options(deps.environment)
        self._graph = self._options.graph(create_http_client())
        self._downloader = WhatsAppCloudDownloader(self._graph, deps.storage, deps.clock)
        self.platform = WhatsAppCloudPlatform(
            graph=self._graph,
            windows=deps.storage.reply_windows,
            texts=self._texts,
            clock=deps.clock,
            fetch_awaited=self._downloader.fetch_awaited,
        )
        self.listening = asyncio.Event()

    async def run(self, inbox: BotInbox) -> None:
        try:
            log.info("whatsapp_cloud_connected", number=await _our_number(self._graph))
        except PlatformUnavailable as error:  # what arrives can be stored all the same
            log.warning("graph_unreachable", advice=_explained(error).explain(self._texts))
        except PlatformError as error:
            raise _explained(error) from None
        inbox.connected()
        self.listening.set()
        async with inbox.bot.scheduler.repeating(PeriodicTask(CLOUD, self.run_maintenance, RETRY_SECONDS)):
            await asyncio.Event().wait()  # messages arrive through the webhook

    def webhook(self, inbox: BotInbox) -> list[web.RouteDef]:
        handler = self._event_handler(inbox.bot)

        async def store(payload: object) -> None:
            if self._graph.http.is_closed:  # nothing could be answered, and Meta will send it again
                raise web.HTTPServiceUnavailable
            await handler.store(payload)

        return WhatsAppCloudWebhook(self._options.app_secret, self._options.verify_token, store, self._texts).routes

    async def close(self) -> None:
        await self._graph.http.aclose()

    async def run_maintenance(self) -> None:
        await self._downloader.fetch_awaited()
        await self._deps.storage.reply_windows.expire(self._deps.clock() - WINDOW)

    def _event_handler(self, bot: Bot) -> WhatsAppCloudEventHandler:
        deps = self._deps
        return WhatsAppCloudEventHandler(
            phone_id=self._options.phone_id,
            bot_name=deps.environment.bot_name,
            owner_ids=deps.environment.owners,
            platform=self.platform,
            text_inbox=bot.text_inbox,
            intake=bot.intake,
            storage=deps.storage,
            group_names=WhatsAppGroupNameCache(
                self._graph, bot.intake.rooms, deps.clock, self.platform.group_descriptions
            ),
            downloader=self._downloader,
            texts=self._texts,
        )


def transport(deps: PlatformDependencies) -> WhatsAppCloudTransport:
    return WhatsAppCloudTransport(deps)


async def check(environment: Environment, texts: Texts) -> str:
    options = _options(environment)
    async with create_http_client() as http:
        try:
            number = await _our_number(options.graph(http))
        except PlatformError as error:
            raise _explained(error) from None
    ready = texts("cloud_api.operator.ready", number=number, path=PATH, host=environment.http_host, port=options.port)
    has_an_owner = any(network_of(platform_of(each)) == DEVICE for each in environment.owners)
    return ready if has_an_owner else f"{ready} {texts('cloud_api.operator.no_owner')}"


def _options(environment: Environment) -> WhatsAppCloudOptions:
    given = [getattr(environment, name) for name in REQUIRED]
    if missing := [name.upper() for name, value in zip(REQUIRED, given, strict=True) if not value]:
        raise SetupError("cloud_api.operator.missing", names=", ".join(missing))
    token, phone_id, app_secret, verify_token, port = given
    secrets = (each.get_secret_value() for each in (token, app_secret, verify_token))
    return WhatsAppCloudOptions(environment.whatsapp_api_base, phone_id, port, *secrets)


async def _our_number(graph: WhatsAppGraphClient) -> object:
    profile = await graph.get(graph.phone_id, "display_phone_number", seconds=CHECKING_SECONDS)
    return profile.get("display_phone_number")


def _explained(error: PlatformError) -> SetupError:
    if isinstance(error, WhatsAppTokenRefused):
        return SetupError("cloud_api.operator.token", cause=error)
    if isinstance(error, PlatformRefused):
        return SetupError("cloud_api.operator.phone_id", cause=error)
    return SetupError("cloud_api.operator.unreachable", cause=error)
