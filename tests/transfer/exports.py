"""Files as DiscordChatExporter writes them."""

import io
import json

from bot.core.clock import system_clock
from bot.transfer.importer import FileImporter
from bot.transfer.validation import validate_file
from locales import Catalog

TEXTS = Catalog().default


def user(user_id, name, **more):
    return {"id": user_id, "name": name.lower(), "discriminator": "0000", "nickname": name, "isBot": False} | more


def message(number, content="hello", author=None, **more):
    return {
        "id": str(number),
        "type": "Default",
        "timestamp": "2021-03-04T10:00:00+01:00",
        "timestampEdited": None,
        "content": content,
        "author": author or user("7", "Ines"),
        "attachments": [],
        "embeds": [],
    } | more


def export(messages, guild_id="1", guild="Harbour", **channel):
    return {
        "guild": {"id": guild_id, "name": guild},
        "channel": {"id": "2", "type": "GuildTextChat", "categoryId": "3", "name": "general"} | channel,
        "messages": messages,
        "messageCount": len(messages),
    }


def encode(document, encoding="utf-8"):
    return json.dumps(document, indent=2, ensure_ascii=False).encode(encoding)


def checked(data):
    return validate_file(io.BytesIO(data), TEXTS, system_clock())


async def import_into(world, store, document, **options):
    with checked(encode(document)) as file:
        return await FileImporter(world.storage, await store.profile.get(), **options).run(file, system_clock())
