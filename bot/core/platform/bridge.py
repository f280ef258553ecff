"""What a bridge asks of the platform at its far end, and how the copies that it posts are known."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.core.messages import IncomingMessage
from bot.core.platform.protocol import TextCommandPlatform
from bot.core.uploads import Upload
from repositories.records import AuthorKind

BRIDGED_PLATFORM = "matrix"
COPY_MARK = "\u2063"  # invisible; it begins all that the bot's account posts for a bridge and not in its own voice


def is_copy(message: IncomingMessage) -> bool:
    return message.author.kind is AuthorKind.SELF and message.text.startswith(COPY_MARK)


@dataclass(frozen=True, slots=True)
class BridgedPost:
    message: IncomingMessage
    file: Upload | None = None
    media_type: str = ""


@dataclass(frozen=True, slots=True)
class BridgedEdit:
    message: IncomingMessage  # with the id of the original


@dataclass(frozen=True, slots=True)
class BridgedDeletion:
    message_id: str


BridgeEvent = BridgedPost | BridgedEdit | BridgedDeletion


@runtime_checkable
class BridgeablePlatform(TextCommandPlatform, Protocol):
    async def look_up(self, conversation_id: str, event_id: str) -> BridgeEvent | None:
        """None if it has been deleted since. So a bridge queues only ids, and nobody's words."""
