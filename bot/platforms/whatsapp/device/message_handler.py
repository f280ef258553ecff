"""Converts WhatsApp's message events to messages, edits, deletions and reactions, and passes them to the text inbox."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from neonize.proto import Neonize_pb2 as wire
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, Message, ProtocolMessage, SecretEncryptedMessage

from bot.chat.rooms import RoomService
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.core.log import Log
from bot.core.messages import BotAddressedBy, ChannelInfo, IncomingMessage
from bot.core.platform.errors import PlatformError, PlatformRefused
from bot.core.tasks import BackgroundTasks
from bot.platforms.whatsapp.device.connection import WhatsAppDeviceConnection, addresses
from bot.platforms.whatsapp.device.content import WhatsAppMessageContent, content_of, is_secondary_media, unwrapped
from bot.platforms.whatsapp.device.downloads import WhatsAppDeviceDownloader, file_source
from bot.platforms.whatsapp.device.encrypted_edits import WhatsAppEditDecryptor, is_encrypted_edit
from bot.platforms.whatsapp.device.groups import WhatsAppGroupCache, WhatsAppGroupInfo, chat_channel
from bot.platforms.whatsapp.device.platform import WhatsAppDevicePlatform
from bot.platforms.whatsapp.device.users import WhatsAppUser, WhatsAppUserResolver
from bot.platforms.whatsapp.identity import DEVICE, LID_SERVER, PHONE_SERVER, address, is_among, is_group, qualified
from repositories.installation.directory import InstallationGroupDirectory
from repositories.messages.reactions import ReactionAction, ReactionChange
from repositories.records import SELF_ID, Member, ReactionKind, Role

log = Log(__name__)
MENTION = re.compile(r"@(\d+)")
MOST_MENTIONS = 50


@dataclass(frozen=True)
class WhatsAppLinkedAccount:
    """The phone number that the device is linked to, and which of its devices we are."""

    addresses: frozenset[str]
    device: int
    is_shared: bool  # it is an owner's own, so what is typed on the phone is a person's


@dataclass(frozen=True)
class WhatsAppMessageOrigin:
    """The chat that a message came from, its sender, and whether they are an admin there."""

    channel: ChannelInfo
    user: WhatsAppUser
    is_group_admin: bool = False


@dataclass(frozen=True)
class WhatsAppDeviceMessageHandler:
    """Identifies each message's sender and chat, and checks that an edit or a deletion is theirs to make."""

    account: WhatsAppLinkedAccount
    connection: WhatsAppDeviceConnection
    downloader: WhatsAppDeviceDownloader
    edit_decryptor: WhatsAppEditDecryptor
    platform: WhatsAppDevicePlatform
    users: WhatsAppUserResolver
    groups: WhatsAppGroupCache
    text_inbox: TextPlatformInbox
    rooms: RoomService
    tasks: BackgroundTasks
    directory: InstallationGroupDirectory
    bot_name: str
    owner_ids: Collection[str]

    async def receive(self, event: wire.Message) -> None:
        info, message = event.Info, unwrapped(event.Message)
        change = message.protocolMessage if message.protocolMessage.key.ID else None
        content = None if any(map(is_secondary_media, (event.Message, event.Raw))) else content_of(message)
        is_reaction = bool(message.reactionMessage.key.ID or message.pollUpdateMessage.pollCreationMessageKey.ID)
        if (
            event.IsViewOnce
            or not (change or content or is_reaction or is_encrypted_edit(message))
            or self._is_own(info)
        ):
            return
        if not (origin := await self._origin(info)):
            return
        if self.directory.was_ever_mapped(origin.channel.id) or await self.users.is_a_member_somewhere(origin.user):
            await self.users.remember(origin.user)
        if change and change.type == ProtocolMessage.REVOKE:
            await self._revoke(change, origin)
        elif change:
            await self._edit(change, info, origin)
        elif is_encrypted_edit(message):
            await self._edit_encrypted(message.secretEncryptedMessage, info, origin)
        elif is_reaction:
            await self._react(event, message, origin)
        elif content:
            incoming = await self._incoming(info, origin, content)
            self.platform.remember_quote(incoming, addresses(info.MessageSource.Sender)[0], content.context.expiration)
            await self._pass_to_inbox(incoming, message)

    async def _react(self, event: wire.Message, message: Message, origin: WhatsAppMessageOrigin) -> None:
        """Pass on a reaction or a vote. Each replaces the sender's last, and an empty one takes that back."""
        if not self.directory.mapping(origin.channel.id):
            return
        if message_id := message.reactionMessage.key.ID:
            kind, choices = ReactionKind.EMOJI, [message.reactionMessage.text]
        else:
            message_id = message.pollUpdateMessage.pollCreationMessageKey.ID
            vote = await self.connection.call(lambda client: client.decrypt_poll_vote(event))
            kind, choices = ReactionKind.VOTE, [each.hex() for each in vote.selectedOptions]
        change = ReactionChange(message_id, origin.user.id, kind, ReactionAction.REPLACE, choices, event.Info.Timestamp)
        await self.text_inbox.reacted(origin.channel.id, change)

    async def _pass_to_inbox(self, incoming: IncomingMessage, message: Message) -> None:
        source = file_source(message) if incoming.extras else None
        await self.text_inbox.message(
            self.platform, replace(incoming, file_source=source), self.downloader.upload(message)
        )
        if source:
            self.tasks.spawn(self.downloader.fetch_awaited())

    # Messages are encrypted end to end, so no server has checked whose message an edit or a revoke names.

    async def _edit(self, change: ProtocolMessage, info: wire.MessageInfo, origin: WhatsAppMessageOrigin) -> None:
        if change.type != ProtocolMessage.MESSAGE_EDIT or not await self._is_their_own(change, origin):
            return
        self.platform.forget_quote(origin.channel.id, change.key.ID)
        if content := content_of(unwrapped(change.editedMessage)):
            edited = await self._incoming(info, origin, content)
            await self.text_inbox.edited(
                replace(edited, id=change.key.ID, edited_at=change.timestampMS or edited.sent_at)
            )
        else:  # the edit may have been made to take the old text back
            log.warning("whatsapp_edit_not_read", conversation=origin.channel.id, message=change.key.ID)
            await self.text_inbox.deleted(origin.channel.id, [change.key.ID])

    async def _edit_encrypted(
        self, encrypted: SecretEncryptedMessage, info: wire.MessageInfo, origin: WhatsAppMessageOrigin
    ) -> None:
        if self.directory.was_ever_mapped(origin.channel.id):
            source, editor = info.MessageSource, origin.user.addresses
            chats = [*addresses(source.Chat, source.RecipientAlt), *editor]  # a direct chat goes by either address
            await self._edit(await self.edit_decryptor.decrypt(encrypted, chats, editor), info, origin)

    async def _revoke(self, change: ProtocolMessage, origin: WhatsAppMessageOrigin) -> None:
        if origin.is_group_admin or await self._is_their_own(change, origin):
            self.platform.forget_quote(origin.channel.id, change.key.ID)
            await self.text_inbox.deleted(origin.channel.id, [change.key.ID])

    async def _is_their_own(self, change: ProtocolMessage, origin: WhatsAppMessageOrigin) -> bool:
        author_id = await self._author_of(origin.channel, change.key.ID)
        return author_id in origin.user.ids if author_id else change.key.fromMe

    async def _author_of(self, channel: ChannelInfo, message_id: str) -> str | None:
        for store in await self.rooms.stores_with_messages(channel.id):
            if author_id := await store.identities.author_of(channel.id, message_id):
                return author_id
        return SELF_ID if self.platform.has_sent(message_id) else None

    def _is_own(self, info: wire.MessageInfo) -> bool:
        source, account = info.MessageSource, self.account
        if not source.IsFromMe and account.addresses.isdisjoint(addresses(source.Sender)):
            return False
        return not account.is_shared or source.Sender.Device == account.device or self.platform.has_sent(info.ID)

    async def _origin(self, info: wire.MessageInfo) -> WhatsAppMessageOrigin | None:
        """Find the sender and the chat. None for status updates, channels, and groups that the number has left."""
        source = info.MessageSource
        [chat], sender = addresses(source.Chat) or [""], addresses(source.Sender, source.SenderAlt)
        if is_group(chat) and (group_info := await self._group_info(chat)):
            user = await self.users.identify(*sender, *group_info.members.get(sender[0], ()))
            return WhatsAppMessageOrigin(group_info.channel, user, not group_info.admins.isdisjoint(user.addresses))
        if not chat.endswith((f"@{PHONE_SERVER}", f"@{LID_SERVER}")):
            return None
        user = await self.users.identify(*sender)
        if not source.IsFromMe:
            return WhatsAppMessageOrigin(
                chat_channel(self.users.direct_chat(user), _name(info, user), is_direct=True), user
            )
        other = await self.users.identify(*addresses(source.Chat, source.RecipientAlt))
        return WhatsAppMessageOrigin(await self._as_last_known(self.users.direct_chat(other), is_direct=True), user)

    async def _group_info(self, group: str) -> WhatsAppGroupInfo | None:
        try:
            return await self.groups.group_info(group)
        except PlatformRefused:
            return None
        except PlatformError as error:  # the message will not come again, so it goes in with nobody as an admin
            log.warning("whatsapp_group_not_read", group=group, cause=error)
            return WhatsAppGroupInfo(
                await self._as_last_known(qualified(DEVICE, group), is_direct=False), {}, frozenset()
            )

    async def _as_last_known(self, chat_id: str, is_direct: bool) -> ChannelInfo:
        known = [await store.conversations.get(chat_id) for store in await self.rooms.stores_with_messages(chat_id)]
        return chat_channel(chat_id, next((each.name for each in known if each), chat_id), is_direct=is_direct)

    async def _incoming(
        self, info: wire.MessageInfo, origin: WhatsAppMessageOrigin, content: WhatsAppMessageContent
    ) -> IncomingMessage:
        """Convert a message. Its copy of a quoted one is ignored: the sender could have forged text and author."""
        channel, context = origin.channel, content.context
        return IncomingMessage(
            channel,
            info.ID,
            Member(origin.user.id, _name(info, origin.user)),
            await self._readable(content, channel),
            info.Timestamp,
            self._role(origin),
            await self._addressing(context, channel),
            (content.extra,) if content.extra else (),
            reply_to=context.stanzaID or None,
            is_from_our_side=info.MessageSource.IsFromMe and channel.id not in origin.user.ids,
            expires_at=info.Timestamp + context.expiration * 1000 if context.expiration else None,
            poll=content.poll,
        )

    def _role(self, origin: WhatsAppMessageOrigin) -> Role:
        if is_among(origin.user.addresses, self.owner_ids):
            return Role.OWNER
        return Role.ADMIN if origin.is_group_admin or origin.channel.is_direct else Role.MEMBER

    async def _addressing(self, context: ContextInfo, channel: ChannelInfo) -> BotAddressedBy | None:
        if any(map(self._means_the_bot, context.mentionedJID)) and not context.isForwarded:
            return BotAddressedBy.MENTION
        if not context.stanzaID:
            return None
        if self._means_the_bot(context.participant) or await self._author_of(channel, context.stanzaID) == SELF_ID:
            return BotAddressedBy.REPLY
        return None

    def _means_the_bot(self, jid: str) -> bool:
        return not self.account.is_shared and address(jid) in self.account.addresses

    async def _readable(self, content: WhatsAppMessageContent, channel: ChannelInfo) -> str:
        """Replace the digits of each mention with the name by which this group knows the person."""
        if not (mentioned := content.context.mentionedJID[:MOST_MENTIONS]):
            return content.text
        room = await self.rooms.find(channel.id)
        known = {member.id: member.name for member in await room.store.members.consenting()} if room else {}
        names = {}
        for each in map(address, mentioned):
            ids = (await self.users.identify(each)).ids
            name = next(filter(None, map(known.get, ids)), "unknown")
            names[each.partition("@")[0]] = self.bot_name if self._means_the_bot(each) else name
        return MENTION.sub(lambda match: f"@{names.get(match[1], match[1])}", content.text)


def _name(info: wire.MessageInfo, user: WhatsAppUser) -> str:
    """Return the sender's own name, or their last four digits: names go to the model, and a whole number should not."""
    return info.Pushname.strip() or f"…{user.addresses[0].partition('@')[0][-4:]}"
