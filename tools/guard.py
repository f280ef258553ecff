"""Keeps requests to URLs that members, admins or the model supplied away from the operator's own network."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import cached_property
from ipaddress import ip_address

import httpx

from locales import Refusal
from tools.addresses import IPAddress, is_public, literal_address
from tools.response_limit import ACCEPTED_ENCODING, LARGEST_BODY, capped

DnsResolver = Callable[[str], Awaitable[Sequence[str]]]  # a name's IP addresses; raises `OSError` if it has none
DEFAULT_PORTS = {"http": 80, "https": 443}
PORTS = range(1, 1 << 16)
LOOKUP_SECONDS = 10
CONNECT_SECONDS = 5  # for each of a host's addresses
SILENCE_SECONDS = 30
MOST_REDIRECTS = 8


async def system_resolver(host: str) -> Sequence[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def parse_url(url: str | httpx.URL) -> httpx.URL:
    """Parse a well-formed http or https URL, and raise `Refusal` for anything else."""
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(url)
        if parsed.scheme in DEFAULT_PORTS and parsed.host and (parsed.port is None or parsed.port in PORTS):
            return parsed
    raise Refusal("guard.bad_url")


def parse_allowed_host(entry: str) -> tuple[str, int | None]:
    """Parse `host`, `host:port` or `[IPv6]:port`, and raise `ValueError` for anything else."""
    with contextlib.suppress(httpx.InvalidURL):
        url = httpx.URL(f"//{entry}")
        if url.host and not set(entry) & set("/@*?#") and (url.port is None or url.port in PORTS):
            return _host(url), url.port
    raise ValueError("write each as host or host:port, with an IPv6 address in brackets")


class Guard:
    """Protects against server-side request forgery: its clients reach only public addresses and allowed hosts."""

    def __init__(self, allowed_hosts: Iterable[str] = (), resolver: DnsResolver = system_resolver) -> None:
        self._allowed = frozenset(map(parse_allowed_host, allowed_hosts))
        self._resolver = resolver

    async def check(self, url: str | httpx.URL) -> Sequence[IPAddress]:
        """Return the addresses at which `url` may be reached.

        Raises `Refusal` unless all are public or its host is allowed.

        A name may point elsewhere a moment later, so make the request itself through `client` or `transport`.
        """
        parsed = parse_url(url)
        host, port = _host(parsed), parsed.port or DEFAULT_PORTS[parsed.scheme]
        addresses = [literal] if (literal := literal_address(host)) else await self._resolve(parsed)
        if self._allowed.isdisjoint({(host, None), (host, port)}) and not all(map(is_public, addresses)):
            raise Refusal("guard.not_public")
        return addresses

    def transport(self, largest: int = LARGEST_BODY) -> httpx.AsyncBaseTransport:
        """Make a transport that checks every request, and so every redirect.

        A request, or reading past `largest`, may raise `Refusal`.
        """
        # To the pool, all names at one address are the same. Reuse would skip the check of the next one's certificate.
        direct = httpx.AsyncHTTPTransport(self._tls, limits=httpx.Limits(max_keepalive_connections=0))
        return _GuardedTransport(self, direct, largest)

    def client(self, headers: Mapping[str, str] | None = None, largest: int = LARGEST_BODY) -> httpx.AsyncClient:
        """Make a guarded client that follows redirects.

        It has cookies of its own, so never share one between groups. The caller keeps the overall deadline.
        """
        return httpx.AsyncClient(
            transport=self.transport(largest),
            headers={"User-Agent": "kithbot", **(headers or {})},
            timeout=httpx.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            follow_redirects=True,
            max_redirects=MOST_REDIRECTS,
            trust_env=False,  # a proxy would look the name up again
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()

    async def _resolve(self, url: httpx.URL) -> list[IPAddress]:
        with contextlib.suppress(OSError, ValueError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                if found := await self._resolver(url.raw_host.decode()):
                    return [ip_address(each) for each in found]
        raise Refusal("guard.unknown_host")


class _GuardedTransport(httpx.AsyncBaseTransport):
    def __init__(self, guard: Guard, direct: httpx.AsyncBaseTransport, largest: int) -> None:
        self._guard, self._direct, self._largest = guard, direct, largest

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        *preferred, last = await self._guard.check(request.url)
        for address in preferred:
            with contextlib.suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await self._send(request, address)
        return await self._send(request, last)

    async def aclose(self) -> None:
        await self._direct.aclose()

    async def _send(self, request: httpx.Request, address: IPAddress) -> httpx.Response:
        """Send the request to the very address that was checked. The `Host` header and TLS still have the name."""
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=str(address)),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": _host(request.url)},
        )
        pinned.headers["Accept-Encoding"] = ACCEPTED_ENCODING
        return capped(await self._direct.handle_async_request(pinned), self._largest)


def _host(url: httpx.URL) -> str:
    return url.raw_host.decode().lower().removesuffix(".")
