"""Sends a dashboard handler's stream to the browser, as server-sent events."""

import contextlib
from collections.abc import Awaitable, Callable

import orjson
from aiohttp import web

from bot.web.dashboard.declaration import Stream, TemplateView
from bot.web.dashboard.middleware import HEADERS
from locales import Refusal
from repositories.db.database import StorageError

EVENT_STREAM = "text/event-stream"
STREAM_HEADERS = {**HEADERS, "Content-Type": EVENT_STREAM, "X-Accel-Buffering": "no"}
HEARTBEAT = b":\n\n"  # by which each side notices that the other has gone


async def send_events(
    request: web.Request,
    views: Stream,
    render: Callable[[TemplateView], str],
    may_go_on: Callable[[], Awaitable[bool]],
) -> web.StreamResponse:
    """Send each view's HTML as a JSON string. After any trouble the stream just ends, and the browser opens another.

    A client that has not asked for an event stream gets the first event alone, and so can poll.
    """
    follows = EVENT_STREAM in request.headers.get("Accept", "")
    response = web.StreamResponse(headers=STREAM_HEADERS)
    with contextlib.suppress(ConnectionError, Refusal, StorageError):
        async with contextlib.aclosing(views):
            await response.prepare(request)
            async for view in views:
                if not await may_go_on():
                    break
                await response.write(b"data: %b\n\n" % orjson.dumps(render(view)) if view else HEARTBEAT)
                if not follows:
                    break
    return response
