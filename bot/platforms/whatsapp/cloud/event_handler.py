"""Stores everything that a webhook's payload brings."""

from collections.abc import Collection
from dataclasses import dataclass, field

from bot.chat.intake.intake import Intake
from bot.commands.framework.text_inbox import TextPlatformInbox
from bot.core.clock import SECOND
from bot.core.locks import KeyedLocks
from bot.core.log import Log
from bot.core.messages import ChannelInfo, ChatWorkspace, CommandCaller
from bot.memory.member_merging import merge_members
from bot.platforms.whatsapp.cloud.downloads import WhatsAppCloudDownloader
from bot.platforms.whatsapp.cloud.group_names import WhatsAppGroupNameCache
from bot.platforms.whatsapp.cloud.payloads import (
    WhatsAppDeliveryStatusPayload,
    WhatsAppGroupEventPayload,
    WhatsAppReceivedMessage,
    read_batch,
)
from bot.platforms.whatsapp.cloud.platform import WhatsAppCloudPlatform, group_conversation
from bot.platforms.whatsapp.cloud.translate import to_incoming
from bot.platforms.whatsapp.identity import DEVICE, address_of, is_among, qualified
from locales import Texts
from repositories.installation.reply_windows import ReplyWindow
from repositories.messages.reactions import ReactionAction, ReactionChange
from repositories.records import Member, ReactionKind, Role
from repositories.storage import Storage

log = Log(__name__)
OUTSIDE_THE_WINDOW = 131047


@dataclass(frozen=True)
class WhatsAppCloudEventHandler:
    """Passes on a payload's messages, edits and deletions, and records group changes and failed deliveries."""

    phone_id: str
    bot_name: str
    owner_ids: Collection[str]
    platform: WhatsAppCloudPlatform
    text_inbox: TextPlatformInbox
    intake: Intake
    storage: Storage
    group_names: WhatsAppGroupNameCache
    downloader: WhatsAppCloudDownloader
    texts: Texts
    _order: KeyedLocks = field(default_factory=KeyedLocks)

    async def store(self, payload: object) -> None:
        """Handle a payload, any part of which may have been stored before. Raises `StorageError`."""
        batch = read_batch(payload, self.phone_id)
        for event in batch.group_events:
            await self._group_changed(event)
        for received in batch.messages:
            async with self._order.hold(received.message.group_id or received.sender.user_id or ""):
                await self._handle_message(received)
        for status in batch.statuses:
            if status.status == "failed":
                await self._not_delivered(status)

    async def _handle_message(self, received: WhatsAppReceivedMessage) -> None:
        message = received.message
        addresses = [each for each in (received.sender.wa_id, received.sender.user_id) if each]
        if not addresses or message.type == "system":  # nobody wrote it
            return
        caller = await self._caller(received, addresses)
        await self._pair(caller, addresses)
        if message.revoke:
            await self.text_inbox.deleted(caller.channel.id, [message.revoke.original_message_id])
            return
        recipient, is_group = message.group_id or addresses[0], not caller.channel.is_direct
        await self.storage.reply_windows.open(
            ReplyWindow(caller.channel.id, recipient, is_group, message.id, caller.at)
        )
        if reaction := message.reaction:
            change = ReactionChange(
                reaction.message_id,
                caller.member.id,
                ReactionKind.EMOJI,
                ReactionAction.REPLACE,
                [reaction.emoji],
                caller.at,
            )
            await self.text_inbox.reacted(caller.channel.id, change)
            return
        if not (incoming := to_incoming(received, caller, self.bot_name)):
            log.debug("message_ignored", conversation=caller.channel.id, type=message.type)
        elif message.edit:
            await self.text_inbox.edited(incoming)
        else:
            upload = self.downloader.upload(message.file) if message.file else None
            await self.text_inbox.message(self.platform, incoming, upload)
            await self._pair(caller, addresses)  # it may have been the command that enables the chat
        if incoming and incoming.file_source:
            self.intake.tasks.spawn(self.downloader.fetch_awaited())

    async def _caller(self, received: WhatsAppReceivedMessage, addresses: list[str]) -> CommandCaller:
        message, profile = received.message, received.sender.profile
        name = profile.name or profile.username.removeprefix("@") or self.texts("cloud_api.unnamed")
        member = Member((await self._member_ids(addresses))[0], name)
        if message.group_id:  # its only admin is the business, which is to say the owner
            channel, role = await self.group_names.channel(message.group_id), Role.MEMBER
        else:
            chat_id = self.platform.direct_chat(member.id)
            channel, role = (
                ChannelInfo(chat_id, name, ChatWorkspace(chat_id, name), is_public=False, is_direct=True),
                Role.ADMIN,
            )
        if is_among([*addresses, address_of(member.id)], self.owner_ids):
            role = Role.OWNER
        return CommandCaller(channel, member, role, min(message.timestamp * SECOND, self.intake.clock()))

    async def _member_ids(self, addresses: list[str]) -> list[str]:
        """Return a sender's member ids, the one to use first.

        Their phone number comes and goes, as they take a username or write again.
        """
        ids = await self.storage.person_aliases.people([qualified(DEVICE, each) for each in addresses])
        if len(distinct := list(dict.fromkeys(ids))) == 1:
            return distinct
        directory = self.storage.directory
        rank = {
            each: (bool(directory.mapping(self.platform.direct_chat(each))), bool(await directory.groups_of(each)))
            for each in distinct
        }
        return sorted(distinct, key=rank.__getitem__, reverse=True)

    async def _pair(self, caller: CommandCaller, addresses: list[str]) -> None:
        """Merge a sender's ids into one member, but only in a mapped chat: a stranger's number is not kept."""
        if self.storage.directory.mapping(caller.channel.id) and len(ids := await self._member_ids(addresses)) > 1:
            for other in set(ids) - {caller.member.id}:
                await merge_members(self.storage, other, caller.member.id)
            await self.storage.person_aliases.pair(ids, caller.member.id)

    async def _not_delivered(self, status: WhatsAppDeliveryStatusPayload) -> None:
        addresses = [each for each in (status.recipient_id, status.recipient_user_id) if each]
        if not addresses:
            return
        if status.recipient_type == "group":
            conversation_id = group_conversation(addresses[0])
        else:
            conversation_id = self.platform.direct_chat((await self._member_ids(addresses))[0])
        causes = {problem.code: problem.title for problem in status.errors}
        log.warning("message_not_delivered", conversation=conversation_id, message=status.id, cause=causes)
        if room := await self.intake.rooms.find(conversation_id):
            failure = "window_closed" if OUTSIDE_THE_WINDOW in causes else "not_delivered"
            await room.store.turns.note_failed_send(status.id, failure)

    async def _group_changed(self, event: WhatsAppGroupEventPayload) -> None:
        """Follow a group's creation, renaming or deletion. Joins and leaves are ignored: the bot keeps no roster."""
        if event.errors:
            return
        if event.type == "group_delete":
            await self.intake.rooms.leave_homes(lambda home_id: home_id == group_conversation(event.group_id))
        elif event.type in ("group_create", "group_settings_update"):
            self.group_names.forget(event.group_id)
            await self.text_inbox.seen(await self.group_names.channel(event.group_id))
