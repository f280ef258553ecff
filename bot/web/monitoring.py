"""Serves `/healthz` for health checks, and `/metrics` for Prometheus."""

from dataclasses import dataclass
from http import HTTPStatus

from aiohttp import web

from bot.web.backend import WebBackend
from bot.web.metrics import CONTENT_TYPE, PrometheusMetrics
from bot.web.problems import with_error_responses
from bot.web.requests import bearer
from repositories.spending.records import Period
from repositories.spending.totals import SpendingGrouping


@dataclass(frozen=True)
class MonitoringRoutes:
    """Handles `/healthz`, which is public, and `/metrics`, which needs the owner's token."""

    backend: WebBackend
    metrics: PrometheusMetrics

    def routes(self) -> list[web.RouteDef]:
        texts = self.backend.catalog.default
        return [
            web.get("/healthz", with_error_responses(self._health, texts)),
            web.get("/metrics", with_error_responses(self._metrics, texts)),
        ]

    async def _health(self, _: web.Request) -> web.Response:
        """Report whether the database and the platforms are up. Anyone may ask, so it names nothing."""
        await self.backend.storage.state.get("")  # the database answers
        if all(self.backend.platforms_running().values()):
            return web.json_response({"status": "ok"})
        return web.json_response({"status": "degraded"}, status=HTTPStatus.SERVICE_UNAVAILABLE)

    async def _metrics(self, request: web.Request) -> web.Response:
        await bearer(request, self.backend.authenticator, owner_only=True)
        usage = self.backend.services.usage
        spent = await usage.ledger.totals(SpendingGrouping.PURPOSE, Period.MONTH.around(usage.meter.today))
        body = self.metrics.render(await self.backend.storage.backlog.depths(), spent)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})
