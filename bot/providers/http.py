"""Creates the HTTP client that all back ends share."""

import contextlib
import urllib.request

import httpx
from httpx_aiohttp import AiohttpTransport

from locales import SetupError

CONNECT_SECONDS = 10
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def create_http_client() -> httpx.AsyncClient:
    """Create a client on aiohttp's transport, because httpx's own pool collapses under hundreds of streams.

    It sets no read timeout: keep-alives would reset one, so each caller keeps a deadline of its own.
    """
    limits = httpx.Limits(max_connections=None, keepalive_expiry=30)
    direct = AiohttpTransport(limits=limits)
    return httpx.AsyncClient(
        transport=direct,
        mounts=_proxy_mounts(direct, limits),
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
        headers={"User-Agent": "kithbot"},
    )


def _proxy_mounts(direct: AiohttpTransport, limits: httpx.Limits) -> dict[str, httpx.AsyncBaseTransport]:
    """Apply HTTPS_PROXY and NO_PROXY, which httpx honours by itself only on its own transport."""
    proxies = urllib.request.getproxies()
    exempt = [host.strip().removeprefix("*.").lstrip(".") for host in proxies.get("no", "").split(",") if host.strip()]
    if "https" not in proxies or "*" in exempt:
        return {}
    mounts: dict[str, httpx.AsyncBaseTransport] = {
        "https://": AiohttpTransport(limits=limits, proxy=_proxy(proxies["https"]))
    }
    mounts |= {f"https://*{host}": direct for host in exempt if not set(host) & set(":/*")}
    return mounts | {f"https://{host}": direct for host in LOOPBACK}


def _proxy(address: str) -> httpx.Proxy:
    with contextlib.suppress(ValueError, httpx.InvalidURL):
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
        if proxy.url.scheme in ("http", "https"):  # aiohttp speaks no SOCKS
            return proxy
    raise SetupError("network.bad_proxy")  # without the address, which may hold a password
