"""Defines what a bridge needs of the platform at its far end, and how the copies that it posts are recognised."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.core.messages import IncomingMessage
from bot.core.platform.protocol import TextCommandPlatform
from bot.core.uploads import Upload
from repositories.records import AuthorKind

BRIDGED_PLATFORM = "matrix"
COPY_MARK = "\u2063"  # invisible; it begins every copy that the bot's account posts for a bridge


def is_copy(message: IncomingMessage) -> bool:
    """Whether the bot posted this for a bridge, as a copy of somebody else's message."""
    return message.author.kind is AuthorKind.SELF and message.text.startswith(COPY_MARK)


@dataclass(frozen=True, slots=True)
class BridgedPost:
    """A new message at the far end of a bridge, with its file if it has one."""

    message: IncomingMessage
    file: Upload | None = None
    media_type: str = ""


@dataclass(frozen=True, slots=True)
class BridgedEdit:
    """A change to a message at the far end of a bridge."""

    message: IncomingMessage  # with the id of the original


@dataclass(frozen=True, slots=True)
class BridgedDeletion:
    """The deletion of a message at the far end of a bridge."""

    message_id: str


BridgeEvent = BridgedPost | BridgedEdit | BridgedDeletion


@runtime_checkable
class BridgeablePlatform(TextCommandPlatform, Protocol):
    """A platform that can be the far end of a bridge, because it can fetch any event again by its id."""

    async def look_up(self, conversation_id: str, event_id: str) -> BridgeEvent | None:
        """Fetch an event, so that a bridge need queue only ids. None if it has been deleted since."""
