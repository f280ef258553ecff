"""Declares what a tool may do in the conversation, other than answer in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from locales import Refusal

DIE = "🎲"  # begins the message of a real roll, and is taken out of all that the model writes


class Ability(StrEnum):
    """A chat action that a platform may or may not allow, such as sending a file or pinning a message."""

    FILE = "file"
    VOICE = "voice"
    REACT = "react"
    STICKER = "sticker"
    THREAD = "thread"
    PIN = "pin"
    POLL = "poll"  # of the platform's own kind


class ChatActionTarget(StrEnum):
    """Names the message that a chat action is for.

    No id is taken from the model, so none can lead to another conversation.
    """

    LATEST = "latest"  # the turn's last question
    REPLIED_TO = "replied_to"  # what that replies to


@dataclass(frozen=True, slots=True)
class OutgoingFile:
    """A file for the bot to post, such as a picture, a voice message or an export."""

    name: str
    media_type: str
    data: bytes = field(repr=False)
    is_voice: bool = False  # WhatsApp shows Ogg Opus as a voice note, and other audio as a track

    @property
    def is_picture(self) -> bool:
        """Whether its media type is an image's."""
        return self.media_type.startswith("image/")

    def must_fit(self, largest: int) -> None:
        """Raise `Refusal` if it has more bytes than this."""
        if len(self.data) > largest:
            raise Refusal("actions.too_large", megabytes=round(largest / (1 << 20)))


class ChatActions(Protocol):
    """The interface through which a tool sends files and stickers, reacts, pins and starts threads.

    Each action raises `Refusal` unless it is done. None pings anybody, and no retry or restart doubles one.
    """

    @property
    def abilities(self) -> frozenset[Ability]:
        """What the platform allows here, both to the bot and to everyone whom the turn answers."""

    @property
    def stickers(self) -> Sequence[str]:
        """The names of the stickers that can be sent."""

    @property
    def largest_file(self) -> int:
        """The size of the largest file that can be sent, in bytes."""

    @property
    def is_reply(self) -> bool:
        """Whether `ChatActionTarget.REPLIED_TO` names anything."""

    async def images(self) -> Sequence[bytes]:
        """The pictures that came with the turn's questions, then those that they reply to. Fetched now."""

    async def send_file(self, file: OutgoingFile, caption: str = "") -> None:
        """Post a file. Its caption is cut at 1,000 characters."""

    async def send_sticker(self, name: str) -> None:
        """Post one of the `stickers`."""

    async def show_roll(self, title: str, outcome: str) -> None:
        """Post a dice roll under the sign that the model cannot write."""

    async def create_poll(self, question: str, options: Sequence[str]) -> None:
        """Post a poll: the platform's own kind where that is possible, and otherwise numbered text."""

    async def react(self, emoji: str, target: ChatActionTarget) -> None:
        """Put an emoji on a message."""

    async def pin(self, target: ChatActionTarget) -> None:
        """Pin a message."""

    async def create_thread(self, name: str, target: ChatActionTarget) -> None:
        """Start a thread on a message."""
