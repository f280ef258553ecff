"""Limits the size of an HTTP response, both as it is sent and as it unpacks."""

import zlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

import httpx

from locales import Refusal
from repositories.files import MEGABYTE

LARGEST_BODY = 10 * MEGABYTE
ACCEPTED_ENCODING = "gzip"
PIECE = 1 << 16
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def capped(response: httpx.Response, largest: int = LARGEST_BODY) -> httpx.Response:
    """Wrap an unread response, so that reading more than `largest` bytes of it raises `Refusal`.

    It does its own unpacking, since httpx unpacks a whole chunk at once, to whatever size.
    """
    headers = response.headers.copy()
    encoding = headers.pop("content-encoding", "").strip().lower()
    if encoding:
        headers.pop("content-length", None)
    assert isinstance(response.stream, httpx.AsyncByteStream)
    body = _CappedBody(response.stream, encoding, largest)
    return httpx.Response(response.status_code, headers=headers, stream=body, extensions=response.extensions)


@dataclass
class _CappedBody(httpx.AsyncByteStream):
    source: httpx.AsyncByteStream
    encoding: str
    largest: int

    async def __aiter__(self) -> AsyncIterator[bytes]:
        unpacker = zlib.decompressobj(GZIP_OR_ZLIB) if self.encoding in ("gzip", "x-gzip", "deflate") else None
        received = unpacked = 0
        async for chunk in self.source:
            self._check_size(received := received + len(chunk))
            for piece in _unpack(unpacker, chunk) if unpacker else [chunk]:
                self._check_size(unpacked := unpacked + len(piece))
                yield piece

    async def aclose(self) -> None:
        await self.source.aclose()

    def _check_size(self, size: int) -> None:
        if size > self.largest:
            raise Refusal("guard.too_large", megabytes=f"{self.largest / MEGABYTE:g}")


def _unpack(unpacker: "zlib._Decompress", chunk: bytes) -> Iterator[bytes]:
    try:
        while not unpacker.eof and (piece := unpacker.decompress(chunk, PIECE)):
            yield piece
            chunk = unpacker.unconsumed_tail
    except zlib.error as error:
        raise httpx.DecodingError(str(error)) from None
