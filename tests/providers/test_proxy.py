import asyncio
import os

import httpx
import pytest

from bot.providers.http import create_http_client
from locales import Catalog, SetupError


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def is_proxied(http, url):
    """Asks which transport would be used, so that nothing is sent."""
    return http._transport_for_url(httpx.URL(url)).proxy is not None


@pytest.mark.parametrize(
    ("no_proxy", "url", "expected"),
    [
        ("", "https://model.invalid", True),
        ("", "http://model.invalid", False),
        ("", "https://localhost:8443", False),
        ("", "https://127.0.0.1:8443", False),
        ("", "https://[::1]:8443", False),
        ("*", "https://model.invalid", False),
        ("model.invalid", "https://model.invalid:8443", False),
        ("model.invalid", "https://othermodel.invalid", True),
        ("::1, 192.0.2.0/24, .model.invalid", "https://api.model.invalid", False),
        ("*.model.invalid", "https://api.model.invalid", False),
    ],
)
async def test_https_goes_through_the_proxy_unless_it_is_exempt(monkeypatch, no_proxy, url, expected):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)

    async with create_http_client() as http:
        assert is_proxied(http, url) is expected


async def test_the_proxy_is_asked_for_a_tunnel_and_never_sees_the_key(monkeypatch):
    heard, url = [], "https://model.invalid/v1/models"

    async def refuse(reader, writer):
        heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ines:pass@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        async with create_http_client() as http:
            assert is_proxied(http, url)
            with pytest.raises(httpx.ProxyError):
                await http.get(url, headers={"Authorization": "Bearer sk-test"})

    [request] = heard
    assert request.startswith("CONNECT model.invalid:443 ")
    assert "Basic aW5lczpwYXNz" in request
    assert "sk-test" not in request


@pytest.mark.parametrize("address", ["socks5://proxy.invalid", "ftp://proxy.invalid", "http://proxy.invalid:port"])
def test_an_unusable_proxy_is_explained(monkeypatch, address):
    monkeypatch.setenv("HTTPS_PROXY", address)

    with pytest.raises(SetupError) as failure:
        create_http_client()
    assert "HTTPS_PROXY" in failure.value.explain(Catalog().default)
