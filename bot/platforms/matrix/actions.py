"""Carries out the chat actions of tools on Matrix: files, polls and reactions."""

from collections.abc import Collection, Sequence

from bot.core.platform.actions import LARGEST_PICTURE, Capabilities, PlatformActions
from bot.core.uploads import Upload
from bot.platforms.matrix.content import file_content, in_reply
from bot.platforms.matrix.event_sender import MatrixEventSender
from bot.platforms.matrix.events import MatrixEvent
from bot.platforms.matrix.files import media_type, to_upload
from bot.platforms.matrix.polls import POLL_START, REACTION, poll_content
from repositories.groups.conversations import Conversation
from repositories.messages.media import MediaRepository
from repositories.records import Poll, Role
from tools import Ability, OutgoingFile

ABILITIES = frozenset({Ability.FILE, Ability.VOICE, Ability.REACT, Ability.POLL})
USUAL_UPLOAD_LIMIT = 10 << 20


class MatrixActions(PlatformActions):
    """Sends files, polls and reactions to Matrix rooms, and fetches the files of earlier messages."""

    def __init__(self, event_sender: MatrixEventSender) -> None:
        self._event_sender, self._homeserver = event_sender, event_sender.homeserver
        self.largest_file = USUAL_UPLOAD_LIMIT

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        return Capabilities(ABILITIES, self.largest_file)

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        address = await self._homeserver.upload(file.name, file.media_type, file.data)
        return await self._event_sender.post(
            conversation_id, in_reply(file_content(file, address, caption), reply_to), key
        )

    async def send_poll(self, conversation_id: str, poll: Poll, *, key: str) -> str:
        return await self._event_sender.post(conversation_id, poll_content(poll), key, POLL_START)

    async def files(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[Upload]:
        """Offer the event's file from the homeserver, which keeps it as long as the message. Kith stores no copy."""
        upload = to_upload(await self._event(conversation_id, message_id), self._homeserver)
        return [upload] if upload else []

    async def pictures(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[bytes]:
        content = (await self._event(conversation_id, message_id)).content
        if not media_type(content).startswith("image/") or content["info"].number("size") > LARGEST_PICTURE:
            return ()
        return [await self._homeserver.download(content.text("url"), LARGEST_PICTURE)]

    async def react(self, conversation_id: str, message_id: str, author_id: str, emoji: str) -> None:
        relation = {"rel_type": "m.annotation", "event_id": message_id, "key": emoji}
        await self._event_sender.post(conversation_id, {"m.relates_to": relation}, f"{message_id} {emoji}", REACTION)

    async def _event(self, conversation_id: str, message_id: str) -> MatrixEvent:
        return await self._homeserver.event((await self._event_sender.rooms.of(conversation_id)).id, message_id)
