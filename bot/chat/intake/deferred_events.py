"""News that a platform tells only once, such as a deletion. If the database fails, it waits in memory."""

from collections.abc import Awaitable, Callable

from bot.core.log import Log
from bot.core.tasks import BackgroundTasks
from repositories.db.database import StorageError

log = Log(__name__)
Errand = Callable[[], Awaitable[object]]
RETRY_SECONDS = 10.0


class DeferredEvents:
    def __init__(self, tasks: BackgroundTasks) -> None:
        self._tasks = tasks
        self._owed: list[Errand] = []

    def run(self, errand: Errand) -> None:
        if self._owed:  # older news must not land on top of it
            self._owed.append(errand)
        else:
            self._tasks.spawn(self._attempt(errand))

    async def _attempt(self, errand: Errand) -> None:
        try:
            await errand()
        except StorageError as error:
            log.error("change_put_off", cause=error)
            self._owed.append(errand)
            self._tasks.spawn_later(__name__, RETRY_SECONDS, self._try_again)

    async def _try_again(self) -> None:
        owed, self._owed = self._owed, []
        for errand in owed:
            self._tasks.spawn(self._attempt(errand))
