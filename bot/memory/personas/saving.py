"""Validates and saves a persona, whether it comes from a command, a card or a form."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bot.core.transcript import LONGEST_NAME, one_line
from bot.memory.personas.avatars import to_png
from locales import Refusal
from repositories.db.database import storable
from repositories.names import fold_name
from repositories.personas.personas import LISTS, TEXTS, Persona
from repositories.storage import GroupStore

MOST_PERSONAS = 50
LONGEST = {  # in characters; of a list, all its items together
    "name": LONGEST_NAME,
    "prompt": 40_000,
    "post_history": 8_000,
    "image_tags": 1_000,
    "avatar_url": 1_000,
    "attributes": 20_000,
    "sample_dialogues": 40_000,
    "trigger_words": 500,
    "greetings": 200_000,
}
MOST_ITEMS = 200
REFUSED_BY_DISCORD = re.compile("discord|clyde", re.IGNORECASE)
RESERVED_NAMES = ("default", "everyone", "here")
UNFIT_FOR_A_NAME = re.compile(r"[:：\[\]@`\x00-\x1f\x7f-\x9f]")
WEB_ADDRESS = re.compile(r"https://[^\s/]+/\S*")


async def save_persona(store: GroupStore, persona: Persona, bot_name: str, *, picture: bytes | None = None) -> Persona:
    """Add it, or change the one with its id, and return it as it is stored. Raises `Refusal`, and then changes nothing.

    Without a `picture`, it keeps the one that it has.
    """
    persona = validated_persona(persona, bot_name)
    avatar = None if picture is None else await asyncio.to_thread(to_png, picture)
    return await store.personas.put(persona, MOST_PERSONAS, avatar)


def validated_persona(persona: Persona, bot_name: str) -> Persona:
    """Return it with its texts tidied. Raises `Refusal` if its name will not do, or a field is over its limit."""
    fields: dict[str, Any] = {name: storable(getattr(persona, name)).strip() for name in TEXTS}
    fields |= {name: _tidy(getattr(persona, name)) for name in LISTS}
    fields["name"] = one_line(fields["name"])
    for field, value in fields.items():
        if len("".join(value)) > LONGEST[field]:
            raise Refusal(f"personas.too_long.{field}", most=LONGEST[field])
        if field in LISTS and len(value) > MOST_ITEMS:
            raise Refusal("personas.too_many_items", most=MOST_ITEMS)
    _check_name(fields["name"], bot_name)
    if fields["avatar_url"] and not WEB_ADDRESS.fullmatch(fields["avatar_url"]):
        raise Refusal("personas.bad_avatar_url")
    return replace(persona, **fields)


def _tidy(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (storable(item).strip() for item in items)))


def _check_name(name: str, bot_name: str) -> None:
    if UNFIT_FOR_A_NAME.search(name) or not any(map(str.isalnum, name)):
        raise Refusal("personas.bad_name")
    if word := REFUSED_BY_DISCORD.search(name):
        raise Refusal("personas.name_refused", word=word[0])
    if fold_name(name) in (*RESERVED_NAMES, fold_name(bot_name)):
        raise Refusal("personas.name_reserved", name=name)
