"""Reads a request's bearer token and its body. Callers check the token before they read the body."""

import asyncio

from aiohttp import web
from aiohttp.http import HttpProcessingError

from bot.web.authentication import Authenticator, Principal
from locales import Refusal

LARGEST_JSON = 256 << 10
READING_SECONDS = 120


async def bearer(request: web.Request, authenticator: Authenticator, *, owner_only: bool = False) -> Principal:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    secret = secret.strip() if scheme.casefold() == "bearer" else ""
    if not (principal := await authenticator.identify(secret, request.remote or "")):
        raise Refusal("api.errors.unauthorized")
    if owner_only and not principal.is_owner:
        raise Refusal("api.errors.owner_only")
    return principal


async def read_body(request: web.Request, largest: int = LARGEST_JSON) -> bytes:
    """Read a body of at most `largest` bytes, whether or not the sender has declared a length."""
    body, declared = bytearray(), request.content_length or 0
    try:
        async with asyncio.timeout(READING_SECONDS):
            while max(declared, len(body)) <= largest and (chunk := await request.content.readany()):
                body += chunk
    except (TimeoutError, ConnectionError, HttpProcessingError, web.RequestPayloadError):
        raise Refusal("api.errors.too_slow") from None
    if max(declared, len(body)) > largest:
        raise Refusal("api.errors.too_large", kilobytes=largest >> 10)
    return bytes(body)
