"""Keeps the device connected, and handles its events one at a time."""

import asyncio
import contextlib
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from neonize.proto import Neonize_pb2 as wire

from bot.chat.intake.intake import Intake
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.core.log import Log
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError, PlatformRefused
from bot.platforms.whatsapp.device.connection import (
    ConnectionEnded,
    PairingQrCode,
    WhatsAppDeviceConnection,
    addresses,
    raise_if_rejected,
)
from bot.platforms.whatsapp.device.downloads import WhatsAppDeviceDownloader
from bot.platforms.whatsapp.device.encrypted_edits import WhatsAppEditDecryptor
from bot.platforms.whatsapp.device.groups import WhatsAppGroupCache
from bot.platforms.whatsapp.device.message_handler import WhatsAppDeviceMessageHandler, WhatsAppLinkedAccount
from bot.platforms.whatsapp.device.platform import SEND_INTERVAL, WhatsAppDevicePlatform
from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from bot.platforms.whatsapp.device.users import WhatsAppUserResolver
from bot.platforms.whatsapp.identity import DEVICE, address_of, is_among, qualified
from locales import SetupError
from repositories.db.database import StorageError
from repositories.storage import Storage

log = Log(__name__)
STABLE_SECONDS = 300  # after a connection that lasted this long, the pauses start again from the shortest


@dataclass(frozen=True)
class WhatsAppDeviceOptions:
    """The linked device's session files, names and timings."""

    session: WhatsAppSessionFiles
    bot_name: str
    owner_ids: Collection[str]
    send_interval: float = SEND_INTERVAL
    reconnect_seconds: Sequence[float] = (2, 5, 15, 60, 180, 600)


class WhatsAppLinkedDevice:
    """Builds the adapter's parts, reconnects with back-off, and dispatches WhatsApp's events to them."""

    def __init__(self, options: WhatsAppDeviceOptions, storage: Storage) -> None:
        self._options, self._directory, self._state = options, storage.directory, storage.state
        self._connection = WhatsAppDeviceConnection(options.session.keys, options.bot_name)
        self._groups, self._users = (
            WhatsAppGroupCache(self._connection),
            WhatsAppUserResolver(self._connection, storage),
        )
        self._downloader = WhatsAppDeviceDownloader(self._connection, storage)
        self.platform = WhatsAppDevicePlatform(
            connection=self._connection,
            groups=self._groups,
            users=self._users,
            downloader=self._downloader,
            send_interval=options.send_interval,
        )
        self._handler: WhatsAppDeviceMessageHandler | None = None

    async def listen(self, intake: Intake, text_inbox: TextPlatformInbox) -> None:
        """Handle events until cancelled. Raises `SetupError` if WhatsApp rejects the device."""
        loop, pauses, failures = asyncio.get_running_loop(), self._options.reconnect_seconds, 0
        while True:
            began = loop.time()
            async with self._connection.opened() as events:
                cause = await self._follow(events, intake, text_inbox)
            failures = 0 if loop.time() - began > STABLE_SECONDS else failures
            pause = pauses[min(failures, len(pauses) - 1)] * random.uniform(0.8, 1)
            log.warning("whatsapp_unreachable", cause=cause, retry_seconds=round(pause, 3))
            await asyncio.sleep(pause)
            failures += 1

    async def _follow(self, events: asyncio.Queue[object], intake: Intake, text_inbox: TextPlatformInbox) -> str:
        """Handle events until the connection ends, and return why it did."""
        while True:
            raise_if_rejected(event := await events.get())
            match event:
                case wire.LoggedOut() | PairingQrCode():
                    self._options.session.note_logged_out()
                    raise SetupError("whatsapp_device.logged_out")
                case wire.ConnectFailure(Message=cause) | ConnectionEnded(cause):
                    return cause
            try:
                await self._handle_with_storage_retry(event, intake, text_inbox)
            except PlatformError as error:
                log.warning("whatsapp_event_not_handled", kind=type(event).__name__, cause=error)
            except Exception:  # anyone can send anything, and one odd message must not end the rest
                log.exception("whatsapp_event_crashed", kind=type(event).__name__)

    async def _handle_with_storage_retry(self, event: object, intake: Intake, text_inbox: TextPlatformInbox) -> None:
        """Wait out a database failure and try again, holding up later events. WhatsApp sends nothing twice."""
        try:
            await self._handle(event, intake, text_inbox)
        except StorageError as error:
            log.error("whatsapp_event_put_off", cause=error)
            await self._state.until_writable()
            await self._handle(event, intake, text_inbox)

    async def _handle(self, event: object, intake: Intake, text_inbox: TextPlatformInbox) -> None:
        match event:
            case wire.Message():
                await (await self._message_handler(intake, text_inbox)).receive(event)
            case wire.Connected():
                log.info("whatsapp_connected")
                await self._message_handler(intake, text_inbox)
                intake.connected(DEVICE)
                intake.tasks.spawn(self._downloader.fetch_awaited())
                await self._sync_groups(intake, text_inbox)
            case wire.Disconnected():
                log.warning("whatsapp_disconnected")
            case wire.JoinedGroup() if not event.GroupInfo.GroupParent.IsParent:
                await text_inbox.seen(self._groups.remember(event.GroupInfo).channel)
            case wire.GroupInfoEvent():
                await self._check_group(addresses(event.JID)[0], intake, text_inbox)

    async def _message_handler(self, intake: Intake, text_inbox: TextPlatformInbox) -> WhatsAppDeviceMessageHandler:
        """Build the handler on first use: it needs our own number, and messages may come ahead of `Connected`."""
        if not self._handler:
            me, options = await self._connection.call(lambda client: client.get_me()), self._options
            own = (await self._users.identify(*addresses(me.JID, me.LID))).addresses
            self._handler = WhatsAppDeviceMessageHandler(
                account=WhatsAppLinkedAccount(
                    frozenset(own), me.JID.Device, is_shared=is_among(own, options.owner_ids)
                ),
                connection=self._connection,
                downloader=self._downloader,
                edit_decryptor=WhatsAppEditDecryptor(options.session.keys),
                platform=self.platform,
                users=self._users,
                groups=self._groups,
                text_inbox=text_inbox,
                rooms=intake.rooms,
                tasks=intake.tasks,
                directory=self._directory,
                bot_name=options.bot_name,
                owner_ids=options.owner_ids,
            )
        return self._handler

    async def _sync_groups(self, intake: Intake, text_inbox: TextPlatformInbox) -> None:
        """Catch up on the groups that the number was added to, or removed from, while disconnected."""
        joined = {group_info.channel.id: group_info.channel for group_info in await self._groups.reload()}
        for channel in joined.values():
            await text_inbox.seen(channel)
        for home_id in await self._directory.homes():
            if platform_of(home_id) == DEVICE and home_id not in joined:
                with contextlib.suppress(PlatformError):
                    await self._check_group(address_of(home_id), intake, text_inbox)

    async def _check_group(self, group: str, intake: Intake, text_inbox: TextPlatformInbox) -> None:
        """Ask WhatsApp for the group's present state, since an event may be days old."""
        self._groups.forget(group)
        try:
            await text_inbox.seen((await self._groups.group_info(group)).channel)
        except PlatformRefused:
            await intake.rooms.leave_homes(lambda home_id: home_id == qualified(DEVICE, group))
