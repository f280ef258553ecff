"""Provides the one HTTP client that all the back ends of tools share."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cache

import httpx

from bot.providers.http import create_http_client

LazyClient = Callable[[], httpx.AsyncClient]


def lazy_client(exit_stack: AsyncExitStack) -> LazyClient:
    """Return a getter that creates the client on first use, and has `exit_stack` close it."""

    @cache
    def client() -> httpx.AsyncClient:
        http = create_http_client()
        exit_stack.push_async_callback(http.aclose)
        return http

    return client
