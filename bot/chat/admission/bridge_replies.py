"""The bot's account posts the copies, but a reply to one is a reply to whoever wrote the original."""

from dataclasses import replace

from bot.chat.rooms import Room
from bot.core.messages import BotAddressedBy, IncomingMessage
from bot.core.platform.bridge import is_copy
from repositories.records import AuthorKind


async def resolve_bridged_reply(message: IncomingMessage, room: Room) -> IncomingMessage:
    if not message.reply_to:
        return message
    reply_to, is_to_a_copy = message.reply_to, bool(message.quoted and is_copy(message.quoted))
    if bridge := await room.store.bridges.of(room.id):
        reply_to = await room.store.bridged_messages(bridge).id_in_timeline(reply_to) or reply_to
        parent = await room.store.timeline.find(room.id, reply_to, even_hidden=True)
        is_to_a_copy |= bool(parent and parent.author.kind is not AuthorKind.SELF)
    if not is_to_a_copy:
        return message
    addressing = None if message.addressing is BotAddressedBy.REPLY else message.addressing
    return replace(message, reply_to=reply_to, quoted=None, addressing=addressing)
