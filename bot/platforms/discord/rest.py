"""Wraps calls to Discord's REST API with a deadline, and converts their errors to `PlatformError`."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

import aiohttp
import discord

from bot.core.platform.errors import ConversationGone, MessageGone, PlatformRefused, PlatformUnavailable

T = TypeVar("T")
REQUEST_SECONDS = 30
UNKNOWN_CHANNEL, UNKNOWN_MESSAGE = 10003, 10008
NO_PINGS = discord.AllowedMentions.none()


async def request(call: Awaitable[T], seconds: float | None = None) -> T:
    """Await a discord.py call, up to a deadline.

    The call itself is never cancelled: if that hit discord.py in a global rate limit, it would never lift it.
    """
    running = asyncio.ensure_future(call)
    running.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody may be left to ask
    try:
        async with asyncio.timeout(seconds or REQUEST_SECONDS):
            return await asyncio.shield(running)
    except discord.HTTPException as error:
        if error.code == UNKNOWN_MESSAGE:
            raise MessageGone(str(error)) from error
        if error.code == UNKNOWN_CHANNEL:
            raise ConversationGone(str(error)) from error
        raise (PlatformUnavailable if error.status >= 500 or error.status == 429 else PlatformRefused)(
            str(error)
        ) from error
    except (aiohttp.ClientError, OSError) as error:  # a timeout is an OSError too
        raise PlatformUnavailable(repr(error)) from error
