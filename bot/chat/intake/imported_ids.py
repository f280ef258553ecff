"""Recognises a live message that an import has stored first, in a chat whose exports number messages otherwise."""

from dataclasses import replace

from bot.chat.rooms import Room
from bot.core.clock import SECOND
from bot.core.messages import BY_TIME, IncomingMessage, id_by_time


async def under_imported_id(message: IncomingMessage, room: Room | None, *, is_past: bool = False) -> IncomingMessage:
    """Give a message the id that it has from an import, so that it is not stored twice and an edit reaches it.

    One from before the chat was enabled can only come by import, and gets the id that it will most likely have then.
    So does one that `is_past`, and not about to be stored, if the bot has missed it.
    """
    if not room or not message.has_local_id:
        return message
    traces = await room.store.imports.traces_between(room.id, message.sent_at, message.sent_at)
    if any(each.id == message.id for each in traces):
        return message
    if twins := [each for each in traces if each.author_id == message.author.id and each.id.startswith(BY_TIME)]:
        return replace(message, id=next((each for each in twins if each.text == message.full_text), twins[0]).id)
    first = id_by_time(message.sent_at, message.author.id, 1)
    is_from_before = message.sent_at + SECOND <= room.mapping.history_from
    was_forgotten = not await room.store.timeline.unknown(room.id, [first])
    was_missed = is_past and await room.store.timeline.unknown(room.id, [message.id])
    return replace(message, id=first) if is_from_before or was_forgotten or was_missed else message


async def with_imported_quote(message: IncomingMessage, room: Room | None, *, is_command: bool) -> IncomingMessage:
    """Do the same for the message that this one replies to, which a command such as `/forget` may point at."""
    if not message.quoted:
        return message
    quoted = await under_imported_id(message.quoted, room, is_past=is_command)
    return message if quoted is message.quoted else replace(message, quoted=quoted, reply_to=quoted.id)
