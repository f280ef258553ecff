"""Defines what a platform can do in a conversation besides posting text."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.core.platform.errors import PlatformRefused
from bot.core.uploads import Upload
from repositories.groups.conversations import Conversation
from repositories.messages.media import MediaRepository
from repositories.records import Poll, Role
from tools import Ability, OutgoingFile

LONGEST_CAPTION = 1000  # UTF-16 code units; within every platform's limit
LARGEST_PICTURE = 16 << 20  # of those that are fetched
MOST_PICTURES = 4


@dataclass(frozen=True, slots=True)
class Capabilities:
    """The actions that are allowed in one conversation, with its largest file and its stickers."""

    abilities: frozenset[Ability] = frozenset()
    largest_file: int = 0
    stickers: tuple[str, ...] = ()


class PlatformActions(ABC):
    """The base of a platform's actions: files, pictures, stickers, polls, reactions, pins and threads.

    A platform overrides those for which it ever grants the ability. All but `capabilities` raise `PlatformError`.
    """

    @abstractmethod
    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        """What the bot and all these members may do here. It is asked in every turn, so it answers from memory."""

    @abstractmethod
    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        """Post a file and return the message's id. `key` and `reply_to` are as in `Platform.send`."""

    async def files(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[Upload]:
        """The files that came with a message, in the order of its extras. By default, the stored one."""
        data = await media.read(conversation_id, message_id)
        return [Upload.from_bytes(data)] if data else []

    async def pictures(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[bytes]:
        """The pictures that came with a message."""
        return ()

    async def keep_picture(self, conversation_id: str, message_id: str, data: bytes, media: MediaRepository) -> None:
        """Store a picture that the bot has sent, on a platform that could not give it back later."""
        return

    async def keep_file(
        self, conversation_id: str, message_id: str, file: OutgoingFile, media: MediaRepository
    ) -> None:
        """Store a file that the bot has sent, if it will be needed. By default only a picture may be."""
        if file.is_picture:
            await self.keep_picture(conversation_id, message_id, file.data, media)

    async def send_sticker(self, conversation_id: str, name: str, *, key: str) -> str:
        raise PlatformRefused("this platform has no stickers")

    async def send_poll(self, conversation_id: str, poll: Poll, *, key: str) -> str:
        """Post a poll and return the message's id. Raises `PlatformRefused` for one beyond the platform's limits."""
        raise PlatformRefused("this platform has no polls")

    def option_key(self, number: int, label: str) -> str:
        """The key by which votes will name an option of a poll that the bot posts."""
        return str(number)

    async def react(self, conversation_id: str, message_id: str, author_id: str, emoji: str) -> None:
        raise PlatformRefused("this platform has no reactions")

    async def pin(self, conversation_id: str, message_id: str) -> None:
        raise PlatformRefused("this platform has no pins")

    async def create_thread(self, conversation_id: str, message_id: str, name: str) -> None:
        raise PlatformRefused("this platform has no threads")
