"""Serves the HTTP endpoint that Meta delivers events to."""

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable

from aiohttp import web

from bot.core.log import Log
from locales import Texts
from repositories.db.database import StorageError, storable

log = Log(__name__)
PATH = "/webhooks/whatsapp"
READING_SECONDS = 30


class WhatsAppCloudWebhook:
    """Answers Meta's verification request, and passes on only payloads that Meta has signed."""

    def __init__(
        self, app_secret: str, verify_token: str, store: Callable[[object], Awaitable[None]], texts: Texts
    ) -> None:
        self._app_secret, self._verify_token, self._store, self._texts = app_secret, verify_token, store, texts
        self._has_warned = False  # once is enough, since anyone can send a forgery

    @property
    def routes(self) -> list[web.RouteDef]:
        return [web.get(PATH, self._verify), web.post(PATH, self._receive)]

    async def _verify(self, request: web.Request) -> web.Response:
        query = request.query
        if query.get("hub.mode") != "subscribe" or not _is_same(query.get("hub.verify_token", ""), self._verify_token):
            raise web.HTTPForbidden
        return web.Response(text=query.get("hub.challenge", ""))

    async def _receive(self, request: web.Request) -> web.Response:
        """Store a payload before answering. Meta sends again, for a week, whatever does not get a 200."""
        body = await self._signed_body(request)
        try:
            payload = json.loads(body, object_hook=_with_storable_text)  # orjson would refuse all for half an emoji
        except (ValueError, RecursionError):
            raise web.HTTPBadRequest from None
        try:
            await self._store(payload)
        except StorageError as error:
            log.error("webhook_not_stored", cause=error)
            raise web.HTTPServiceUnavailable from None
        return web.Response()

    async def _signed_body(self, request: web.Request) -> bytes:
        try:
            body = await asyncio.wait_for(request.read(), READING_SECONDS)  # the server limits its size
        except (TimeoutError, ConnectionError):
            raise web.HTTPRequestTimeout from None
        signature = hmac.new(self._app_secret.encode(), body, "sha256").hexdigest()
        if _is_same(request.headers.get("X-Hub-Signature-256", ""), f"sha256={signature}"):
            return body
        if not self._has_warned:
            self._has_warned = True
            log.warning("webhook_refused", advice=self._texts("cloud_api.operator.signature"))
        raise web.HTTPForbidden


def _is_same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="backslashreplace"), expected.encode())


def _with_storable_text(fields: dict[str, object]) -> dict[str, object]:
    return {name: storable(value) if isinstance(value, str) else value for name, value in fields.items()}
