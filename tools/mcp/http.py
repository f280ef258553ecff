"""Lets the SDK, which is built on httpx2, send through the guard's httpx transport."""

from collections.abc import AsyncIterator

import httpx
import httpx2


class HttpxTransportAdapter(httpx2.AsyncBaseTransport):
    """An httpx2 transport that sends each request through an httpx transport."""

    def __init__(self, inner: httpx.AsyncBaseTransport) -> None:
        self._inner = inner

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        body, timeout = await request.aread(), {"timeout": request.extensions["timeout"]}
        sent = httpx.Request(
            request.method, str(request.url), headers=request.headers.raw, content=body, extensions=timeout
        )
        try:
            response = await self._inner.handle_async_request(sent)
        except httpx.RequestError as error:
            raise httpx2.NetworkError(type(error).__name__) from error
        return httpx2.Response(
            response.status_code, headers=response.headers.raw, stream=_ResponseStreamAdapter(response)
        )

    async def aclose(self) -> None:
        await self._inner.aclose()


class _ResponseStreamAdapter(httpx2.AsyncByteStream):
    def __init__(self, response: httpx.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.aiter_raw():
                yield chunk
        except httpx.RequestError as error:
            raise httpx2.ReadError(type(error).__name__) from error

    async def aclose(self) -> None:
        await self._response.aclose()
