"""Puts together what is served on `HTTP_PORT`."""

import contextlib
from collections.abc import AsyncIterator

from aiohttp import web

from bot.core.streams import WEB
from bot.platforms.web.chat import WebChat
from bot.web.backend import Backend
from bot.web.server import serving
from bot.web.visitors import Doorkeeper
from init.environment import Environment
from init.foundation import Foundation
from init.transports import Supervisor
from init.wiring import Bot
from locales import Texts
from repositories.storage import Storage


@contextlib.asynccontextmanager
async def serving_http(base: Foundation, bot: Bot, supervisor: Supervisor) -> AsyncIterator[None]:
    environment = base.environment
    if not (environment.http_port and supervisor.web):
        yield
        return
    backend = Backend(
        base.storage,
        bot.services,
        base.catalog,
        doorkeeper(environment, base.storage, base.catalog.default),
        WebChat(supervisor.web, bot.inbox, bot.router),
        supervisor.running,
    )
    async with serving(environment.http_host, environment.http_port, [*supervisor.webhooks(bot), *_routes(backend)]):
        bot.inbox.connected(WEB)
        yield


def doorkeeper(environment: Environment, storage: Storage, texts: Texts) -> Doorkeeper:
    token = environment.api_token
    return Doorkeeper(storage.api_tokens, texts("api.owner"), token.get_secret_value() if token else None)


def _routes(backend: Backend) -> list[web.AbstractRouteDef]:
    return []
