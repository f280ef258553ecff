"""Polls for Telegram's updates, and passes each to the inbox before confirming it."""

import contextlib
from asyncio import sleep
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from aiogram import methods, types
from pydantic import ValidationError

from bot.platforms.telegram.actions import TelegramActions
from bot.platforms.telegram.chats import FOR_CHATTER, FOR_COMMANDS, ChatCache
from bot.platforms.telegram.client import ChatMigrated, TelegramClient
from bot.platforms.telegram.files import TelegramFile
from bot.platforms.telegram.formatting import to_telegram
from bot.platforms.telegram.identity import ChatAddress, qualified
from bot.platforms.telegram.translate import (
    TelegramTranslator,
    address_of,
    channel_of,
    chat_channel,
    member_of,
    role_of,
)
from bot.plugins import (
    IncomingMessage,
    Log,
    PlatformContext,
    PlatformError,
    PlatformInbox,
    PlatformUnavailable,
    ReactionAction,
    ReactionChange,
    ReactionKind,
    Reply,
    StorageError,
    utf16_length,
)

log = Log(__name__)
UPDATE_KINDS = (
    "message",
    "edited_message",
    "callback_query",
    "message_reaction",
    "poll",
    "poll_answer",
    "my_chat_member",
    "chat_member",
)
POLL_SECONDS = 30
ALBUM_SECONDS = 1  # for the rest of an album to arrive
LONGEST_ALERT = 200
UnparsedUpdate = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class TelegramUpdateHandler:
    """Takes the updates one at a time, in their order."""

    client: TelegramClient
    chats: ChatCache
    actions: TelegramActions
    translator: TelegramTranslator
    inbox: PlatformInbox
    context: PlatformContext

    async def run(self) -> None:
        """Telegram keeps an update for a day, until a later offset is asked for. So Kith stores no offset."""
        await self._take_all(0)
        await self._follow_missed_migrations()  # only now, or what was said before one would have no chat to go to
        while True:
            await self._take_all(POLL_SECONDS)

    async def _take_all(self, wait_seconds: int) -> None:
        """Take updates until none comes in that time. Then the offset is dropped, as ids restart after a quiet week."""
        offset = None
        while updates := await self._next_updates(offset, wait_seconds):
            albums = list(map(_album_of, updates))
            for at, update in enumerate(updates):
                await self._take(update, albums[at + 1 :].count(albums[at]) if albums[at] else None)
            offset = updates[-1]["update_id"] + 1

    async def _next_updates(self, offset: int | None, wait_seconds: int) -> list[UnparsedUpdate]:
        """If they end in an album, ask again until that has stopped growing."""
        fetch = partial(self.client.updates, offset, kinds=list(UPDATE_KINDS))
        updates, seen = await fetch(wait_seconds), 0
        album_id = _album_of(updates[-1]) if updates else None
        while album_id and (count := sum(_album_of(each) == album_id for each in updates)) > seen:
            await sleep(ALBUM_SECONDS)
            updates, seen = await fetch(0), count
        return updates

    async def _follow_missed_migrations(self) -> None:
        """Find the groups that became supergroups while the bot was away for more than a day."""
        for address in map(ChatAddress.of, await self.inbox.enabled_chats()):
            if not address.is_supergroup:
                with contextlib.suppress(PlatformError):
                    try:
                        await self.client(methods.GetChatAdministrators(chat_id=address.chat_id))
                    except ChatMigrated as migration:
                        await self.inbox.moved(address.conversation_id, qualified(migration.chat_id))

    async def _take(self, unparsed: UnparsedUpdate, left_in_album: int | None) -> None:
        """Skip an update that can never be handled, or it would hold up all that follow."""
        try:
            await self._dispatch(types.Update.model_validate(unparsed), left_in_album)
        except (PlatformUnavailable, StorageError):
            raise
        except ValidationError as error:  # its words would quote the message
            log.warning("update_not_understood", update=unparsed["update_id"], cause=error.errors()[0]["loc"])
        except Exception:
            log.exception("update_crashed", update=unparsed["update_id"])

    async def _dispatch(self, update: types.Update, left_in_album: int | None) -> None:
        if message := update.message or update.edited_message:
            await self._message(message, is_edit=not update.message, left_in_album=left_in_album)
        elif update.callback_query:
            await self._press(update.callback_query)
        elif update.message_reaction:
            await self._reaction(update.message_reaction)
        elif update.poll_answer:
            await self._vote(update.poll_answer)
        elif update.poll and update.poll.is_closed and (found := await self.actions.find_poll(update.poll.id)):
            await self.inbox.poll_closed(*found)
        elif update.my_chat_member:
            await self._own_membership(update.my_chat_member)
        elif update.chat_member:
            self.chats.invalidate(update.chat_member.chat.id)

    async def _message(self, message: types.Message, is_edit: bool, left_in_album: int | None) -> None:
        if message.chat.is_direct_messages:  # a channel's inbox, in which each topic is a different person's secret
            return
        await self._notice(message)
        is_command = (message.text or message.caption or "").startswith(("/", "@"))
        details = await self.chats.get(message.chat.id, FOR_COMMANDS if is_command else FOR_CHATTER)
        if not (incoming := self.translator.message(message, details)):
            return
        if not is_edit:
            file = TelegramFile.of(message)
            incoming = replace(incoming, left_in_album=left_in_album)
            await self.inbox.message(incoming, file.upload(self.client) if file else None)
        elif not message.location:  # a live location is edited with every step
            await self.inbox.edited(incoming)

    async def _notice(self, message: types.Message) -> None:
        """Act on a service message. A migration has two, in either order."""
        chat_id = message.chat.id
        if message.migrate_to_chat_id or message.migrate_from_chat_id:
            earlier, later = message.migrate_from_chat_id or chat_id, message.migrate_to_chat_id or chat_id
            await self.inbox.moved(qualified(earlier), qualified(later))
        elif message.new_chat_title or message.forum_topic_created or message.forum_topic_edited:
            await self.inbox.seen(channel_of(message))
        elif message.message_auto_delete_timer_changed:
            self.chats.invalidate(chat_id)

    async def _press(self, query: types.CallbackQuery) -> None:
        acknowledge = partial(self._acknowledge, query.id)
        if not (isinstance(message := query.message, types.Message) and (query.data or "").startswith("/")):
            await acknowledge(None)
            return
        member, details = member_of(query.from_user), await self.chats.get(message.chat.id, FOR_COMMANDS)
        press = IncomingMessage(
            channel_of(message),
            f"press-{query.id}",
            member,
            query.data or "",
            self.context.clock(),
            role_of(member, message.chat, details),
            reply_to=address_of(message).message_id(message.message_id),
        )
        await self.inbox.pressed(press, acknowledge)

    async def _acknowledge(self, query_id: str, reply: Reply | None) -> bool:
        """Stop the button's spinner. Show a short private answer in an alert, and return whether that was done."""
        is_brief = reply and reply.is_private and not (reply.is_receipt or reply.file or reply.buttons)
        alert = to_telegram(reply.text).raw if reply and is_brief else ""
        alert = alert if utf16_length(alert) <= LONGEST_ALERT else ""
        try:
            await self.client(methods.AnswerCallbackQuery(callback_query_id=query_id, text=alert, show_alert=True))
        except PlatformError:  # it has come too late
            return False
        return bool(alert)

    async def _reaction(self, reaction: types.MessageReactionUpdated) -> None:
        if who := reaction.user or reaction.actor_chat:
            address, at = ChatAddress(reaction.chat.id), int(reaction.date.timestamp()) * 1000
            emoji = [each.emoji for each in reaction.new_reaction if isinstance(each, types.ReactionTypeEmoji)]
            message_id = address.message_id(reaction.message_id)
            change = ReactionChange(
                message_id, qualified(who.id), ReactionKind.EMOJI, ReactionAction.REPLACE, emoji, at
            )
            await self.inbox.reacted(address.conversation_id, change)

    async def _vote(self, answer: types.PollAnswer) -> None:
        if (who := answer.voter_chat or answer.user) and (found := await self.actions.find_poll(answer.poll_id)):
            (conversation_id, message_id), now = found, self.context.clock()
            keys = [str(index + 1) for index in answer.option_ids]
            change = ReactionChange(message_id, qualified(who.id), ReactionKind.VOTE, ReactionAction.REPLACE, keys, now)
            await self.inbox.reacted(conversation_id, change)

    async def _own_membership(self, change: types.ChatMemberUpdated) -> None:
        if change.chat.type not in ("group", "supergroup") or change.chat.is_direct_messages:
            return
        self.chats.invalidate(change.chat.id)
        if not is_present(change.new_chat_member):
            await self.inbox.left(qualified(change.chat.id))
            return
        await self.inbox.seen(chat_channel(change.chat))
        settings = self.context.settings
        if qualified(change.from_user.id) in settings.owner_ids and change.new_chat_member.status != "administrator":
            # In privacy mode not even the command that enables the chat would arrive, so only this can tell them.
            with contextlib.suppress(PlatformError):
                if not (await self.client(methods.GetMe())).can_read_all_group_messages:
                    notice = settings.texts("telegram.privacy_mode")
                    await self.client(methods.SendMessage(chat_id=change.chat.id, text=notice))


def _album_of(update: UnparsedUpdate) -> str | None:
    album_id: str | None = update.get("message", {}).get("media_group_id")
    return album_id


def is_present(member: types.ChatMemberUnion) -> bool:
    if isinstance(member, types.ChatMemberRestricted):
        return member.is_member
    return member.status not in ("left", "kicked")
