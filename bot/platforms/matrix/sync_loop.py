"""Long-polls the homeserver for new events."""

import asyncio
from collections.abc import Sequence

from bot.core.log import Log
from bot.core.platform.errors import PlatformError, PlatformRefused, PlatformUnavailable
from bot.platforms.matrix.event_handler import MatrixEventHandler
from bot.platforms.matrix.events import MatrixEvent, MatrixJsonObject
from bot.platforms.matrix.homeserver import MatrixTokenRefused
from bot.platforms.matrix.identity import NAME
from repositories.db.database import StorageError

log = Log(__name__)
RETRY_SECONDS = (0.2, 1, 3, 10, 30)


class MatrixSyncLoop:
    """Signs in, follows `/sync`, accepts invitations, and passes each room's events to the handler.

    The sync position is saved only once everything before it is on disk.
    """

    def __init__(self, handler: MatrixEventHandler) -> None:
        self._handler, self._state = handler, handler.storage.state
        self._homeserver, self._rooms = handler.event_sender.homeserver, handler.event_sender.rooms
        self._is_signed_in = False

    async def run(self) -> None:
        """Sync until cancelled, and retry after failures. Raises `MatrixTokenRefused`."""
        failures = 0
        while True:
            try:
                await self._step()
                failures = 0
            except MatrixTokenRefused:
                raise
            except (PlatformError, StorageError) as error:
                log.warning("matrix_sync_failed", cause=error)
                await asyncio.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
                failures += 1

    async def _step(self) -> None:
        if not self._is_signed_in:
            await self._handler.platform.sign_in()
            self._is_signed_in = True
            log.info("matrix_connected", user=self._rooms.own_id)
            self._handler.intake.connected(NAME)
        since = await self._state.get(key := f"matrix_sync:{self._rooms.own_id}")
        update = await self._homeserver.sync(since)
        rooms = update["rooms"]
        for room_id in rooms["leave"].raw:
            await self._handler.left(room_id)
        for room_id in rooms["join"].raw:
            await self._sync_room(room_id, rooms["join"][room_id], since)
        for room_id in rooms["invite"].raw:
            await self._join(room_id)
        await self._state.put(key, update.text("next_batch"))

    async def _sync_room(self, room_id: str, update: MatrixJsonObject, since: str | None) -> None:
        """Apply one room's update. The very first sync predates Kith's presence, so only its state is used."""
        timeline = update["timeline"]
        try:
            room = await self._rooms.get(room_id, [*update["state"].events(), *timeline.events()])
            events = timeline.events() if since else []
            if since and timeline.raw.get("limited"):  # more has happened than one sync holds
                events[:0] = await self._homeserver.events_between(room_id, since, timeline.text("prev_batch"))
            await self._handler.receive(room, _since_joining(events, room.own_id))
        except PlatformRefused as error:  # we have been removed meanwhile
            log.warning("matrix_room_not_read", room=room_id, cause=error)
        except (PlatformUnavailable, StorageError):
            raise
        except Exception:  # trying again would end the same way, and keep every other room waiting
            log.exception("matrix_room_not_read", room=room_id)

    async def _join(self, room_id: str) -> None:
        """Accept an invitation, with one try: the room's own server may be down for good."""
        try:
            await self._homeserver.join(room_id)
        except PlatformError as error:
            log.warning("matrix_room_not_joined", room=room_id, cause=error)


def _since_joining(events: Sequence[MatrixEvent], own_id: str) -> Sequence[MatrixEvent]:
    joins = [at for at, event in enumerate(events) if event.is_join_of(own_id)]
    return events[joins[-1] :] if joins else events
