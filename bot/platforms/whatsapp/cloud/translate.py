"""Converts the Cloud API's messages to `IncomingMessage`."""

import re
from collections.abc import Iterator

from bot.core.messages import BotAddressedBy, CommandCaller, IncomingMessage, MessageExtra, MessageExtraKind
from bot.platforms.whatsapp.cloud.payloads import WhatsAppContentPayload, WhatsAppReceivedMessage
from bot.platforms.whatsapp.identity import phone_number


def to_incoming(received: WhatsAppReceivedMessage, caller: CommandCaller, bot_name: str) -> IncomingMessage | None:
    """Convert a message. None for a reaction, an order, a system notice, or a type that Meta withholds."""
    edit, our_number = received.message.edit, phone_number(received.our_number)
    content = edit.message if edit else received.message
    written = content.text.body if content.text else content.file.caption if content.file else ""
    # The payload lists no mentions: one is our number in the text.
    text, mentions = re.subn(rf"@\+?{our_number}\b", lambda _: f"@{bot_name}", written) if our_number else (written, 0)
    context, extras = content.context, tuple(_extras(content))
    if text and (context.forwarded or context.frequently_forwarded):  # someone else's words, and so no command
        text, mentions, extras = "", 0, (MessageExtra(MessageExtraKind.FORWARD, text), *extras)
    if not text.strip() and not extras:
        return None
    is_reply_to_us = our_number and phone_number(context.author) == our_number
    return IncomingMessage(
        caller.channel,
        edit.original_message_id if edit else received.message.id,
        caller.member,
        text,
        caller.at,
        caller.role,
        BotAddressedBy.MENTION if mentions else BotAddressedBy.REPLY if is_reply_to_us else None,
        extras,
        reply_to=context.id,
        edited_at=caller.at if edit else 0,
        file_source=content.file.id if content.file else None,
    )


def _extras(content: WhatsAppContentPayload) -> Iterator[MessageExtra]:
    if file := content.file:
        yield MessageExtra(MessageExtraKind.ATTACHMENT, file.filename or ("voice" if file.voice else content.type))
    if content.type == "sticker":
        yield MessageExtra(MessageExtraKind.STICKER, "")
    if location := content.location:
        details = (location.name, location.address, f"{location.latitude} {location.longitude}")
        yield MessageExtra(MessageExtraKind.LOCATION, ", ".join(filter(None, details)))
    for card in content.contacts:  # without the numbers: these people are not in the chat to object
        yield MessageExtra(MessageExtraKind.CONTACT, card.name.formatted_name)
