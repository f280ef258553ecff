"""Puts together what is served on `HTTP_PORT`."""

import contextlib
from collections.abc import AsyncIterator

from aiohttp import web

from bot.core.log import Log
from bot.core.platform.web_chat import WEB
from bot.platforms.web.chat import WebChat
from bot.web.authentication import Authenticator
from bot.web.backend import WebBackend
from bot.web.metrics import PrometheusMetrics
from bot.web.server import serving
from init.platforms.supervisor import PlatformSupervisor
from init.wiring.assemble import Bot
from init.wiring.dependencies import BotDependencies

log = Log(__name__)
SHORTEST_TOKEN = 16


@contextlib.asynccontextmanager
async def serving_http(deps: BotDependencies, bot: Bot, supervisor: PlatformSupervisor) -> AsyncIterator[None]:
    """Serve the API, the dashboard and the platforms' webhooks while the block runs, if there is a port."""
    environment = deps.environment
    if not (environment.http_port and supervisor.web and bot.metrics):
        yield
        return
    owner_token = environment.api_token.get_secret_value() if environment.api_token else None
    chat = WebChat(supervisor.web, bot.intake, bot.router, deps.storage.command_receipts, bot.services.bot_name)
    backend = WebBackend(
        storage=deps.storage,
        services=bot.services,
        catalog=deps.catalog,
        authenticator=Authenticator(
            deps.storage.api_tokens, deps.catalog.default("api.owner"), owner_token, deps.clock
        ),
        chat=chat,
        platforms_running=supervisor.running,
    )
    if owner_token and len(owner_token) < SHORTEST_TOKEN:
        log.warning("api_token_short", advice=deps.catalog.default("api.short_token"))
    routes = [*supervisor.webhooks(bot), *_routes(backend, bot.metrics, environment.web_address)]
    async with serving(environment.http_host, environment.http_port, routes):
        bot.intake.connected(WEB)
        bot.services.login_links.address = environment.web_address
        with contextlib.closing(chat):
            yield


def _routes(backend: WebBackend, metrics: PrometheusMetrics, address: str) -> list[web.AbstractRouteDef]:
    """List the built-in routes. They are imported only now, so that a bot with no port does not pay for them."""
    from bot.web.api.built_in import built_in_routes
    from bot.web.api.serving import ApiRouter
    from bot.web.dashboard.serving import DashboardRouter
    from bot.web.mcp.endpoint import McpEndpoint
    from bot.web.monitoring import MonitoringRoutes

    return [
        *ApiRouter(backend, built_in_routes()).routes(),
        *DashboardRouter(backend, address).routes(),
        *McpEndpoint(backend).routes(),
        *MonitoringRoutes(backend, metrics).routes(),
    ]
