"""What a bridge asks of the platform at its far end, and how the copies that it posts are known."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.core.messages import IncomingMessage
from bot.core.platform.protocol import TextPlatform
from bot.core.uploads import Upload
from repositories.records import AuthorKind

FAR_PLATFORM = "matrix"
COPY_MARK = "\u2063"  # invisible; it begins all that the bot's account posts for a bridge and not in its own voice


def is_copy(message: IncomingMessage) -> bool:
    return message.author.kind is AuthorKind.SELF and message.text.startswith(COPY_MARK)


@dataclass(frozen=True, slots=True)
class Said:
    message: IncomingMessage
    file: Upload | None = None
    media_type: str = ""


@dataclass(frozen=True, slots=True)
class Edited:
    message: IncomingMessage  # with the id of the original


@dataclass(frozen=True, slots=True)
class Removed:
    message_id: str


Happening = Said | Edited | Removed


@runtime_checkable
class FarEnd(TextPlatform, Protocol):
    async def look_up(self, conversation_id: str, event_id: str) -> Happening | None:
        """None if it has been deleted since. So a bridge queues only ids, and nobody's words."""
