"""The attachments of a slash command, as uploads."""

import asyncio
from typing import Any

import aiohttp
import discord

from bot.core.uploads import Upload
from locales import Refusal

DOWNLOAD_SECONDS = 60


def option_value(client: discord.Client, interaction_data: Any, option: Any) -> object:
    if option["type"] != discord.AppCommandOptionType.attachment.value:
        return option["value"]
    attachment = interaction_data["resolved"]["attachments"][str(option["value"])]

    async def read() -> bytes:
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                return await client.http.get_from_cdn(attachment["url"])
        except (discord.HTTPException, aiohttp.ClientError, OSError):
            raise Refusal("commands.errors.file_unreadable") from None

    return Upload(attachment["filename"], attachment["size"], read)
