"""Sends requests to a media service. Why one failed goes to the log; a chat learns only the kind of failure."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import httpx
import orjson

from locales import Refusal
from tools.context import UnbilledRefusal

log = logging.getLogger(__name__)
LARGEST_ANSWER = 32 << 20
LONGEST_CAUSE = 500
MOST_REDIRECTS = 5
FAULTS = {
    **dict.fromkeys((400, 404, 422), "rejected"),
    **dict.fromkeys((401, 403), "unauthorised"),
    **dict.fromkeys((402, 409, 429), "busy"),
}
CONTENT_RULES = ("moderation_blocked", "content_policy_violation")
ERROR_KEYS = ("code", "status", "message", "msg", "details", "exception_message")  # none echoes the request


class ServiceNotReached(Refusal):
    """No connection could be made, so this request was surely not received."""


def log_failure(fault: str, cause: object) -> None:
    log.warning("media_not_made", extra={"fields": {"fault": fault, "cause": str(cause)[:LONGEST_CAUSE]}})


def media_error(fault: str, cause: object) -> Refusal:
    """Log a failure, and return its `Refusal`. The chat's text leaves out the values, which are for the operator."""
    log_failure(fault, cause)
    values = {"fault": fault, "cause": str(cause)[:LONGEST_CAUSE]}
    return (UnbilledRefusal if fault in ("content", *FAULTS.values()) else Refusal)(f"media.failed.{fault}", **values)


def error_text(answer: object) -> str:
    """Collect the words of an error, however deep the service has nested them."""
    return "; ".join(_error_strings(answer))


@contextlib.contextmanager
def parsing_response() -> Iterator[None]:
    """Turn the errors from reading a JSON response of an unexpected shape into a `Refusal`."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise media_error("garbled", type(error).__name__) from None


@dataclass(frozen=True)
class MediaApiClient:
    """Calls the HTTP API of a media service, with its credentials and a size limit."""

    http: httpx.AsyncClient
    base_url: str
    credentials: Mapping[str, str] = field(repr=False)  # headers
    largest_answer: int = LARGEST_ANSWER

    async def request(self, method: str, path: str, **content: Any) -> bytes:
        return _accepted(*await self.exchange(method, path, **content))

    async def exchange(self, method: str, path: str, **content: Any) -> tuple[int, bytes]:
        """Send a request, and return its status and body, even for an error."""
        response, body = await self._read(method, self.base_url + path, headers=self.credentials, **content)
        return response.status_code, body

    async def download(self, url: str) -> bytes:
        """Download from an address that the service named. It may be anyone's, so it gets no credentials."""
        response, body = await self._read("GET", url, follow_redirects=True)
        return _accepted(response.status_code, body)

    async def get_following_redirects(self, path: str) -> bytes:
        """Fetch a path of the service. Left to httpx, a key in a header of its own would go to any host."""
        url = home = httpx.URL(self.base_url + path)
        for _ in range(MOST_REDIRECTS):
            is_home = (url.scheme, url.netloc) == (home.scheme, home.netloc)
            response, body = await self._read("GET", str(url), headers=self.credentials if is_home else {})
            if not response.next_request:
                return _accepted(response.status_code, body)
            url = response.next_request.url
        raise media_error("garbled", "too many redirects")

    async def _read(self, method: str, url: str, **options: Any) -> tuple[httpx.Response, bytes]:
        body = bytearray()
        try:
            async with self.http.stream(method, url, **options) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > self.largest_answer:
                        raise media_error("garbled", f"more than {self.largest_answer} bytes")
        except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError) as error:  # the transport lets some through
            refusal = media_error("unreachable", f"{type(error).__name__} from {httpx.URL(self.base_url).host}")
            if isinstance(error, httpx.ConnectError) or isinstance(error.__cause__, aiohttp.ClientConnectorError):
                raise ServiceNotReached("media.failed.unreachable", **refusal.values) from None
            raise refusal from None
        return response, bytes(body)


def _accepted(status: int, body: bytes) -> bytes:
    if not httpx.codes.is_success(status):
        raise error_from_status(status, body)
    return body


def error_from_status(status: int, body: bytes) -> Refusal:
    try:
        said = error_text(orjson.loads(body))
    except orjson.JSONDecodeError:
        said = ""
    if "API key not valid" in said:  # Google answers 400
        return media_error("unauthorised", f"HTTP {status} {said}")
    fault = "content" if any(code in said for code in CONTENT_RULES) else FAULTS.get(status, "broken")
    return media_error(fault, f"HTTP {status} {said}".strip())


def _error_strings(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _error_strings(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _error_strings(inner)
    elif isinstance(value, str) and value and key in ERROR_KEYS:
        yield value
