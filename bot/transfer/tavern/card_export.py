"""Writes a persona as a PNG character card, with its lore."""

import asyncio
import base64
import io
from typing import Any

import orjson

from bot.memory.personas.cards import to_card
from bot.transfer.tavern.card_files import BLANK_PICTURE
from bot.transfer.tavern.png import with_texts
from repositories.memory.lore import LoreRepository
from repositories.personas.personas import Persona
from repositories.storage import GroupStore

BLANK_SIZE, BLANK_COLOUR = (400, 600), "slategrey"


async def export_card(store: GroupStore, persona: Persona) -> bytes:
    """Return a PNG that holds the card as V3, and as V2 for older programs."""
    card = to_card(persona, await store.personas.card(persona.id), await _book(store.lore, persona.id))
    return await asyncio.to_thread(_wrap, card, await store.personas.avatar(persona))


async def _book(lore: LoreRepository, persona_id: str) -> dict[str, Any] | None:
    """Return the persona's lorebooks joined into one, since a card has room for only one."""
    if not (books := [each for each in await lore.books() if each.persona_id == persona_id]):
        return None
    entries = [orjson.loads(each.fields) for book in books for each in await lore.entries(book.id)]
    return {"extensions": {}, **orjson.loads(books[0].options), "entries": entries}


def _wrap(card: dict[str, Any], picture: bytes | None) -> bytes:
    versions = {"chara": card | {"spec": "chara_card_v2", "spec_version": "2.0"}, "ccv3": card}
    texts = {keyword: base64.b64encode(orjson.dumps(each)) for keyword, each in versions.items()}
    return with_texts(picture, texts) if picture else with_texts(_blank(), texts | {BLANK_PICTURE: b"1"})


def _blank() -> bytes:
    from PIL import Image

    Image.new("RGB", BLANK_SIZE, BLANK_COLOUR).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
