"""Gives uploaded persona avatars a permanent URL.

A webhook's post takes its avatar only by address, and those of attachments expire. An emoji of the bot's application
has one that does not, and takes no permission and no room in any server.
"""

import asyncio
import base64
import contextlib
import hashlib

import discord
from cachetools import FIFOCache

from bot.core.log import Log
from bot.core.platform.errors import PlatformError
from bot.core.platform.senders import SenderProfile
from bot.memory.personas.avatars import to_png
from bot.platforms.discord.rest import request
from locales import Refusal

log = Log(__name__)
CDN = "https://cdn.discordapp.com"
PLAIN_AVATAR = f"{CDN}/embed/avatars/0.png"  # without any, clients show that of the webhook's last speaker
AVATAR_PIXELS, MOST_EMOJI = 128, 2000
PREFIX = "avatar_"
WAIT_SECONDS = 3.0
RETRY_SECONDS = 60.0


class DiscordAvatarUploader:
    """Uploads each avatar once as an application emoji, and caches its URL."""

    def __init__(self, client: discord.Client) -> None:
        self._client, self._upload_lock = client, asyncio.Lock()
        self._urls = FIFOCache[tuple[int, str], asyncio.Task[str]](MOST_EMOJI)

    async def url_for(self, server_id: int, profile: SenderProfile) -> str:
        """Return the avatar's URL, or the plain avatar's if the upload is slow or fails."""
        if profile.avatar_url or not profile.avatar_id:
            return profile.avatar_url or PLAIN_AVATAR
        if (key := (server_id, profile.avatar_id)) not in self._urls:
            self._urls[key] = asyncio.create_task(self._find(key, profile))
        with contextlib.suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._urls[key]), WAIT_SECONDS)
        return PLAIN_AVATAR

    def close(self) -> None:
        for each in self._urls.values():
            each.cancel()

    async def _find(self, key: tuple[int, str], profile: SenderProfile) -> str:
        try:
            if picture := await profile.read_avatar():
                async with self._upload_lock:
                    return f"{CDN}/emojis/{await self._emoji_id(picture)}.png"
        except (PlatformError, Refusal, OSError) as error:  # an archive may hold what is no picture
            log.warning("avatar_not_uploaded", cause=error)
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self._urls.pop, key, None)
        return PLAIN_AVATAR

    async def _emoji_id(self, picture: bytes) -> int:
        """Find or create the picture's emoji. Its name is a hash, so a restart or another shard finds it again."""
        http, application = self._client.http, self._client.application_id or 0
        name = PREFIX + hashlib.sha256(picture).hexdigest()[:24]
        listed = (await request(http.get_application_emojis(application)))["items"]
        ours = {each["name"]: int(each["id"] or 0) for each in listed if (each["name"] or "").startswith(PREFIX)}
        if name in ours:
            return ours[name]
        image = base64.b64encode(await asyncio.to_thread(to_png, picture, AVATAR_PIXELS)).decode()
        if ours and len(listed) >= MOST_EMOJI:
            await request(http.delete_application_emoji(application, min(ours.values())))
        made = await request(http.create_application_emoji(application, name, f"data:image/png;base64,{image}"))
        return int(made["id"] or 0)
