"""Runs the aiohttp server with the routes that it is given."""

import contextlib
import logging
from collections.abc import AsyncIterator, Iterable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from bot.core.log import Log
from locales import SetupError

log = Log(__name__)
LARGEST_BODY = 4 << 20  # Meta's webhooks reach 3 MB
CLOSING_SECONDS = 0.5


@contextlib.asynccontextmanager
async def serving(host: str, port: int, routes: Iterable[web.AbstractRouteDef]) -> AsyncIterator[None]:
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    application = web.Application(client_max_size=LARGEST_BODY)
    application.add_routes(routes)
    # No access log, because a query may hold a token. A body is taken as it was sent, which is what was signed.
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=CLOSING_SECONDS, auto_decompress=False)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            raise SetupError("platforms.cannot_listen", host=host, port=port, cause=error) from None
        log.info("http_listening", host=host, port=port)
        yield
    finally:
        await runner.cleanup()


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Drop aiohttp's reports of malformed requests: anyone can send one, and the quoted header may hold a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
