"""Carries out the chat actions of tools on the Cloud API: files, reactions and pins."""

from collections.abc import Awaitable, Callable, Collection, Mapping

from bot.core.platform.actions import Capabilities
from bot.core.platform.errors import PlatformUnavailable
from bot.platforms.whatsapp.actions import WhatsAppActionsBase, is_voice_note, kind_of
from bot.platforms.whatsapp.cloud.graph import WhatsAppGraphClient
from bot.platforms.whatsapp.limits import LARGEST_DOCUMENT
from repositories.groups.conversations import Conversation
from repositories.records import Role
from tools import Ability, OutgoingFile

PIN_DAYS = 30  # the longest that there is
OFFICE = "application/vnd.openxmlformats-officedocument"
DOCUMENT_TYPES = ("application/pdf", "application/msword", "application/vnd.ms-", OFFICE)


class WhatsAppCloudActions(WhatsAppActionsBase):
    """Sends files, reactions and pins as Graph API messages."""

    def __init__(
        self,
        graph: WhatsAppGraphClient,
        recipient: Callable[[str], Awaitable[dict[str, object]]],
        fetch_awaited: Callable[[], Awaitable[None]],
    ) -> None:
        super().__init__(fetch_awaited)
        self._graph, self._recipient = graph, recipient

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        """Offer reactions only in direct chats, and pins only to admins in groups, as Meta does."""
        abilities = {Ability.FILE, Ability.VOICE}
        if conversation.is_direct:
            abilities.add(Ability.REACT)
        elif role >= Role.ADMIN:
            abilities.add(Ability.PIN)
        return Capabilities(frozenset(abilities), LARGEST_DOCUMENT)

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        kind, envelope = kind_of(file), await self._recipient(conversation_id)
        # Meta takes only the types on its list, and a phone goes by the file's name.
        is_listed = kind != "document" or file.media_type.startswith(DOCUMENT_TYPES)
        media_type = file.media_type.partition(";")[0] if is_listed else "text/plain"
        media: dict[str, object] = {"id": await self._graph.upload(file.name, media_type, file.data)}
        if kind == "audio":
            media["voice"] = is_voice_note(file)
        elif caption:
            media["caption"] = caption
        if kind == "document":
            media["filename"] = file.name
        if reply_to:
            envelope["context"] = {"message_id": reply_to}
        match await self._graph.post_message(envelope | {"type": kind, kind: media}):
            case {"messages": [{"id": str(message_id)}, *_]}:
                return message_id
        raise PlatformUnavailable("the answer names no message")

    async def react(self, conversation_id: str, message_id: str, author_id: str, emoji: str) -> None:
        await self._post(conversation_id, "reaction", {"message_id": message_id, "emoji": emoji})

    async def pin(self, conversation_id: str, message_id: str) -> None:
        await self._post(conversation_id, "pin", {"type": "pin", "message_id": message_id, "expiration_days": PIN_DAYS})

    async def _post(self, conversation_id: str, kind: str, content: Mapping[str, object]) -> None:
        await self._graph.post_message(await self._recipient(conversation_id) | {"type": kind, kind: content})
