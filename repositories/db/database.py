"""The interface between repositories and a database engine. SQL uses `:name` placeholders."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from repositories.db.dialect import SqlDialect

T = TypeVar("T")
Row = tuple[Any, ...]
INSTALLATION_LOCK = ""  # the lock of writes that belong to no group


class StorageError(Exception):
    """The database refused or failed, as with a full disk, a damaged file or a broken constraint."""


class LeaseLost(StorageError):
    """Another process took a lease while ours was cut off from the database."""


class Transaction(Protocol):
    """What a unit of work runs its statements on. It may await these methods, and nothing else."""

    @property
    def dialect(self) -> SqlDialect: ...

    async def fetch(self, sql: str, /, **params: object) -> list[Row]: ...

    async def execute(self, sql: str, /, **params: object) -> int:
        """Return the number of rows changed."""

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None: ...

    async def run_in_thread(self, function: Callable[[], T], /) -> T:
        """Run a long computation without holding up the event loop. The transaction stays open meanwhile."""


UnitOfWork = Callable[[Transaction], Coroutine[Any, Any, T]]


class Database(ABC):
    """Runs units of work, each as one transaction.

    A unit of work awaits nothing but its transaction, so none can stay open across a network wait. It runs on the
    event loop, and perhaps more than once, so it must change nothing outside the database.
    """

    dialect: SqlDialect

    @abstractmethod
    async def read(self, work: UnitOfWork[T]) -> T:
        """Run `work` on one snapshot."""

    @abstractmethod
    async def scan(self, work: UnitOfWork[T]) -> T:
        """Like `read`, for work that hands its rows on as it goes. It runs only once."""

    @abstractmethod
    async def write(self, work: UnitOfWork[T]) -> T:
        """Run `work` atomically, and return once it is committed. Writes apply in the order of the calls."""

    async def fetch(self, sql: str, /, **params: object) -> list[Row]:
        return await self.read(lambda tx: tx.fetch(sql, **params))

    async def execute(self, sql: str, /, **params: object) -> int:
        return await self.write(lambda tx: tx.execute(sql, **params))


class DatabaseEngine(Database):
    """A whole SQLite or PostgreSQL database, with its locks and maintenance, as opposed to one group's view of it."""

    @abstractmethod
    async def write(self, work: UnitOfWork[T], locks: Sequence[str] = (INSTALLATION_LOCK,)) -> T:
        """Write while holding `locks`, which are group ids. Writes that share one never overlap, in any process."""

    @abstractmethod
    def lease(self, name: str, timeout_seconds: float | None = None) -> AbstractAsyncContextManager[bool]:
        """Hold a named lock against the other processes that run a bot. Gives False if the timeout comes first.

        If it is lost, the block is cancelled, and `LeaseLost` is raised.
        """

    @abstractmethod
    async def wait_for_changes(self) -> None:
        """Return when another process may have raised a group's revision since the last call."""

    @abstractmethod
    async def verify(self) -> None:
        """Raise `StorageError` if the database is damaged."""

    @abstractmethod
    async def snapshot(self, file: Path) -> None:
        """Copy the database, as of one moment, to a new SQLite file. Others may go on writing meanwhile."""

    @abstractmethod
    async def scrub(self) -> None:
        """Clear what was deleted out of the files, as far as the engine can."""

    @abstractmethod
    async def close(self) -> None:
        """Finish the work that was already submitted, then close."""


async def finish_in_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a caller that is cancelled waits for the function, and can then clean up safely."""
    running = asyncio.create_task(asyncio.to_thread(function))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise


def storable(text: str) -> str:
    """Remove NUL and replace lone surrogates, both of which the engines refuse."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
