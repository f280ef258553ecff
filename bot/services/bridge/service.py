"""Builds and ends the bridges between conversations and Matrix rooms."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from bot.chat.delivery.message_sender import StandaloneMessageSender
from bot.chat.rooms import Room, RoomService
from bot.core.clock import HOUR, Clock
from bot.core.log import Log
from bot.core.messages import ChannelInfo, platform_of
from bot.core.platform.bridge import BRIDGED_PLATFORM, COPY_MARK, BridgeablePlatform
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.core.transcript import plain_name
from bot.services.bridge.active import ActiveBridge
from locales import Refusal, Texts
from repositories.messages.bridges import MatrixBridge
from repositories.storage import Storage

log = Log(__name__)
OFFER_LIFETIME = HOUR


@dataclass(frozen=True)
class BridgeService:
    """Builds a bridge once both sides consent, and ends it. The caller checks that whoever asks runs their side."""

    storage: Storage
    rooms: RoomService
    message_sender: StandaloneMessageSender
    default_texts: Texts
    clock: Clock

    async def offer(self, room: Room, room_id: str) -> str:
        """Record the conversation's consent, and return the code with which that Matrix room gives its own."""
        if BRIDGED_PLATFORM not in self._platforms:
            raise Refusal("bridge.refused.no_matrix")
        if room.conversation.is_direct:
            raise Refusal("bridge.refused.direct")
        if await room.store.bridges.of(room.id):
            raise Refusal("bridge.refused.taken")
        return await room.store.bridges.offer(room.id, f"{BRIDGED_PLATFORM}:{room_id}", self.clock() + OFFER_LIFETIME)

    async def require_free(self, channel: ChannelInfo) -> None:
        if channel.is_direct:
            raise Refusal("bridge.refused.direct")
        if self.storage.directory.mapping(channel.id):
            raise Refusal("bridge.refused.has_a_group")
        if await self.storage.bridges.to_room(channel.id):
            raise Refusal("bridge.refused.taken")

    async def accept(self, channel: ChannelInfo, code: str) -> Room:
        """Redeem the code in the Matrix room and build the bridge, but only once the conversation has been told."""
        await self.require_free(channel)
        bridge = await self.storage.bridges.redeem(code, channel.id, self.clock())
        if not bridge or not (active := await self.find_active(bridge)):
            raise Refusal("bridge.refused.bad_code")
        room = active.room
        if await room.store.bridges.of(room.id):
            raise Refusal("bridge.refused.taken")
        try:
            await self._tell(room.id, room.texts("bridge.built.near", room=plain_name(channel.name)), bridge)
        except PlatformError:
            raise Refusal("bridge.refused.cannot_post") from None
        if not await room.store.bridges.build(room.id, channel.id, self.clock()):
            raise Refusal("bridge.refused.taken")
        return room

    async def end(self, bridge: MatrixBridge, *, skip_notice_in: str | None = None) -> None:
        """Remove the bridge and tell both sides, except `skip_notice_in`, which hears of it in another way."""
        if await self.storage.group(bridge.group_id).bridges.remove(bridge.room_id):
            room = await self.rooms.find(bridge.conversation_id)
            text = (room.texts if room else self.default_texts)("bridge.ended")
            for side in (bridge.conversation_id, bridge.room_id):
                if side != skip_notice_in and platform_of(side) in self._platforms:
                    with contextlib.suppress(PlatformError):
                        await self._tell(side, text, bridge, "ended")

    def has_lapsed(self, bridge: MatrixBridge) -> bool:
        """Whether the consent is void: the conversation's mapping has changed, or the room has a group of its own."""
        mapping = self.storage.directory.mapping(bridge.conversation_id)
        is_the_same = mapping and mapping.group_id == bridge.group_id and mapping.history_from <= bridge.linked_at
        return not is_the_same or bool(self.storage.directory.mapping(bridge.room_id))

    async def find_active(self, bridge: MatrixBridge) -> ActiveBridge | None:
        """Return the bridge with both its platforms, or None while one of them is out of reach."""
        near, far = (self._platforms.get(platform_of(each)) for each in (bridge.conversation_id, bridge.room_id))
        room = None if self.has_lapsed(bridge) else await self.rooms.find(bridge.conversation_id)
        return ActiveBridge(bridge, room, near, far) if room and near and isinstance(far, BridgeablePlatform) else None

    @property
    def _platforms(self) -> Mapping[str, Platform]:
        return self.message_sender.platforms

    async def _tell(self, conversation_id: str, text: str, bridge: MatrixBridge, occasion: str = "built") -> None:
        try:
            await self.message_sender.post(conversation_id, COPY_MARK + text, key=f"{occasion}-{bridge.linked_at}")
        except PlatformError as error:
            log.warning("bridge_notice_not_sent", conversation=conversation_id, cause=error)
            raise
