import asyncio
import contextlib
from urllib.parse import urlsplit

import pytest

from tests.support.database import SERVER


class Wire:
    """Stands between Kith and the server, and can be cut."""

    def __init__(self):
        self.is_down, self.breaks_at, self._writers = False, None, []
        self.target, self._silent = urlsplit(SERVER or ""), []

    def url(self, url):
        parts = urlsplit(url)
        return parts._replace(netloc=f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self.port}").geturl()

    def cut(self):
        while self._writers:
            self._writers.pop().close()

    def go_silent(self):
        """The connections that there are carry nothing more, and neither end is told."""
        self._silent = list(self._writers)

    async def serve(self, from_kith, to_kith):
        if self.is_down:
            to_kith.close()
            return
        from_server, to_server = await asyncio.open_connection(self.target.hostname, self.target.port)
        self._writers += [to_kith, to_server]
        await asyncio.gather(self._pass(from_kith, to_server), self._pass(from_server, to_kith))

    async def _pass(self, reader, writer):
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                if self.breaks_at and self.breaks_at in data:
                    self.breaks_at = None
                    self.cut()
                    return
                if writer not in self._silent:
                    writer.write(data)
        if writer not in self._silent:
            writer.close()


@pytest.fixture
async def wire():
    wire = Wire()
    async with await asyncio.start_server(wire.serve, "127.0.0.1", 0) as server:
        wire.port = server.sockets[0].getsockname()[1]
        yield wire
        wire.cut()
