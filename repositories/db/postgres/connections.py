"""Opens and pools connections to PostgreSQL, and retries work while the server restarts."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

import asyncpg

from repositories.db.database import StorageError

T = TypeVar("T")
Connection: TypeAlias = "asyncpg.Connection[Any]"
log = logging.getLogger(__name__)
CONNECT_SECONDS = 10
OUTAGE_SECONDS = 60  # how long work waits for the server to come back
RETRY_SECONDS = 0.2
SETTINGS = {
    "application_name": "kith",
    "jit": "off",  # compiling takes far longer than any of our statements
    # The locks of a machine that vanishes end after half a minute, and not after two hours.
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}
FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
OUTAGES = (OSError, asyncpg.PostgresConnectionError, asyncpg.OperatorInterventionError, asyncpg.TooManyConnectionsError)


async def connect(url: str) -> Connection:
    # The cache is bounded by its size. A lifetime would add a timer for each statement of each connection.
    connection = await asyncpg.connect(
        url,
        timeout=CONNECT_SECONDS,
        server_settings=SETTINGS,
        statement_cache_size=512,
        max_cached_statement_lifetime=0,
    )
    # SUM gives a NUMERIC, where SQLite gives a plain number.
    await connection.set_type_codec("numeric", schema="pg_catalog", encoder=str, decoder=_parse_number)
    return connection


def _parse_number(text: str) -> float:
    return float(text) if "." in text else int(text)


async def with_retries(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try again after a deadlock, and for as long as an outage may last. Raises `StorageError`."""
    deadline, is_first = time.monotonic() + OUTAGE_SECONDS, True
    while True:
        try:
            return await attempt()
        except FAILURES as error:
            is_transient = isinstance(error, (*OUTAGES, asyncpg.TransactionRollbackError))
            if not is_transient or time.monotonic() > deadline:
                raise StorageError(describe(error)) from error
            log.log(
                logging.INFO if is_first else logging.DEBUG,
                "database_retry",
                extra={"fields": {"cause": describe(error)}},
            )
        is_first = False
        await asyncio.sleep(RETRY_SECONDS)


def describe(error: Exception) -> str:
    """Describe an error without the server's DETAIL, which quotes rows."""
    return str(error).partition("\n")[0] or type(error).__name__


@contextlib.asynccontextmanager
async def translate_connection_loss(connection: Connection) -> AsyncIterator[None]:
    """Raise `ConnectionResetError` for a lost connection, which asyncpg reports as a mistake of the caller's."""
    try:
        yield
    except (asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        if connection.is_closed():
            raise ConnectionResetError(describe(error)) from error
        raise


class ConnectionPool:
    """Lends out a limited number of connections, and replaces those that are lost.

    asyncpg's own pool spends a round trip on each release, to reset sessions in which we leave nothing.
    """

    def __init__(self, url: str, size: int) -> None:
        self._url, self._slots = url, asyncio.Semaphore(size)
        self._idle: list[Connection] = []
        self._busy: set[Connection] = set()

    @contextlib.asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        async with self._slots:
            self._idle = [each for each in self._idle if not each.is_closed()]
            connection = self._idle.pop() if self._idle else await connect(self._url)
            self._busy.add(connection)
            try:
                async with translate_connection_loss(connection):
                    yield connection
            except asyncio.CancelledError:
                connection.terminate()
                raise
            except Exception:
                await _roll_back(connection)
                raise
            finally:
                self._busy.remove(connection)
                self._idle.append(connection)

    def close(self) -> None:
        """Drop every connection. Work that is under way sees an outage, and tries again on a new one."""
        for connection in (*self._idle, *self._busy):
            connection.terminate()


async def _roll_back(connection: Connection) -> None:
    try:
        await connection.execute("ROLLBACK")
    except FAILURES:
        connection.terminate()
