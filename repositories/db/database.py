"""The seam between repositories and a database engine. SQL uses `:name` placeholders."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from repositories.db.dialect import SqlDialect

T = TypeVar("T")
Row = tuple[Any, ...]
INSTALLATION_LOCK = ""  # the lane of writes that belong to no group


class StorageError(Exception):
    """The engine refused or failed: a full disk, a damaged file, a broken constraint."""


class LeaseLost(StorageError):
    """Another process took a lease while ours was cut off from the database."""


class Transaction(Protocol):
    @property
    def dialect(self) -> SqlDialect: ...

    async def fetch(self, sql: str, /, **params: object) -> list[Row]: ...

    async def execute(self, sql: str, /, **params: object) -> int:
        """Return the number of rows changed."""

    async def execute_many(self, sql: str, rows: Sequence[Mapping[str, object]], /) -> None: ...


UnitOfWork = Callable[[Transaction], Coroutine[Any, Any, T]]


class Database(ABC):
    """Runs units of work, each as one transaction.

    A unit of work awaits nothing but its transaction, so none can stay open across a network wait. It may run on
    another thread, and more than once, so it must change nothing outside the database.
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
    """A whole database, as opposed to one group's view of it."""

    @abstractmethod
    async def write(self, work: UnitOfWork[T], locks: Sequence[str] = (INSTALLATION_LOCK,)) -> T:
        """A lane is a group's id. No two writes that share one overlap, in whichever processes they are."""

    @abstractmethod
    def lease(self, name: str, timeout_seconds: float | None = None) -> AbstractAsyncContextManager[bool]:
        """Keeps the other processes that run a bot from the same lease. Gives False if patience runs out first.

        If it is lost, the block is cancelled, and `LeaseLost` is raised.
        """

    @abstractmethod
    async def wait_for_changes(self) -> None:
        """Return when another process may have raised a group's revision since the last call."""

    @abstractmethod
    async def verify(self) -> None:
        """Raise `StorageError` if it is damaged."""

    @abstractmethod
    async def snapshot(self, file: Path) -> None:
        """Write all of it, as of one moment, to a new SQLite file. Others may go on writing meanwhile."""

    @abstractmethod
    async def scrub(self) -> None:
        """Clear what was deleted out of the files, as far as the engine can."""

    @abstractmethod
    async def close(self) -> None:
        """Finish the work that was already submitted, then close."""


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which the engines refuse."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
