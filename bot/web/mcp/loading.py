"""Loads the MCP library, which is an extra and takes about a second."""

import asyncio
import importlib

from locales import Refusal


async def load_server() -> None:
    """Import the server on a thread, so that turns go on meanwhile. Raises `Refusal` if the extra is missing."""
    try:
        await asyncio.to_thread(importlib.import_module, "bot.web.mcp.server")
    except ImportError:
        raise Refusal("api.errors.no_mcp") from None
