"""Converts Telegram's messages to Kith's."""

import re
from dataclasses import dataclass, replace

from aiogram import types

from bot.platforms.telegram.chats import ChatDetails
from bot.platforms.telegram.files import TelegramFile
from bot.platforms.telegram.identity import ChatAddress, qualified
from bot.plugins import (
    AuthorKind,
    BotAddressedBy,
    ChannelInfo,
    ChatWorkspace,
    IncomingMessage,
    Member,
    MessageExtra,
    MessageExtraKind,
    Poll,
    Role,
    poll_extra,
)

START = re.compile(r"/start(?:\s+\S+)?")  # what a client sends when someone first opens the bot
REWRITTEN = ("mention", "text_mention", "text_link", "bot_command")  # kinds of entity that never overlap


@dataclass(frozen=True)
class TelegramTranslator:
    """Works out a message's author, role, text and extras, and whether it addresses the bot."""

    me: types.User
    bot_name: str

    def message(self, message: types.Message, details: ChatDetails) -> IncomingMessage | None:
        """None for what is no part of the conversation, such as a notice that someone has joined, or our own."""
        if not (author := _author(message)) or author.id == qualified(self.me.id):
            return None
        text, is_mentioned = self._text(message)
        extras = _extras(message)
        if message.forward_origin:  # someone else's words: never a command, or a call by name
            forward = MessageExtra(MessageExtraKind.FORWARD, f"{_origin_name(message.forward_origin)}: {text}")
            text, is_mentioned, extras = "", False, [forward, *extras] if text or extras else []
        if not (text or extras):
            return None
        address, file, sent_at = address_of(message), TelegramFile.of(message), int(message.date.timestamp()) * 1000
        incoming = IncomingMessage(
            channel_of(message),
            address.message_id(message.message_id),
            author,
            "/help" if START.fullmatch(text) else text,
            sent_at,
            role_of(author, message.chat, details),
            BotAddressedBy.MENTION if is_mentioned else None,
            tuple(extras),
            edited_at=(message.edit_date or 0) * 1000,
            file_source=file.source if file else None,
            expires_at=sent_at + details.auto_delete_seconds * 1000 if details.auto_delete_seconds else None,
            has_local_id=not address.is_supergroup,
            username=message.from_user.username if message.from_user and not message.sender_chat else None,
        )
        # Whatever is written in a topic counts as a reply to the notice that opened it.
        if not (parent := message.reply_to_message) or parent.forum_topic_created:
            return incoming
        is_to_the_bot = parent.from_user and parent.from_user.id == self.me.id
        quoted = self.message(parent, details)
        return replace(
            incoming,
            reply_to=address.message_id(parent.message_id),
            addressing=incoming.addressing or (BotAddressedBy.REPLY if is_to_the_bot else None),
            quoted=quoted if quoted and quoted.channel.id == incoming.channel.id else None,
        )

    def _text(self, message: types.Message) -> tuple[str, bool]:
        """Return the text, with hidden addresses shown and the bot under its name, and whether it is mentioned."""
        units, is_mentioned = (message.text or message.caption or "").encode("utf-16-le"), False
        handle = f"@{self.me.username}".lower()
        entities = [each for each in message.entities or message.caption_entities or () if each.type in REWRITTEN]
        for entity in sorted(entities, key=lambda each: each.offset, reverse=True):
            start, end = entity.offset * 2, (entity.offset + entity.length) * 2
            words = units[start:end].decode("utf-16-le")
            if entity.type == "text_link":
                words = words if words == entity.url else f"{words} ({entity.url})"
            elif words.lower() == handle or (entity.user and entity.user.id == self.me.id):
                words, is_mentioned = f"@{self.bot_name}", True
            elif entity.user:  # the words are what the sender's own contacts call that person
                words = f"@{entity.user.full_name}"
            elif entity.type == "bot_command" and words.lower().endswith(handle):
                words = words[: -len(handle)]
            units = units[:start] + words.encode("utf-16-le") + units[end:]
        return units.decode("utf-16-le"), is_mentioned


