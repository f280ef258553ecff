"""Implements the `Platform` protocol on the Cloud API."""

from collections.abc import Awaitable, Callable, Sequence

from bot.core.clock import DAY, Clock
from bot.core.log import Log
from bot.core.platform.actions import PlatformActions
from bot.core.platform.errors import PlatformRefused, PlatformUnavailable
from bot.core.platform.protocol import Button, PlatformTraits
from bot.core.platform.topics import ConversationTopic
from bot.platforms.whatsapp.cloud.actions import WhatsAppCloudActions
from bot.platforms.whatsapp.cloud.graph import WhatsAppGraphClient, WhatsAppTokenRefused
from bot.platforms.whatsapp.formatting import to_whatsapp
from bot.platforms.whatsapp.identity import CLOUD, address, address_of, phone_number, qualified
from bot.platforms.whatsapp.limits import LARGEST_DOCUMENT
from locales import Texts
from repositories.groups.conversations import Conversation
from repositories.installation.reply_windows import InstallationReplyWindowRepository, ReplyWindow

log = Log(__name__)
WINDOW = DAY  # after it, Meta delivers only templates
TRAITS = PlatformTraits(message_length=4096, typing_interval=20, is_by_invitation=True, reply_window=WINDOW)


def group_conversation(group_id: str) -> str:
    """Return a group's conversation id. The group's id is opaque, even if it looks like a phone number."""
    return f"{CLOUD}:{group_id}"


class WhatsAppCloudPlatform:
    """Sends the bot's messages, within 24 hours of a chat's last one. It cannot edit or delete."""

    name = CLOUD
    traits = TRAITS
    largest_file = LARGEST_DOCUMENT

    def __init__(
        self,
        graph: WhatsAppGraphClient,
        windows: InstallationReplyWindowRepository,
        texts: Texts,
        clock: Clock,
        fetch_awaited: Callable[[], Awaitable[None]],
    ) -> None:
        self._graph, self._windows, self._texts, self._clock = graph, windows, texts, clock
        self.actions: PlatformActions = WhatsAppCloudActions(graph, self._address, fetch_awaited)
        self.group_descriptions: dict[str, str] = {}  # by conversation; they are looked up with the names

    def format(self, markdown: str) -> str:
        return to_whatsapp(markdown)

    def topic(self, conversation_id: str) -> ConversationTopic:
        return ConversationTopic(self.group_descriptions.get(conversation_id, ""))

    def direct_chat(self, member_id: str) -> str:
        return qualified(CLOUD, address_of(member_id))

    async def wait_to_send(self, conversation_id: str) -> None:
        """Return at once: this platform needs no pacing of ours."""

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        body = _recipient(await self._window(conversation_id)) | {"type": "text", "text": {"body": text}}
        try:
            sent = await self._graph.post_message(body | ({"context": {"message_id": reply_to}} if reply_to else {}))
        except WhatsAppTokenRefused as error:
            log.error("token_refused", advice=self._texts("cloud_api.operator.token", cause=error))
            raise
        match sent:
            case {"messages": [{"id": str(message_id)}, *_]}:
                return message_id
        raise PlatformUnavailable("the answer names no message")

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        raise PlatformRefused("the Cloud API cannot edit a message")

    async def delete(self, conversation_id: str, message_id: str) -> None:
        raise PlatformRefused("the Cloud API cannot delete a message")

    async def show_typing(self, conversation_id: str) -> None:
        """Show typing in a direct chat. The indicator comes with a read receipt, and groups have none."""
        if not (window := await self._window(conversation_id)).is_group:
            receipt = {"status": "read", "message_id": window.message_id}
            await self._graph.post_message(receipt | {"typing_indicator": {"type": "text"}})

    async def has_member(self, home_id: str, member_id: str) -> bool:
        group = await self._graph.get(home_id.partition(":")[2], "participants")
        known_as = (str(each) for participant in group.get("participants", ()) for each in participant.values())
        return address_of(member_id) in map(address, known_as)

    def link(self, conversation: Conversation, message_id: str) -> str | None:
        return None

    async def _address(self, conversation_id: str) -> dict[str, object]:
        return _recipient(await self._window(conversation_id))

    async def _window(self, conversation_id: str) -> ReplyWindow:
        """Return the chat's open reply window, or raise. Meta would accept a message outside it, and drop it later."""
        if window := await self._windows.get(conversation_id, opened_after=self._clock() - WINDOW):
            return window
        raise PlatformRefused("this chat has not written in the last 24 hours")


def _recipient(window: ReplyWindow) -> dict[str, object]:
    if window.is_group:
        return {"recipient_type": "group", "to": window.recipient}
    if number := phone_number(window.recipient):
        return {"recipient_type": "individual", "to": f"+{number}"}  # with no plus, Meta may add a country code
    return {"recipient_type": "individual", "recipient": window.recipient}
