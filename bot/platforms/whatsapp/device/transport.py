"""Keeps the device connected, and deals with its events one at a time."""

import asyncio
import contextlib
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from neonize.proto import Neonize_pb2 as wire

from bot.chat.intake.intake import Intake
from bot.commands.framework.text_inbox import TextInbox
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError, PlatformRefused
from bot.platforms.whatsapp.device.connection import Connection, Ended, QrCode, addresses, raise_if_turned_away
from bot.platforms.whatsapp.device.downloads import Downloads
from bot.platforms.whatsapp.device.groups import Groups
from bot.platforms.whatsapp.device.people import People
from bot.platforms.whatsapp.device.platform import SEND_INTERVAL, DevicePlatform
from bot.platforms.whatsapp.device.reception import Account, Reception
from bot.platforms.whatsapp.device.sealed_edits import SealedEdits
from bot.platforms.whatsapp.device.session import Session
from bot.platforms.whatsapp.identity import DEVICE, address_of, is_among, qualified
from locales import SetupError
from repositories.db.database import StorageError
from repositories.storage import Storage

log = Log(__name__)
STABLE_SECONDS = 300  # after a connection that lasted this long, the pauses start again from the shortest


@dataclass(frozen=True)
class DeviceOptions:
    session: Session
    bot_name: str
    owner_ids: Collection[str]
    send_interval: float = SEND_INTERVAL
    reconnect_seconds: Sequence[float] = (2, 5, 15, 60, 180, 600)


class LinkedDevice:
    def __init__(self, options: DeviceOptions, storage: Storage) -> None:
        self._options, self._directory, self._state = options, storage.directory, storage.state
        self._connection = Connection(options.session.keys, options.bot_name)
        self._groups, self._people = Groups(self._connection), People(self._connection, storage)
        self._downloads = Downloads(self._connection, storage)
        self.platform = DevicePlatform(
            self._connection, self._groups, self._people, self._downloads, options.send_interval
        )
        self._reception: Reception | None = None

    async def listen(self, intake: Intake, door: TextInbox) -> None:
        """Until it is cancelled. Raises `SetupError` if WhatsApp will not have us."""
        loop, pauses, failures = asyncio.get_running_loop(), self._options.reconnect_seconds, 0
        while True:
            began = loop.time()
            async with self._connection.opened() as events:
                cause = await self._follow(events, intake, door)
            failures = 0 if loop.time() - began > STABLE_SECONDS else failures
            pause = pauses[min(failures, len(pauses) - 1)] * random.uniform(0.8, 1)
            log.warning("whatsapp_unreachable", cause=cause, retry_seconds=round(pause, 3))
            await asyncio.sleep(pause)
            failures += 1

    async def _follow(self, events: asyncio.Queue[object], intake: Intake, door: TextInbox) -> str:
        """Return why the connection has ended."""
        while True:
            raise_if_turned_away(event := await events.get())
            match event:
                case wire.LoggedOut() | QrCode():
                    self._options.session.note_logged_out()
                    raise SetupError("whatsapp_device.logged_out")
                case wire.ConnectFailure(Message=cause) | Ended(cause):
                    return cause
            try:
                await self._handle_patiently(event, intake, door)
            except PlatformError as error:
                log.warning("whatsapp_event_not_handled", kind=type(event).__name__, cause=error)
            except Exception:  # anyone can send anything, and one odd message must not end the rest
                log.exception("whatsapp_event_crashed", kind=type(event).__name__)

    async def _handle_patiently(self, event: object, intake: Intake, door: TextInbox) -> None:
        """WhatsApp sends nothing twice, so this event and those behind it wait out a failure of the database."""
        try:
            await self._handle(event, intake, door)
        except StorageError as error:
            log.error("whatsapp_event_put_off", cause=error)
            await self._state.until_writable()
            await self._handle(event, intake, door)

    async def _handle(self, event: object, intake: Intake, door: TextInbox) -> None:
        match event:
            case wire.Message():
                await (await self._receiving(intake, door)).receive(event)
            case wire.Connected():
                log.info("whatsapp_connected")
                await self._receiving(intake, door)
                intake.connected(DEVICE)
                intake.tasks.spawn(self._downloads.fetch_awaited())
                await self._survey_groups(intake, door)
            case wire.Disconnected():
                log.warning("whatsapp_disconnected")
            case wire.JoinedGroup() if not event.GroupInfo.GroupParent.IsParent:
                await door.seen(self._groups.take_in(event.GroupInfo).channel)
            case wire.GroupInfoEvent():
                await self._check_group(addresses(event.JID)[0], intake, door)

    async def _receiving(self, intake: Intake, door: TextInbox) -> Reception:
        """It needs to know who we are, and the backlog may come ahead of `Connected`."""
        if not self._reception:
            me, options = await self._connection.call(lambda client: client.get_me()), self._options
            own = (await self._people.identify(*addresses(me.JID, me.LID))).addresses
            self._reception = Reception(
                Account(frozenset(own), me.JID.Device, is_shared=is_among(own, options.owner_ids)),
                self._downloads,
                SealedEdits(options.session.keys),
                self.platform,
                self._people,
                self._groups,
                door,
                intake.rooms,
                intake.tasks,
                self._directory,
                options.bot_name,
                options.owner_ids,
            )
        return self._reception

    async def _survey_groups(self, intake: Intake, door: TextInbox) -> None:
        """The number may have been added to some, and removed from others, while we were away."""
        joined = {roster.channel.id: roster.channel for roster in await self._groups.reload()}
        for channel in joined.values():
            await door.seen(channel)
        for home_id in await self._directory.homes():
            if platform_of(home_id) == DEVICE and home_id not in joined:
                with contextlib.suppress(PlatformError):
                    await self._check_group(address_of(home_id), intake, door)

    async def _check_group(self, group: str, intake: Intake, door: TextInbox) -> None:
        """An event may be days old, so WhatsApp is asked how things stand now."""
        self._groups.forget(group)
        try:
            await door.seen((await self._groups.roster(group)).channel)
        except PlatformRefused:
            await intake.rooms.leave_homes(lambda home_id: home_id == qualified(DEVICE, group))
