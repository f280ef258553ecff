"""The HTTP client that all back ends share."""

import urllib.request

import httpx
from httpx_aiohttp import AiohttpTransport

CONNECT_SECONDS = 10
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def create_http_client() -> httpx.AsyncClient:
    """On aiohttp's transport, because httpx's own pool collapses under hundreds of streams.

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
    """httpx honours HTTPS_PROXY and NO_PROXY by itself only on its own transport."""
    proxies = urllib.request.getproxies()
    exempt = [host.strip().lstrip(".") for host in proxies.get("no", "").split(",") if host.strip()]
    if "https" not in proxies or "*" in exempt:
        return {}
    address = proxies["https"] if "://" in proxies["https"] else f"http://{proxies['https']}"
    mounts: dict[str, httpx.AsyncBaseTransport] = {
        "https://": AiohttpTransport(limits=limits, proxy=httpx.Proxy(address))
    }
    mounts |= {f"https://*{host}": direct for host in exempt if not set(host) & set(":/*")}
    return mounts | {f"https://{host}": direct for host in LOOPBACK}
