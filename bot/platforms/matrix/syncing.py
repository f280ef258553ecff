"""Follows the homeserver's sync. Its position is written down only once all before it is on disk."""

import asyncio
from collections.abc import Sequence

from bot.core.log import Log
from bot.core.platform.errors import PlatformError, PlatformRefused, PlatformUnavailable
from bot.platforms.matrix.events import Event, Fields
from bot.platforms.matrix.homeserver import TokenRefused
from bot.platforms.matrix.identity import NAME
from bot.platforms.matrix.reception import Reception
from repositories.db.database import StorageError

log = Log(__name__)
RETRY_SECONDS = (0.2, 1, 3, 10, 30)


class Syncing:
    def __init__(self, reception: Reception) -> None:
        self._reception, self._kept = reception, reception.storage.state
        self._homeserver, self._rooms = reception.poster.homeserver, reception.poster.rooms
        self._is_signed_in = False

    async def run(self) -> None:
        """Until it is cancelled. Raises `TokenRefused`."""
        failures = 0
        while True:
            try:
                await self._step()
                failures = 0
            except TokenRefused:
                raise
            except (PlatformError, StorageError) as error:
                log.warning("matrix_sync_failed", cause=error)
                await asyncio.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
                failures += 1

    async def _step(self) -> None:
        if not self._is_signed_in:
            await self._reception.platform.sign_in()
            self._is_signed_in = True
            log.info("matrix_connected", user=self._rooms.own_id)
            self._reception.intake.connected(NAME)
        since = await self._kept.get(key := f"matrix_sync:{self._rooms.own_id}")
        news = await self._homeserver.sync(since)
        rooms = news["rooms"]
        for room_id in rooms["leave"].raw:
            await self._reception.left(room_id)
        for room_id in rooms["join"].raw:
            await self._take_in(room_id, rooms["join"][room_id], since)
        for room_id in rooms["invite"].raw:
            await self._join(room_id)
        await self._kept.put(key, news.text("next_batch"))

    async def _take_in(self, room_id: str, news: Fields, since: str | None) -> None:
        """The very first sync brings what was said before Kith ran here, and only its state is of use."""
        timeline = news["timeline"]
        try:
            room = await self._rooms.get(room_id, [*news["state"].events(), *timeline.events()])
            events = timeline.events() if since else []
            if since and timeline.raw.get("limited"):  # more has happened than one sync holds
                events[:0] = await self._homeserver.events_between(room_id, since, timeline.text("prev_batch"))
            await self._reception.receive(room, _since_joining(events, room.own_id))
        except PlatformRefused as error:  # we have been removed meanwhile
            log.warning("matrix_room_not_read", room=room_id, cause=error)
        except (PlatformUnavailable, StorageError):
            raise
        except Exception:  # trying again would end the same way, and keep every other room waiting
            log.exception("matrix_room_not_read", room=room_id)

    async def _join(self, room_id: str) -> None:
        """The room's own server may be down for good, so there is one try for each invitation."""
        try:
            await self._homeserver.join(room_id)
        except PlatformError as error:
            log.warning("matrix_room_not_joined", room=room_id, cause=error)


def _since_joining(events: Sequence[Event], own_id: str) -> Sequence[Event]:
    joinings = [at for at, event in enumerate(events) if event.is_joining_of(own_id)]
    return events[joinings[-1] :] if joinings else events
