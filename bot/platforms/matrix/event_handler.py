"""Routes what happens in Matrix rooms to the text inbox or to a bridge."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.intake.intake import Intake
from bot.commands.admin.bridge import TOPIC
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.core.log import Log
from bot.core.platform.bridge import BridgedDeletion, BridgedEdit, BridgedPost, BridgeEvent
from bot.core.platform.errors import PlatformRefused
from bot.platforms.matrix.content import text_content
from bot.platforms.matrix.event_sender import MatrixEventSender, transaction_id
from bot.platforms.matrix.events import MESSAGE, MatrixEvent
from bot.platforms.matrix.identity import qualified
from bot.platforms.matrix.platform import MatrixPlatform
from bot.platforms.matrix.polls import read_reaction
from bot.platforms.matrix.rooms import MatrixRoomState
from bot.platforms.matrix.translate import MatrixEventTranslator
from bot.services.bridge.service import BridgeService
from locales import Texts
from repositories.messages.bridges import MatrixBridge
from repositories.storage import Storage

log = Log(__name__)


@dataclass(frozen=True)
class MatrixEventHandler:
    """Passes on a room's messages, edits, deletions and reactions, and refuses encrypted rooms.

    Events may be handled again: nothing takes effect twice.
    """

    platform: MatrixPlatform
    event_sender: MatrixEventSender
    translator: MatrixEventTranslator
    text_inbox: TextPlatformInbox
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
            if event.sender != room.own_id and (reaction := read_reaction(event)):
                await self.text_inbox.reacted(
                    room.channel.id, replace(reaction, at=min(reaction.at, self.intake.clock()))
                )
            elif poll_id := await self.translator.poll_ended_by(room, event):
                await self.text_inbox.poll_closed(room.channel.id, poll_id)
            elif translated := await self.translator.translate(room, event):
                await self.event_sender.rooms.note_activity(room)
                translated = self._bang_to_slash(translated)
                if bridge := await self._bridge_to(room.id):
                    await self._pass_to_bridge(bridge, event, translated)
                else:
                    await self._pass_to_inbox(room, translated)

    async def left(self, room_id: str) -> None:
        self.event_sender.rooms.forget(room_id)
        await self.intake.rooms.leave_homes(lambda home_id: home_id == qualified(room_id))
        await self._end_bridge(room_id)

    async def _pass_to_inbox(self, room: MatrixRoomState, translated: BridgeEvent) -> None:
        match translated:
            case BridgedPost(message, file):
                await self.text_inbox.message(self.platform, message, file)
            case BridgedEdit(message):
                await self.text_inbox.edited(message)
            case BridgedDeletion(message_id):
                await self.text_inbox.deleted(room.channel.id, [message_id])

    async def _pass_to_bridge(self, bridge: MatrixBridge, event: MatrixEvent, translated: BridgeEvent) -> None:
        """Queue the event for the bridge, or run it if it is a command.

        A command is not relayed. It acts on the bridged conversation, unless it is about the bridge itself.
        """
        line = None if isinstance(translated, BridgedDeletion) else self.text_inbox.command_in(translated.message)
        if not line:
            if event.sent_at >= bridge.linked_at or not isinstance(translated, BridgedPost):
                await self.storage.group(bridge.group_id).bridged_messages(bridge).enqueue(event.id)
        elif isinstance(translated, BridgedPost):
            is_about_the_bridge = line.removeprefix("/").split()[0].casefold() == TOPIC
            active_bridge = None if is_about_the_bridge else await self.bridge_service.find_active(bridge)
            bridged_message = await active_bridge.as_said_here(translated.message) if active_bridge else None
            await self.text_inbox.message(self.platform, translated.message, translated.file, bridged_message)

    def _bang_to_slash(self, translated: BridgeEvent) -> BridgeEvent:
        """Accept `!help` for `/help`, because Matrix clients keep `/` for their own commands."""
        if isinstance(translated, BridgedDeletion) or not translated.message.text.startswith("!"):
            return translated
        command = replace(translated.message, text=f"/{translated.message.text[1:]}")
        return replace(translated, message=command) if self.text_inbox.command_in(command) else translated

    async def _refuse_encrypted(self, room: MatrixRoomState) -> None:
        """End the room's bridge, and say once, unencrypted, that the bot cannot read this room."""
        await self._end_bridge(room.id)
        if not await self.storage.state.get(key := f"matrix_encrypted:{room.id}"):
            log.warning("matrix_room_encrypted", room=room.id)
            content = text_content(self.texts("matrix.encrypted"))
            with contextlib.suppress(PlatformRefused):
                await self.event_sender.homeserver.send(room.id, MESSAGE, content, transaction_id(room.id, key))
            await self.storage.state.put(key, "told")

    async def _end_bridge(self, room_id: str) -> None:
        if bridge := await self._bridge_to(room_id):
            await self.bridge_service.end(bridge, skip_notice_in=bridge.room_id)

    async def _bridge_to(self, room_id: str) -> MatrixBridge | None:
        """Return the room's bridge. A mapped room has none, and costs no query."""
        channel_id = qualified(room_id)
        return None if self.storage.directory.mapping(channel_id) else await self.storage.bridges.to_room(channel_id)
