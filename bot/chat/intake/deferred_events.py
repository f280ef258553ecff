"""Keeps platform events safe while the database is down."""

from collections.abc import Awaitable, Callable

from bot.core.log import Log
from bot.core.tasks import BackgroundTasks
from repositories.db.database import StorageError

log = Log(__name__)
ApplyEvent = Callable[[], Awaitable[object]]
RETRY_SECONDS = 10.0


class DeferredEvents:
    """Applies events that are never redelivered, such as deletions. If the database fails, queues them and retries."""

    def __init__(self, tasks: BackgroundTasks) -> None:
        self._tasks = tasks
        self._queued: list[ApplyEvent] = []

    def run(self, apply: ApplyEvent) -> None:
        if self._queued:  # an older event must not be applied after this one
            self._queued.append(apply)
        else:
            self._tasks.spawn(self._attempt(apply))

    async def _attempt(self, apply: ApplyEvent) -> None:
        try:
            await apply()
        except StorageError as error:
            log.error("change_put_off", cause=error)
            self._queued.append(apply)
            self._tasks.spawn_later(__name__, RETRY_SECONDS, self._retry)

    async def _retry(self) -> None:
        queued, self._queued = self._queued, []
        for apply in queued:
            self._tasks.spawn(self._attempt(apply))
