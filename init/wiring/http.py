"""One HTTP client for all the back ends of tools."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cache

import httpx

from bot.providers.http import create_http_client

LazyClient = Callable[[], httpx.AsyncClient]


def lazy_client(exit_stack: AsyncExitStack) -> LazyClient:
    """It is made when it is first asked for, and closed with `exit_stack`."""

    @cache
    def client() -> httpx.AsyncClient:
        http = create_http_client()
        exit_stack.push_async_callback(http.aclose)
        return http

    return client
