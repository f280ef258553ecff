"""Posts messages that are not a turn's reply, such as a command's answer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from bot.core.formatting.splitting import split_message
from bot.core.messages import platform_of
from bot.core.platform.actions import LONGEST_CAPTION
from bot.core.platform.errors import MessageNotSent, PlatformUnavailable
from bot.core.platform.protocol import Button, Platform, PlatformTraits
from tools import OutgoingFile


@dataclass(frozen=True)
class StandaloneMessageSender:
    """Posts a text or a file to any conversation, splitting long texts and retrying where that is safe."""

    platforms: Mapping[str, Platform]
    retry_seconds: Sequence[float]

    async def post(
        self,
        conversation_id: str,
        markdown: str,
        *,
        key: str,
        reply_to: str | None = None,
        buttons: Sequence[Button] = (),
    ) -> None:
        """Post the text, in as many messages as it takes, with the buttons under the last. Raises `PlatformError`."""
        platform = self.platforms[platform_of(conversation_id)]
        parts = split_message(platform.format(markdown), platform.traits.message_length)
        for position, part in enumerate(parts):
            quoted, under = None if position else reply_to, buttons if position == len(parts) - 1 else ()
            send = partial(
                platform.send, conversation_id, part, key=f"{key}-{position}", reply_to=quoted, buttons=under
            )
            await send_with_retries(send, self.retry_seconds, platform.traits)

    async def post_file(
        self, conversation_id: str, file: OutgoingFile, markdown: str, *, key: str, reply_to: str | None = None
    ) -> str:
        """Return the id of the file's message. A text that cannot be its caption goes ahead of it."""
        platform = self.platforms[platform_of(conversation_id)]
        caption = platform.format(markdown)
        if file.media_type.startswith("audio/") or len(split_message(caption, LONGEST_CAPTION)) > 1:
            await self.post(conversation_id, markdown, key=key, reply_to=reply_to)
            caption = ""
        send = partial(platform.actions.send_file, conversation_id, file, caption, key=f"{key}-file", reply_to=reply_to)
        return await send_with_retries(send, self.retry_seconds, platform.traits)


async def send_with_retries(send: Callable[[], Awaitable[str]], pauses: Sequence[float], traits: PlatformTraits) -> str:
    """Try again after each pause, as long as that cannot double the message."""
    retryable = PlatformUnavailable if traits.sends_once_per_key else MessageNotSent
    for pause in pauses:
        try:
            return await send()
        except retryable:
            await asyncio.sleep(pause)
    return await send()
