"""Implements the `Platform` protocol on a linked device."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from cachetools import FIFOCache
from neonize.client import NewClient
from neonize.proto import Neonize_pb2 as wire
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, ExtendedTextMessage, Message
from neonize.utils.enum import ChatPresence, ChatPresenceMedia

from bot.core.messages import IncomingMessage, platform_of
from bot.core.platform.actions import PlatformActions
from bot.core.platform.errors import MessageNotSent, PlatformRefused
from bot.core.platform.protocol import Button, PlatformTraits
from bot.core.platform.topics import ConversationTopic
from bot.platforms.whatsapp.device.actions import WhatsAppDeviceActions
from bot.platforms.whatsapp.device.connection import WhatsAppDeviceConnection, to_jid
from bot.platforms.whatsapp.device.downloads import WhatsAppDeviceDownloader
from bot.platforms.whatsapp.device.groups import WhatsAppGroupCache
from bot.platforms.whatsapp.device.users import WhatsAppUserResolver
from bot.platforms.whatsapp.formatting import to_whatsapp
from bot.platforms.whatsapp.identity import DEVICE, address_of, is_group, qualified
from bot.platforms.whatsapp.limits import LARGEST_DOCUMENT
from repositories.groups.conversations import Conversation

MESSAGE_LENGTH = 4096  # the Cloud API's limit; none is published for the app
SEND_INTERVAL = 1.5  # seconds between any two messages of the number, since bursts are what gets one banned
RECENT_MESSAGES = 500
QUOTE_LENGTH = 300


class WhatsAppDevicePlatform:
    """Sends, edits and deletes the bot's messages, spaced out so that the number is not banned."""

    name = DEVICE
    traits = PlatformTraits(MESSAGE_LENGTH, typing_interval=10, is_by_invitation=True)
    largest_file = LARGEST_DOCUMENT

    def __init__(
        self,
        connection: WhatsAppDeviceConnection,
        groups: WhatsAppGroupCache,
        users: WhatsAppUserResolver,
        downloader: WhatsAppDeviceDownloader,
        send_interval: float,
    ) -> None:
        self._connection, self._groups, self._users = connection, groups, users
        self._send_interval, self._next_send_at, self._sending = send_interval, 0.0, asyncio.Lock()
        self._have_waited: set[str] = set()
        self._quotes = FIFOCache[tuple[str, str], ContextInfo](RECENT_MESSAGES)
        self._sent_ids = deque[str](maxlen=RECENT_MESSAGES)
        self.actions: PlatformActions = WhatsAppDeviceActions(
            connection, self._send_paced, self._quotes, downloader.fetch_awaited
        )

    def remember_quote(self, message: IncomingMessage, sender: str, expiration: int) -> None:
        """Keep what it takes to quote a message. A reply carries its quote along, and should disappear with it."""
        quoted = Message(conversation=message.full_text[:QUOTE_LENGTH])
        context = ContextInfo(stanzaID=message.id, participant=sender, quotedMessage=quoted, expiration=expiration)
        self._quotes[message.channel.id, message.id] = context

    def forget_quote(self, conversation_id: str, message_id: str) -> None:
        self._quotes.pop((conversation_id, message_id), None)

    def has_sent(self, message_id: str) -> bool:
        return message_id in self._sent_ids

    def format(self, markdown: str) -> str:
        return to_whatsapp(markdown)

    def direct_chat(self, member_id: str) -> str:
        return qualified(DEVICE, address_of(member_id))

    async def wait_to_send(self, conversation_id: str) -> None:
        loop = asyncio.get_running_loop()
        async with self._sending:
            await asyncio.sleep(self._next_send_at - loop.time())
            self._next_send_at = loop.time() + self._send_interval
        self._have_waited.add(conversation_id)

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        return await self._send_text(conversation_id, text, self._quotes.get((conversation_id, reply_to or "")))

    async def ping(self, conversation_id: str, member_id: str, text: str, *, key: str) -> str:
        if not is_group(conversation_id):
            return await self.send(conversation_id, text, key=key)
        member = address_of(member_id)
        mentioning = f"@{member.partition('@')[0]} {text}"
        return await self._send_text(conversation_id, mentioning, ContextInfo(mentionedJID=[member]))

    async def _send_text(self, conversation_id: str, text: str, context: ContextInfo | None) -> str:
        # Never as a string, in which neonize would turn every @number into a mention.
        message = Message(extendedTextMessage=ExtendedTextMessage(text=text, contextInfo=context))
        return await self._send_paced(
            conversation_id, lambda client: client.send_message(_chat(conversation_id), message)
        )

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        await self._send_paced(
            conversation_id,
            lambda client: client.edit_message(_chat(conversation_id), message_id, Message(conversation=text)),
        )

    async def delete(self, conversation_id: str, message_id: str) -> None:
        await self._send_paced(
            conversation_id,
            lambda client: client.revoke_message(_chat(conversation_id), client.get_me().JID, message_id),
        )

    async def show_typing(self, conversation_id: str) -> None:
        state, media = ChatPresence.CHAT_PRESENCE_COMPOSING, ChatPresenceMedia.CHAT_PRESENCE_MEDIA_TEXT
        await self._connection.call(lambda client: client.send_chat_presence(_chat(conversation_id), state, media))

    async def has_member(self, home_id: str, member_id: str) -> bool:
        if platform_of(member_id) != DEVICE or not is_group(home_id):
            return False
        try:
            group_info = await self._groups.group_info(address_of(home_id))
        except PlatformRefused:
            return False
        return group_info.has((await self._users.identify(address_of(member_id))).addresses)

    async def is_admin(self, home_id: str, member_id: str) -> bool:
        if not await self.has_member(home_id, member_id):
            return False
        admins = (await self._groups.group_info(address_of(home_id))).admins
        return not admins.isdisjoint((await self._users.identify(address_of(member_id))).addresses)

    def admins_among(self, home_id: str, member_ids: Iterable[str]) -> set[str]:
        group_info = self._groups.known(address_of(home_id))
        return {qualified(DEVICE, each) for each in group_info.admins}.intersection(member_ids) if group_info else set()

    def topic(self, conversation_id: str) -> ConversationTopic:
        group_info = self._groups.known(address_of(conversation_id))
        return ConversationTopic(group_info.description if group_info else "")

    def link(self, conversation: Conversation, message_id: str) -> None:
        return None

    async def _send_paced(self, conversation_id: str, send: Callable[[NewClient], wire.SendResponse]) -> str:
        if conversation_id not in self._have_waited:
            await self.wait_to_send(conversation_id)
        self._have_waited.remove(conversation_id)
        if not self._connection.is_online:
            raise MessageNotSent("not connected")
        response = await self._connection.call(send)
        self._sent_ids.append(response.ID)
        return response.ID


def _chat(conversation_id: str) -> wire.JID:
    return to_jid(address_of(conversation_id))
