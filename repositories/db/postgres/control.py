"""Holds leases and listens for other processes' changes, on the one long-lived connection of a process."""

import asyncio
import contextlib
import hashlib
import math
import time
from collections.abc import AsyncIterator, Callable

from repositories.db.database import LeaseLost
from repositories.db.postgres.connections import Connection, connect, translate_connection_loss, with_retries

CHANNEL = "kith_revisions"
HEARTBEAT_SECONDS = 5
SILENCE_SECONDS = 10  # after which a connection counts as dead, which TCP may never notice
LEASE_POLL_SECONDS = 0.1
HEAD_START_SECONDS = 3  # after an outage, for the holders of leases over those who wait for them
OWN_SESSION = "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()"
END_SESSION = "SELECT pg_terminate_backend(pid, 2000) FROM pg_stat_activity WHERE pid = $1 AND backend_start = $2"
TRY_LOCK, UNLOCK = "SELECT pg_try_advisory_lock($1)", "SELECT pg_advisory_unlock($1)"


def lock_key(kind: str, name: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{kind}:{name}".encode(), digest_size=8).digest(), signed=True)


class ControlConnection:
    """The long-lived connection that holds a process's leases and receives change notifications.

    A lease is an advisory lock, so it ends with its process. After an outage, those in use are taken again.
    """

    def __init__(self, url: str, on_silence: Callable[[], None]) -> None:
        self._url, self._on_silence = url, on_silence
        self._lock, self._changed = asyncio.Lock(), asyncio.Event()
        self._connection: Connection | None = None
        self._held: dict[asyncio.Timeout, int] = {}  # keys, by what can interrupt their holders
        self._identity: tuple[object, ...] = ()  # of the last connection
        self._waits_until = 0.0

    @contextlib.asynccontextmanager
    async def lease(self, name: str, timeout_seconds: float | None) -> AsyncIterator[bool]:
        key, holder = lock_key("lease", name), asyncio.timeout(None)
        deadline = time.monotonic() + (math.inf if timeout_seconds is None else timeout_seconds)
        try:
            async with holder:
                is_held = await with_retries(lambda: self._try_lock(key, holder))
                # Waiting in the server would block the connection for every other lease.
                while not is_held and time.monotonic() < deadline:
                    await asyncio.sleep(LEASE_POLL_SECONDS)
                    is_held = await with_retries(lambda: self._try_lock(key, holder, was_refused=True))
                yield is_held
        except TimeoutError:
            if holder.expired():
                raise LeaseLost(f"another process has taken over {name}") from None
            raise
        finally:
            if self._held.pop(holder, None) is not None:
                await self._unlock(key)

    async def wait_for_changes(self) -> None:
        await with_retries(self._heartbeat)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                await self._changed.wait()
        self._changed.clear()

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()

    async def _heartbeat(self) -> None:
        async with self._connected() as connection:
            await connection.execute("SELECT 1")

    async def _try_lock(self, key: int, holder: asyncio.Timeout, *, was_refused: bool = False) -> bool:
        async with self._connected() as connection:
            if was_refused and time.monotonic() < self._waits_until:
                return False
            if is_taken := bool(await connection.fetchval(TRY_LOCK, key)):
                self._held[holder] = key
            return is_taken

    async def _unlock(self, key: int) -> None:
        try:
            async with self._lock:
                if self._connection and not self._connection.is_closed():
                    await self._connection.fetchval(UNLOCK, key, timeout=SILENCE_SECONDS)
        except BaseException as error:
            self.close()  # which unlocks it too
            if not isinstance(error, Exception):
                raise

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        """Lend out the connection. After a failure it is made anew, since nobody knows which locks it still holds."""
        async with self._lock:
            try:
                async with asyncio.timeout(SILENCE_SECONDS):
                    if not self._connection or self._connection.is_closed():
                        self._connection = await connect(self._url)
                        async with translate_connection_loss(self._connection):
                            await self._resume(self._connection)
                    async with translate_connection_loss(self._connection):
                        yield self._connection
            except BaseException as error:
                self.close()
                if isinstance(error, TimeoutError):
                    self._on_silence()
                raise

    async def _resume(self, connection: Connection) -> None:
        connection.add_termination_listener(lambda _: self._changed.set())
        await connection.add_listener(CHANNEL, lambda *_: self._changed.set())
        self._changed.set()  # nothing was heard meanwhile
        if self._identity:
            self._waits_until = time.monotonic() + HEAD_START_SECONDS
            await connection.execute(END_SESSION, *self._identity)  # the server may think it alive, locks and all
        [self._identity] = map(tuple, await connection.fetch(OWN_SESSION))
        for holder, key in list(self._held.items()):
            if not await connection.fetchval(TRY_LOCK, key) and self._held.pop(holder, None) is not None:
                holder.reschedule(0)
