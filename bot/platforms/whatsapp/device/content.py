"""Extracts the text and extras from the many kinds of WhatsApp message."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, FutureProofMessage, Message, MessageAssociation

from bot.core.messages import MessageExtra, MessageExtraKind, poll_extra
from repositories.records import Poll

VIEW_ONCE = ("viewOnceMessage", "viewOnceMessageV2", "viewOnceMessageV2Extension")
SECONDARY_MEDIA = (
    MessageAssociation.HD_IMAGE_DUAL_UPLOAD,
    MessageAssociation.HD_VIDEO_DUAL_UPLOAD,
    MessageAssociation.HEVC_VIDEO_DUAL_UPLOAD,
    MessageAssociation.MOTION_PHOTO,
    MessageAssociation.EVENT_COVER_IMAGE,
    MessageAssociation.MEDIA_POLL,
)


@dataclass(frozen=True)
class WhatsAppMessageContent:
    """What one message says: its text, at most one extra such as a file or a poll, and its context."""

    text: str = ""
    extra: MessageExtra | None = None
    context: ContextInfo = field(default_factory=ContextInfo)  # its mentions, and what it replies to
    poll: Poll | None = None


def unwrapped(message: Message) -> Message:
    """Strip a message's envelopes, such as a disappearing message's. A view-once envelope is never opened."""
    for descriptor, part in message.ListFields():
        if isinstance(part, FutureProofMessage) and descriptor.name not in VIEW_ONCE:
            return unwrapped(part.message)
    return message


def is_secondary_media(message: Message) -> bool:
    """Whether it is a file that WhatsApp shows as a part of another message, such as the HD copy of a photo.

    That other message has the caption, the mentions and the quote. Any of the envelopes may carry the mark.
    """
    association = message.messageContextInfo.messageAssociation
    if association.associationType in SECONDARY_MEDIA and association.parentMessageKey.ID:
        return True
    envelopes = (part for _, part in message.ListFields() if isinstance(part, FutureProofMessage))
    return any(is_secondary_media(each.message) for each in envelopes)


def content_of(message: Message) -> WhatsAppMessageContent | None:
    """Read a message. None for what is no part of the conversation: reactions, votes, keys and the like."""
    if message.conversation:
        return WhatsAppMessageContent(message.conversation)
    for descriptor, part in message.ListFields():
        if descriptor.name.startswith("pollCreationMessage") and not isinstance(part, FutureProofMessage):
            options = {option_key(each.optionName): each.optionName for each in part.options}
            poll = Poll(part.name, options, part.selectableOptionsCount or len(options))
            return WhatsAppMessageContent("", poll_extra(poll), part.contextInfo, poll)
        if (said := _read(descriptor.name, part)) and not getattr(part, "viewOnce", False):
            text, extra = said
            if part.contextInfo.isForwarded and text:  # someone else's words: never a command, or a call by name
                text, extra = "", MessageExtra(MessageExtraKind.FORWARD, _joined(extra.text if extra else "", text))
            return WhatsAppMessageContent(text, extra, part.contextInfo)
    return None


def option_key(label: str) -> str:
    """The hash by which a vote names a poll's option."""
    return hashlib.sha256(label.encode()).hexdigest()


def _read(kind: str, part: Any) -> tuple[str, MessageExtra | None] | None:
    match kind:
        case "extendedTextMessage":
            preview = _joined(part.title, part.description)
            return part.text, MessageExtra(MessageExtraKind.EMBED, preview) if preview else None
        case "imageMessage" | "videoMessage" | "ptvMessage" | "documentMessage" | "audioMessage":
            name = getattr(part, "fileName", "") or part.mimetype.partition(";")[0]
            return getattr(part, "caption", ""), MessageExtra(MessageExtraKind.ATTACHMENT, name)
        case "stickerMessage":
            return "", MessageExtra(MessageExtraKind.STICKER, part.accessibilityLabel or part.emojis)
        case "locationMessage":
            point = f"geo:{part.degreesLatitude:.5f},{part.degreesLongitude:.5f}"
            return part.comment, MessageExtra(MessageExtraKind.LOCATION, _joined(part.name, part.address, point))
        case "contactMessage" | "contactsArrayMessage":
            return "", MessageExtra(MessageExtraKind.CONTACT, part.displayName)
        case "eventMessage":
            return "", MessageExtra(MessageExtraKind.EMBED, _joined(part.name, part.description, part.location.name))
    return None


def _joined(*lines: str) -> str:
    return "\n".join(filter(None, lines))
