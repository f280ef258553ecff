"""Sends messages in the name of a persona or a bridged author: under their own profile, or after a label."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

from bot.core.platform.protocol import Button, Platform, PlatformTraits

BLOCK_MARKDOWN = re.compile(r"```|~~~|[#>|]|[-*+] |\d+\. ")


class PlatformMessageSender(Protocol):
    """The part of `Platform` that sends, edits and deletes. A platform is the sender of the bot itself."""

    @property
    def traits(self) -> PlatformTraits: ...

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str: ...

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None: ...

    async def delete(self, conversation_id: str, message_id: str) -> None: ...


async def _no_picture() -> None:
    return None


@dataclass(frozen=True, slots=True)
class SenderProfile:
    """The name and the avatar under which a message appears."""

    name: str
    avatar_url: str = ""
    avatar_id: str | None = None
    read_avatar: Callable[[], Awaitable[bytes | None]] = _no_picture


@runtime_checkable
class SupportsSenderProfiles(Protocol):
    """A platform that can post under another name and avatar, as Discord can through a webhook."""

    def sender(
        self, conversation_id: str, profile: SenderProfile, fallback: PlatformMessageSender
    ) -> PlatformMessageSender: ...


@runtime_checkable
class HasCustomEmoji(Protocol):
    """A platform whose servers have emoji of their own."""

    def emoji(self, conversation_id: str) -> Mapping[str, str]:
        """The markup of each custom emoji that can be used there, by its name."""


class NamePrefixSender:
    """Posts as the bot, and begins every message with a label. The `mark`, if any, goes in front of that."""

    def __init__(self, platform: Platform, label: str, mark: str = "") -> None:
        self._platform, self._prefix, self._mark = platform, platform.format(label), mark
        taken = len(f"{self._prefix} ".encode("utf-16-le")) // 2
        self.traits = replace(platform.traits, message_length=platform.traits.message_length - taken)

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str:
        return await self._platform.send(
            conversation_id, self._named(text), key=key, reply_to=reply_to, buttons=buttons
        )

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None:
        await self._platform.edit(conversation_id, message_id, self._named(text), buttons)

    async def delete(self, conversation_id: str, message_id: str) -> None:
        await self._platform.delete(conversation_id, message_id)

    def _named(self, text: str) -> str:
        text = text.removeprefix(self._mark).lstrip("\n")
        return self._mark + self._prefix + ("\n" if BLOCK_MARKDOWN.match(text) else " ") + text


def sender_with_profile(
    profile: SenderProfile, fallback: PlatformMessageSender, platform: Platform, conversation_id: str
) -> PlatformMessageSender:
    """A sender that posts under the profile if the platform can, or else the fallback."""
    return (
        platform.sender(conversation_id, profile, fallback)
        if isinstance(platform, SupportsSenderProfiles)
        else fallback
    )
