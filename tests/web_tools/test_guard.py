"""Addresses are classified without a connection. Where one is made, every address is that of a server started here."""

import asyncio
import gzip
import socket
import ssl
import tracemalloc
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import httpx
import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from init.environment import load_environment
from locales import Refusal, SetupError
from repositories.files import MEGABYTE
from tools.addresses import is_public, literal_address
from tools.guard import Guard

PUBLIC = "93.184.215.14"


def resolving_to(*addresses):
    async def resolve(_):
        return addresses

    return resolve


async def verdict(guard, url):
    try:
        await guard.check(url)
    except Refusal as refusal:
        return refusal.key.removeprefix("guard.")
    return "passes"


@pytest.mark.parametrize(
    "addresses",
    [
        "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 198.18.0.1",
        "192.0.0.8 192.0.2.1 224.0.0.1 240.0.0.1 255.255.255.255",
        ":: ::1 fe80::1 fec0::1 fc00::1 fd12::1 ff0e::1 2001:db8::1 2606:4700::1%eth0",
        "::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1",
    ],
)
def test_special_addresses_are_not_public(addresses):
    assert [each for each in addresses.split() if is_public(ip_address(each))] == []


@pytest.mark.parametrize("address", [PUBLIC, "172.32.0.1", "2606:4700::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"])
def test_ordinary_addresses_are_public(address):
    assert is_public(ip_address(address))


@pytest.mark.parametrize("host", ["2130706433", "0x7f000001", "0x7f.1", "017700000001", "0177.0.0.1", "127.1."])
def test_an_address_is_recognised_however_it_is_written(host):
    assert literal_address(host) == ip_address("127.0.0.1")


@pytest.mark.parametrize(
    ("url", "addresses", "expected"),
    [
        ("https://a.test/", [PUBLIC], "passes"),
        ("https://bücher.test/", [PUBLIC], "passes"),
        ("https://a.test/", ["10.0.0.1"], "not_public"),
        ("https://a.test/", [PUBLIC, "10.0.0.1"], "not_public"),
        ("https://a.test/", [], "unknown_host"),
        ("http://2130706433/", [PUBLIC], "not_public"),
        ("http://[::ffff:127.0.0.1]/", [PUBLIC], "not_public"),
        ("http://wiki.test@127.0.0.1/", [PUBLIC], "not_public"),
        ("http://WIKI.test.:81/", ["10.0.0.1"], "passes"),
        ("http://sub.wiki.test/", ["10.0.0.1"], "not_public"),
        ("https://tls.test/", ["10.0.0.1"], "passes"),
        ("http://tls.test/", ["10.0.0.1"], "not_public"),
        ("http://[fd00::1]:8080/", [], "passes"),
        ("ftp://wiki.test/", [PUBLIC], "bad_url"),
        ("file:///notes.txt", [PUBLIC], "bad_url"),
        ("http://", [PUBLIC], "bad_url"),
        ("http://a.test:99999/", [PUBLIC], "bad_url"),
        ("http://xn--/", [PUBLIC], "bad_url"),
        ("http://a.test/\r\nHost: b", [PUBLIC], "bad_url"),
    ],
)
async def test_a_url_passes_if_it_is_public_or_allowed(url, addresses, expected):
    guard = Guard(["wiki.test", "tls.test:443", "[fd00::1]:8080"], resolving_to(*addresses))

    assert await verdict(guard, url) == expected


@pytest.mark.parametrize("entry", ["http://wiki.test", "*.wiki.test", "10.0.0.0/8", "wiki.test:x"])
def test_an_allowed_host_that_would_never_match_is_reported(tmp_path, monkeypatch, entry):
    monkeypatch.setenv("ALLOWED_HOSTS", f"fine.test, {entry}")
    with pytest.raises(SetupError) as raised:
        load_environment(tmp_path / ".env")

    assert raised.value.values["name"] == "ALLOWED_HOSTS"


async def test_the_connection_goes_to_the_checked_address_past_any_proxy(site, private_site, monkeypatch):
    lookups = []

    async def resolve(host):
        lookups.append(host)
        return ["127.0.0.1"]

    monkeypatch.setenv("http_proxy", private_site.url)
    monkeypatch.setenv("no_proxy", "")
    site.page("/", "hello")
    async with Guard(["wiki.test"], resolve).client() as client:
        response = await client.post(f"http://wiki.test:{site.port}/", content=b"a body")

    assert (response.text, response.url.host, lookups) == ("hello", "wiki.test", ["wiki.test"])
    assert [(request.host, request.content_length) for request in site.asked] == [(f"wiki.test:{site.port}", 6)]
    assert private_site.asked == []


async def test_a_host_is_reached_at_its_next_address_if_one_is_dead(site):
    site.page("/", "hello")
    with socket.socket() as deaf:
        try:
            deaf.bind(("127.0.0.2", site.port))
        except OSError:
            pytest.skip("this system has only one loopback address")
        async with Guard(["wiki.test"], resolving_to("127.0.0.2", "127.0.0.1")).client() as client:
            assert (await client.get(f"http://wiki.test:{site.port}/")).text == "hello"


@pytest.mark.parametrize("host", ["127.0.0.1", "other.test", "wiki.test"])
async def test_every_redirect_is_checked(site, private_site, host):
    site.redirect("/", "/next")
    site.redirect("/next", f"http://{host}:{private_site.port}/")
    async with Guard([f"wiki.test:{site.port}"], resolving_to("127.0.0.1")).client() as client:
        with pytest.raises(Refusal, match="not_public"):
            await client.get(f"http://wiki.test:{site.port}/")

    assert (len(site.asked), private_site.asked) == (2, [])


async def test_a_name_that_turns_private_after_its_check_is_refused(private_site, monkeypatch):
    # The first answer is the test's own server too, which passes for a public one just once.
    verdicts = iter([True, False])
    monkeypatch.setattr("tools.guard.is_public", lambda _: next(verdicts))
    guard, url = Guard(resolver=resolving_to("127.0.0.1")), f"http://fickle.test:{private_site.port}/"
    await guard.check(url)
    async with guard.client() as client:
        with pytest.raises(Refusal, match="not_public"):
            await client.get(url)

    assert private_site.asked == []


async def test_a_body_is_capped_as_sent_and_as_unpacked(site):
    packed = gzip.compress(bytes(30 * MEGABYTE), 1)
    async with Guard([site.host]).client(largest=MEGABYTE) as client:
        fits = await client.get(site.page("/fits", gzip.compress(bytes(MEGABYTE)), Content_Encoding="gzip"))
        with pytest.raises(Refusal, match="too_large"):
            await client.get(site.page("/long", bytes(MEGABYTE + 1)))
        tracemalloc.start()
        with pytest.raises(Refusal, match="too_large"):
            await client.get(site.page("/packed", packed, Content_Encoding="gzip"))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    assert fits.content == bytes(MEGABYTE)
    assert peak < 4 * MEGABYTE


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """For `wiki.test`, and trusted."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=wiki.test")
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("wiki.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "wiki.pem").write_bytes(signed.public_bytes(pem) + secret)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    return path


async def test_tls_is_verified_against_each_name_and_not_its_address(site, certificate):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    await asyncio.to_thread(tls.load_cert_chain, certificate)
    await web.TCPSite(site.runner, "127.0.0.1", 0, ssl_context=tls).start()
    port = site.runner.addresses[1][1]
    site.page("/", "hello")
    async with Guard(["wiki.test", "other.test"], resolving_to("127.0.0.1")).client() as client:
        assert (await client.get(f"https://wiki.test:{port}/")).text == "hello"
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            await client.get(f"https://other.test:{port}/")
