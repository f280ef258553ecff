"""Makes requests to Meta's Graph API. The kind of error says whether a request may have taken effect."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import aiohttp
import httpx

from bot.core.platform.errors import MessageNotSent, PlatformError, PlatformRefused, PlatformUnavailable

REQUEST_SECONDS = 30
TRANSFER_SECONDS = 120
RATE_LIMITS = frozenset({4, 80007, 130429, 131056})  # of the app, the account, the number, and to one recipient
BAD_TOKEN = frozenset({0, 190})
OF_UNKNOWN_EFFECT = frozenset({1, 2, 131000, 131016})  # Meta's own faults, whatever HTTP status they come with
# httpx's ConnectError will not do: on aiohttp's transport it also stands for a connection that broke after sending.
NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class WhatsAppTokenRefused(PlatformRefused):
    """The access token is wrong or has expired."""


class DownloadTooLarge(PlatformRefused):
    """A file is larger than the caller's limit, so its download was abandoned."""


@dataclass(frozen=True)
class WhatsAppGraphClient:
    """Sends messages and moves media for one business number. Every method raises `PlatformError`; none retries."""

    http: httpx.AsyncClient
    base_url: str
    phone_id: str
    token: str = field(repr=False)

    async def get(self, node: str, *fields: str, seconds: float = REQUEST_SECONDS) -> dict[str, Any]:
        query = {"fields": ",".join(fields)} if fields else None
        return await self._request("GET", quote(node, safe=""), seconds, params=query)

    async def post_message(self, body: Mapping[str, object]) -> dict[str, Any]:
        json = {"messaging_product": "whatsapp", **body}
        return await self._request("POST", f"{self.phone_id}/messages", REQUEST_SECONDS, json=json)

    async def upload(self, name: str, media_type: str, data: bytes) -> str:
        """Upload a file, and return its media id."""
        form, file = {"messaging_product": "whatsapp", "type": media_type}, {"file": (name, data, media_type)}
        try:
            stored = await self._request("POST", f"{self.phone_id}/media", TRANSFER_SECONDS, data=form, files=file)
        except PlatformUnavailable as error:  # nobody sees an upload
            raise MessageNotSent(str(error)) from error
        return str(stored.get("id"))

    async def download(self, media_id: str, largest: int) -> bytes:
        """Download a file. Its URL is asked for each time, because it lasts only minutes."""
        url, data = str((await self.get(media_id)).get("url")), bytearray()
        with _network_errors():
            if httpx.URL(url).scheme not in ("https", httpx.URL(self.base_url).scheme):
                raise PlatformRefused("the file's address is not one to send the token to")
            async with asyncio.timeout(TRANSFER_SECONDS), self.http.stream("GET", url, headers=self._bearer) as file:
                if not file.is_success:
                    raise PlatformUnavailable(f"HTTP {file.status_code}")
                async for chunk in file.aiter_bytes():
                    data += chunk
                    if len(data) > largest:
                        raise DownloadTooLarge(f"more than {largest} bytes")
        return bytes(data)

    @property
    def _bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    async def _request(self, method: str, path: str, seconds: float, **content: Any) -> dict[str, Any]:
        if self.http.is_closed:
            raise MessageNotSent("this platform has stopped")
        with _network_errors():
            async with asyncio.timeout(seconds):
                url = f"{self.base_url.rstrip('/')}/{path}"
                response = await self.http.request(method, url, headers=self._bearer, **content)
        try:
            body = dict(response.json())
        except (ValueError, TypeError):
            body = {}
        if response.is_success and body and "error" not in body:
            return body
        raise _failure(response, body.get("error"))


def _failure(response: httpx.Response, error: object) -> PlatformError:
    details = error if isinstance(error, dict) else {}
    code = details.get("code")
    cause = f"HTTP {response.status_code}" + (f", error {code}: {details.get('message')}"[:300] if details else "")
    if code in RATE_LIMITS or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        return MessageNotSent(cause)
    if code in BAD_TOKEN:
        return WhatsAppTokenRefused(cause)
    if response.is_client_error and code not in OF_UNKNOWN_EFFECT:
        return PlatformRefused(cause)
    return PlatformUnavailable(cause)


@contextlib.contextmanager
def _network_errors() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, TimeoutError) as error:
        kind = MessageNotSent if isinstance(error.__cause__, NEVER_CONNECTED) else PlatformUnavailable
        raise kind(str(error) or type(error).__name__) from error
