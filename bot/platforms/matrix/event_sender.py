"""Sends the bot's events to Matrix rooms, each only once however often it is tried."""

import contextlib
import hashlib
from dataclasses import dataclass, field

from bot.core.platform.errors import PlatformError
from bot.platforms.matrix.content import EventContent
from bot.platforms.matrix.events import MESSAGE
from bot.platforms.matrix.homeserver import MatrixHomeserverClient
from bot.platforms.matrix.rooms import MatrixRoomCache

TYPING_MILLISECONDS = 12_000


@dataclass(frozen=True)
class MatrixEventSender:
    """Posts and redacts events in a conversation's room, and manages the typing indicator."""

    homeserver: MatrixHomeserverClient
    rooms: MatrixRoomCache
    _typing_in: set[str] = field(default_factory=set)

    async def post(self, conversation_id: str, content: EventContent, key: str, kind: str = MESSAGE) -> str:
        room = await self.rooms.of(conversation_id)
        if room.id in self._typing_in:  # a message does not end the indicator
            self._typing_in.remove(room.id)
            with contextlib.suppress(PlatformError):
                await self.homeserver.set_typing(room.id, room.own_id, 0)
        return await self.homeserver.send(room.id, kind, content, transaction_id(room.id, key))

    async def redact(self, conversation_id: str, event_id: str) -> None:
        """Redact an event and our edits of it. Each edit is an event of its own, which would keep the words."""
        room = await self.rooms.of(conversation_id)
        edits = [each.id for each in await self.homeserver.edits_of(room.id, event_id) if each.sender == room.own_id]
        for each in (*edits, event_id):
            await self.homeserver.redact(room.id, each, transaction_id(room.id, f"redact {each}"))

    async def show_typing(self, conversation_id: str) -> None:
        room = await self.rooms.of(conversation_id)
        self._typing_in.add(room.id)
        await self.homeserver.set_typing(room.id, room.own_id, TYPING_MILLISECONDS)


def transaction_id(room_id: str, key: str) -> str:
    return hashlib.sha256(f"{room_id} {key}".encode()).hexdigest()[:32]
