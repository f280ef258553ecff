"""Posts what is no turn's reply, such as a command's answer."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from bot.core.messages import platform_of
from bot.core.platform import NotSent, Platform
from bot.core.splitting import split_message


@dataclass(frozen=True)
class Messenger:
    platforms: Mapping[str, Platform]
    retry_seconds: Sequence[float]

    async def post(self, conversation_id: str, markdown: str, *, key: str, reply_to: str | None = None) -> None:
        """Raises `PlatformError`. Only what surely did not go out is tried again."""
        platform = self.platforms[platform_of(conversation_id)]
        for position, part in enumerate(split_message(platform.format(markdown), platform.traits.message_length)):
            quoted = None if position else reply_to
            send = partial(platform.send, conversation_id, part, key=f"{key}-{position}", reply_to=quoted)
            for pause in self.retry_seconds:
                try:
                    await send()
                    break
                except NotSent:
                    await asyncio.sleep(pause)
            else:
                await send()
