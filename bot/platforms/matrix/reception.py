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
from bot.platforms.matrix.events import MESSAGE, Event
from bot.platforms.matrix.identity import qualified
from bot.platforms.matrix.platform import MatrixPlatform
from bot.platforms.matrix.posting import Poster, transaction_id
from bot.platforms.matrix.rooms import RoomState
from bot.platforms.matrix.translate import Translator
from bot.services.bridge.service import BridgeService
from locales import Texts
from repositories.messages.bridges import Bridge
from repositories.storage import Storage

log = Log(__name__)


@dataclass(frozen=True)
class Reception:
    platform: MatrixPlatform
    poster: Poster
    translator: Translator
    door: TextInbox
    intake: Intake
    ties: BridgeService
    storage: Storage
    texts: Texts

    async def receive(self, room: RoomState, events: Sequence[Event]) -> None:
        if room.is_encrypted:
            await self._decline(room)
            return
        if not await self._bridge_to(room.id):
            await self.door.seen(room.channel)
        for event in events:
            if happening := await self.translator.happening(room, event):
                await self.poster.rooms.heard_in(room)
                happening = self._with_a_slash(happening)
                if bridge := await self._bridge_to(room.id):
                    await self._hand_to_bridge(bridge, event, happening)
                else:
                    await self._hand_in(room, happening)

    async def left(self, room_id: str) -> None:
        self.poster.rooms.forget(room_id)
        await self.intake.rooms.leave_homes(lambda home_id: home_id == qualified(room_id))
        await self._end_bridge(room_id)

    async def _hand_in(self, room: RoomState, happening: BridgeEvent) -> None:
        match happening:
            case BridgedPost(message, file):
                await self.door.message(self.platform, message, file)
            case BridgedEdit(message):
                await self.door.edited(message)
            case BridgedDeletion(message_id):
                await self.door.deleted(room.channel.id, [message_id])

    async def _hand_to_bridge(self, bridge: Bridge, event: Event, happening: BridgeEvent) -> None:
        """A command does not cross. It acts on the conversation, unless it is about the bridge itself."""
        line = None if isinstance(happening, BridgedDeletion) else self.door.command_in(happening.message)
        if not line:
            if event.sent_at >= bridge.linked_at or not isinstance(happening, BridgedPost):
                await self.storage.group(bridge.group_id).crossings(bridge).announce(event.id)
        elif isinstance(happening, BridgedPost):
            is_about_the_bridge = line.removeprefix("/").split()[0].casefold() == TOPIC
            span = None if is_about_the_bridge else await self.ties.find_active(bridge)
            as_if = await span.as_said_here(happening.message) if span else None
            await self.door.message(self.platform, happening.message, happening.file, as_if)

    def _with_a_slash(self, happening: BridgeEvent) -> BridgeEvent:
        """Clients keep `/` for their own commands, so `!help` is as good as `/help`."""
        if isinstance(happening, BridgedDeletion) or not happening.message.text.startswith("!"):
            return happening
        command = replace(happening.message, text=f"/{happening.message.text[1:]}")
        return replace(happening, message=command) if self.door.command_in(command) else happening

    async def _decline(self, room: RoomState) -> None:
        """Say once, in the clear, that the bot is deaf here."""
        await self._end_bridge(room.id)
        if not await self.storage.state.get(key := f"matrix_encrypted:{room.id}"):
            log.warning("matrix_room_encrypted", room=room.id)
            content = text_content(self.texts("matrix.encrypted"))
            with contextlib.suppress(PlatformRefused):
                await self.poster.homeserver.send(room.id, MESSAGE, content, transaction_id(room.id, key))
            await self.storage.state.put(key, "told")

    async def _end_bridge(self, room_id: str) -> None:
        if bridge := await self._bridge_to(room_id):
            await self.ties.end(bridge, untold=bridge.room_id)

    async def _bridge_to(self, room_id: str) -> Bridge | None:
        """A room that has a group of its own has no bridge, and costs no query."""
        place_id = qualified(room_id)
        return None if self.storage.directory.mapping(place_id) else await self.storage.bridges.to_room(place_id)
