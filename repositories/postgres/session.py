"""The one lasting connection of a process. It holds the leases, and hears of other processes' changes."""

import asyncio
import contextlib
import hashlib
import logging
import math
import time
from collections.abc import AsyncIterator

from repositories.postgres.connections import Connection, connect, noticing_loss, persist

log = logging.getLogger(__name__)
CHANNEL = "kith_revisions"
HEARTBEAT_SECONDS = 5
LEASE_POLL_SECONDS = 0.1
TAKE, GIVE_BACK = "SELECT pg_try_advisory_lock($1)", "SELECT pg_advisory_unlock($1)"


def lock_key(kind: str, name: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{kind}:{name}".encode(), digest_size=8).digest(), signed=True)


class Session:
    """A lease is an advisory lock, so it ends with its process. After an outage, those in use are taken again."""

    def __init__(self, url: str) -> None:
        self._url, self._in_turn, self._changed = url, asyncio.Lock(), asyncio.Event()
        self._connection: Connection | None = None
        self._held: list[int] = []

    @contextlib.asynccontextmanager
    async def lease(self, name: str, patience_seconds: float | None) -> AsyncIterator[bool]:
        key, deadline = (
            lock_key("lease", name),
            time.monotonic() + (math.inf if patience_seconds is None else patience_seconds),
        )
        # Waiting in the server would block the connection for every other lease.
        while not (is_held := await persist(lambda: self._take(key))) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(LEASE_POLL_SECONDS)
        try:
            yield is_held
        finally:
            if is_held:
                await self._give_back(key)

    async def wait_for_changes(self) -> None:
        await persist(self._beat)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                await self._changed.wait()
        self._changed.clear()

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()

    async def _beat(self) -> None:
        async with self._connected() as connection:
            await connection.execute("SELECT 1", timeout=HEARTBEAT_SECONDS)

    async def _take(self, key: int) -> bool:
        async with self._connected() as connection:
            if is_taken := bool(await connection.fetchval(TAKE, key)):
                self._held.append(key)
            return is_taken

    async def _give_back(self, key: int) -> None:
        try:
            async with self._in_turn:
                self._held.remove(key)
                if self._connection and not self._connection.is_closed():
                    await self._connection.fetchval(GIVE_BACK, key)
        except BaseException as error:
            self.close()  # which gives it back too
            if not isinstance(error, Exception):
                raise

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        """If the work fails, nobody knows which locks the server counts, so the connection is made anew."""
        async with self._in_turn:
            try:
                if not self._connection or self._connection.is_closed():
                    self._connection = await connect(self._url)
                    await self._resume(self._connection)
                async with noticing_loss(self._connection):
                    yield self._connection
            except BaseException:
                self.close()
                raise

    async def _resume(self, connection: Connection) -> None:
        connection.add_termination_listener(lambda _: self._changed.set())
        await connection.add_listener(CHANNEL, lambda *_: self._changed.set())
        self._changed.set()  # nothing was heard meanwhile
        for key in self._held:
            if not await connection.fetchval(TAKE, key):
                log.error("lease_lost")