def address_of(message: types.Message) -> ChatAddress:
    """Without `is_topic_message`, a thread's id marks only a chain of replies."""
    is_in_topic = message.is_topic_message and message.chat.type == "supergroup"
    return ChatAddress(message.chat.id, message.message_thread_id if is_in_topic else None)


def chat_channel(chat: types.Chat) -> ChannelInfo:
    chat_id, name = qualified(chat.id), chat.full_name
    return ChannelInfo(chat_id, name, ChatWorkspace(chat_id, name), is_public=True, is_direct=chat.type == "private")


def channel_of(message: types.Message) -> ChannelInfo:
    """Describe a message's chat or topic. Only the notice that names a topic is sure to have its present name."""
    chat, address = chat_channel(message.chat), address_of(message)
    if not address.topic_id:
        return chat
    notice = message.forum_topic_created or message.forum_topic_edited
    named = notice or (message.reply_to_message and message.reply_to_message.forum_topic_created)
    name = named and named.name
    topic = replace(chat, id=address.conversation_id, name=name or address.conversation_id)
    return replace(topic, parent_id=chat.id, follows_id=chat.id, is_masked=not (notice and name))


def member_of(user: types.User) -> Member:
    return Member(qualified(user.id), user.full_name, AuthorKind.BOT if user.is_bot else AuthorKind.PERSON)


def role_of(member: Member, chat: types.Chat, details: ChatDetails) -> Role:
    """Only an admin can speak as the group itself."""
    return Role.ADMIN if member.id in map(qualified, (chat.id, *details.admin_ids)) else Role.MEMBER


def _author(message: types.Message) -> Member | None:
    if chat := message.sender_chat:  # then `from` is a placeholder that all such senders share
        kind = AuthorKind.BOT if message.is_automatic_forward else AuthorKind.PERSON
        return Member(qualified(chat.id), chat.full_name, kind)
    return member_of(message.from_user) if message.from_user else None


def _origin_name(origin: types.MessageOriginUnion) -> str:
    match origin:
        case types.MessageOriginUser():
            return origin.sender_user.full_name
        case types.MessageOriginChat():
            return origin.sender_chat.full_name
        case types.MessageOriginChannel():
            return origin.chat.full_name
    return origin.sender_user_name


def _extras(message: types.Message) -> list[MessageExtra]:
    found: list[tuple[MessageExtraKind, str]] = []
    source, quote = message.external_reply, message.quote
    if source and quote and (not source.chat or source.chat.id != message.chat.id):  # "Reply in Another Chat"
        found.append((MessageExtraKind.FORWARD, f"{_origin_name(source.origin)}: {quote.text}"))
    if sticker := message.sticker:
        found.append((MessageExtraKind.STICKER, sticker.emoji or ""))
    if dice := message.dice:
        found.append((MessageExtraKind.STICKER, f"{dice.emoji} {dice.value}"))
    if location := message.location:
        place = f"{message.venue.title}\n{message.venue.address}\n" if message.venue else ""
        found.append((MessageExtraKind.LOCATION, f"{place}geo:{location.latitude:.5f},{location.longitude:.5f}"))
    if contact := message.contact:
        found.append((MessageExtraKind.CONTACT, contact.full_name))
    if checklist := message.checklist:
        found.append((MessageExtraKind.EMBED, "\n".join([checklist.title, *(each.text for each in checklist.tasks)])))
    if file := TelegramFile.of(message):
        found.append((MessageExtraKind.ATTACHMENT, file.name))
    if poll := message.poll:  # a bot is told of no votes but those in its own polls, so this one is only text
        return [poll_extra(Poll(poll.question, {each.persistent_id: each.text for each in poll.options}))]
    return [MessageExtra(*each) for each in found]
