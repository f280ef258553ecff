"""A voice is the means by which one persona's messages appear: under its own face, or after its name."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

from bot.core.platform.protocol import Button, Platform, Traits

NEEDS_THE_MARGIN = re.compile(r"```|~~~|[#>|]|[-*+] |\d+\. ")


class Voice(Protocol):
    """The part of `Platform` that shows messages. A platform is the voice of the bot itself."""

    @property
    def traits(self) -> Traits: ...

    async def send(
        self, conversation_id: str, text: str, *, key: str, reply_to: str | None = None, buttons: Sequence[Button] = ()
    ) -> str: ...

    async def edit(self, conversation_id: str, message_id: str, text: str, buttons: Sequence[Button] = ()) -> None: ...

    async def delete(self, conversation_id: str, message_id: str) -> None: ...


async def _no_picture() -> None:
    return None


@dataclass(frozen=True, slots=True)
class Face:
    name: str
    avatar_url: str = ""
    avatar_id: str | None = None
    read_avatar: Callable[[], Awaitable[bytes | None]] = _no_picture


@runtime_checkable
class ShowsFaces(Protocol):
    def voice(self, conversation_id: str, face: Face, fallback: Voice) -> Voice: ...


@runtime_checkable
class HasEmoji(Protocol):
    def emoji(self, conversation_id: str) -> Mapping[str, str]:
        """The markup of each custom emoji that can be used there, by its name."""


class Prefixed:
    """The bot posts, and every message begins with a label. A mark that a text begins with stays in front."""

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
        return self._mark + self._prefix + ("\n" if NEEDS_THE_MARGIN.match(text) else " ") + text


def with_face(face: Face, fallback: Voice, platform: Platform, conversation_id: str) -> Voice:
    return platform.voice(conversation_id, face, fallback) if isinstance(platform, ShowsFaces) else fallback
