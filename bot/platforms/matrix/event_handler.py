"""Hands in what happens in the rooms. All of it may be handed in again: nothing takes effect twice."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.intake.intake import Intake
from bot.commands.admin.bridge import TOPIC
from bot.commands.framework.text_inbox import TextInbox
from bot.core.log import Log
from bot.core.platform.bridge import BridgedDeletion, BridgedEdit, BridgedPost, BridgeEvent
from bot.core.platform.errors import PlatformRefused
from bot.platforms.matrix.content import text_content
from bot.platforms.matrix.event_sender import MatrixEventSender, transaction_id
from bot.platforms.matrix.events import MESSAGE, MatrixEvent
from bot.platforms.matrix.identity import qualified
from bot.platforms.matrix.platform import MatrixPlatform
from bot.platforms.matrix.rooms import MatrixRoomState
from bot.platforms.matrix.translate import MatrixEventTranslator
from bot.services.bridge.service import BridgeService
from locales import Texts
from repositories.messages.bridges import MatrixBridge
from repositories.storage import Storage

log = Log(__name__)


@dataclass(frozen=True)
class MatrixEventHandler:
    platform: MatrixPlatform
    event_sender: MatrixEventSender
    translator: MatrixEventTranslator
    text_inbox: TextInbox
    intake: Intake
    bridge_service: BridgeService
    storage: Storage
    texts: Texts

    async def receive(self, room: MatrixRoomState, events: Sequence[MatrixEvent]) -> None:
        if room.is_encrypted:
            await self._refuse_encrypted(room)
            return
        if not await self._bridge_to(room.id):
            await self.text_inbox.seen(room.channel)
        for event in events:
            if happening := await self.translator.happening(room, event):
                await self.event_sender.rooms.note_activity(room)
                happening = self._bang_to_slash(happening)
                if bridge := await self._bridge_to(room.id):
                    await self._pass_to_bridge(bridge, event, happening)
                else:
                    await self._pass_to_inbox(room, happening)

    async def left(self, room_id: str) -> None:
        self.event_sender.rooms.forget(room_id)
        await self.intake.rooms.leave_homes(lambda home_id: home_id == qualified(room_id))
        await self._end_bridge(room_id)

    async def _pass_to_inbox(self, room: MatrixRoomState, happening: BridgeEvent) -> None:
        match happening:
            case BridgedPost(message, file):
                await self.text_inbox.message(self.platform, message, file)
            case BridgedEdit(message):
                await self.text_inbox.edited(message)
            case BridgedDeletion(message_id):
                await self.text_inbox.deleted(room.channel.id, [message_id])

    async def _pass_to_bridge(self, bridge: MatrixBridge, event: MatrixEvent, happening: BridgeEvent) -> None:
        """A command does not cross. It acts on the conversation, unless it is about the bridge itself."""
        line = None if isinstance(happening, BridgedDeletion) else self.text_inbox.command_in(happening.message)
        if not line:
            if event.sent_at >= bridge.linked_at or not isinstance(happening, BridgedPost):
                await self.storage.group(bridge.group_id).bridged_messages(bridge).enqueue(event.id)
        elif isinstance(happening, BridgedPost):
            is_about_the_bridge = line.removeprefix("/").split()[0].casefold() == TOPIC
            span = None if is_about_the_bridge else await self.bridge_service.find_active(bridge)
            as_if = await span.as_said_here(happening.message) if span else None
            await self.text_inbox.message(self.platform, happening.message, happening.file, as_if)

    def _bang_to_slash(self, happening: BridgeEvent) -> BridgeEvent:
        """Clients keep `/` for their own commands, so `!help` is as good as `/help`."""
        if isinstance(happening, BridgedDeletion) or not happening.message.text.startswith("!"):
            return happening
        command = replace(happening.message, text=f"/{happening.message.text[1:]}")
        return replace(happening, message=command) if self.text_inbox.command_in(command) else happening

    async def _refuse_encrypted(self, room: MatrixRoomState) -> None:
        """Say once, in the clear, that the bot is deaf here."""
        await self._end_bridge(room.id)
        if not await self.storage.state.get(key := f"matrix_encrypted:{room.id}"):
            log.warning("matrix_room_encrypted", room=room.id)
            content = text_content(self.texts("matrix.encrypted"))
            with contextlib.suppress(PlatformRefused):
                await self.event_sender.homeserver.send(room.id, MESSAGE, content, transaction_id(room.id, key))
            await self.storage.state.put(key, "told")

    async def _end_bridge(self, room_id: str) -> None:
        if bridge := await self._bridge_to(room_id):
            await self.bridge_service.end(bridge, untold=bridge.room_id)

    async def _bridge_to(self, room_id: str) -> MatrixBridge | None:
        """A room that has a group of its own has no bridge, and costs no query."""
        channel_id = qualified(room_id)
        return None if self.storage.directory.mapping(channel_id) else await self.storage.bridges.to_room(channel_id)
