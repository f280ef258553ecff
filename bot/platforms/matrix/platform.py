"""Implements the `Platform` protocol on Matrix."""

import secrets
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from bot.core.formatting.tables import flatten_tables
from bot.core.platform.actions import PlatformActions
from bot.core.platform.bridge import BridgeEvent
from bot.core.platform.errors import MessageGone, PlatformRefused
from bot.core.platform.protocol import Button, PlatformTraits
from bot.core.platform.topics import ConversationTopic
from bot.platforms.matrix.actions import MatrixActions
from bot.platforms.matrix.content import edit_content, in_reply, text_content
from bot.platforms.matrix.event_sender import MatrixEventSender
from bot.platforms.matrix.files import LARGEST_FILE
from bot.platforms.matrix.identity import NAME, is_user, matrix_id_of
from bot.platforms.matrix.translate import MatrixEventTranslator
from repositories.groups.conversations import Conversation

MESSAGE_LENGTH = 4096  # so that an edit, which holds the text three times, fits in an event


class MatrixPlatform:
    """Sends, edits and deletes the bot's messages on Matrix, and answers who is in a room or moderates it."""

    name = NAME
    # A reply is sent whole, since each edit is one more event that every server in the room keeps.
    traits = PlatformTraits(
        MESSAGE_LENGTH, typing_interval=10, sends_once_per_key=True, is_by_invitation=True, command_prefix="!"
    )

    def __init__(self, event_sender: MatrixEventSender, translator: MatrixEventTranslator) -> None:
        self._event_sender, self._rooms, self._homeserver = event_sender, event_sender.rooms, event_sender.homeserver
        self._translator, self._actions = translator, MatrixActions(event_sender)
        self.actions: PlatformActions = self._actions
        self.largest_file = self._actions.largest_file

    async def sign_in(self) -> None:
        if limit := await self._homeserver.largest_upload():
            self.largest_file = self._actions.largest_file = min(limit, LARGEST_FILE)
        await self._rooms.sign_in()

    def format(self, markdown: str) -> str:
        return flatten_tables(markdown)

    def direct_chat(self, member_id: str) -> str:
        return member_id

    async def wait_to_send(self, conversation_id: str) -> None:
        """Return at once: this platform needs no pacing of ours."""

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        return await self._event_sender.post(conversation_id, in_reply(text_content(text), reply_to), key)

    async def ping(self, conversation_id: str, member_id: str, text: str, *, key: str) -> str:
        only_them = {"m.mentions": {"user_ids": [matrix_id_of(member_id)]}}
        return await self._event_sender.post(conversation_id, text_content(text) | only_them, key)

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        """Edit a message unless it was redacted. The homeserver would accept that edit, and some clients show it."""
        room = await self._rooms.of(conversation_id)
        if not (await self._homeserver.event(room.id, message_id)).content:
            raise MessageGone("it has been redacted")
        await self._event_sender.post(conversation_id, edit_content(message_id, text), secrets.token_hex(8))

    async def delete(self, conversation_id: str, message_id: str) -> None:
        await self._event_sender.redact(conversation_id, message_id)

    async def show_typing(self, conversation_id: str) -> None:
        await self._event_sender.show_typing(conversation_id)

    async def has_member(self, home_id: str, member_id: str) -> bool:
        if is_user(room_id := matrix_id_of(home_id)):
            return False
        try:
            return (await self._rooms.get(room_id)).has(matrix_id_of(member_id), "join")
        except PlatformRefused:
            return False

    async def is_admin(self, home_id: str, member_id: str) -> bool:
        if not await self.has_member(home_id, member_id):
            return False
        return (await self._rooms.get(matrix_id_of(home_id))).is_moderator(matrix_id_of(member_id))

    def admins_among(self, home_id: str, member_ids: Iterable[str]) -> set[str]:
        room = self._rooms.known(matrix_id_of(home_id))
        return {each for each in member_ids if room and room.is_moderator(matrix_id_of(each))}

    def topic(self, conversation_id: str) -> ConversationTopic:
        room = self._rooms.known(matrix_id_of(conversation_id))
        return ConversationTopic(room.topic if room else "")

    def link(self, conversation: Conversation, message_id: str) -> str | None:
        target = matrix_id_of(conversation.id)
        room_id = self._rooms.only_direct_room(target) if is_user(target) else target
        if not room_id or not message_id.startswith("$"):  # the sigil of an event
            return None
        return f"https://matrix.to/#/{quote(room_id, '!:')}/{quote(message_id, '$')}"

    async def look_up(self, conversation_id: str, event_id: str) -> BridgeEvent | None:
        room = await self._rooms.of(conversation_id)
        try:
            return await self._translator.translate(room, await self._homeserver.event(room.id, event_id))
        except MessageGone:
            return None
