"""Reads character cards (V1, V2 and V3) and TomoriBot's persona files."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

from bot.core.macros.expander import unknown_macros
from bot.core.transcript import LONGEST_NAME, one_line
from bot.memory.personas.avatars import to_png
from bot.memory.personas.cards import CharacterCard, data_of, extensions_of, note_of
from bot.memory.personas.saving import LONGEST, UNFIT_FOR_A_NAME, WEB_ADDRESS, validated_persona
from bot.transfer.reader import ImportedRowFile, ImportItem, ImportNotice, ImportRow
from bot.transfer.tavern import tomori
from bot.transfer.tavern.card_files import is_image_or_charx, read_card_file
from bot.transfer.tavern.json_files import JsonDocument, has_key, id_of, join_names, read_whole
from bot.transfer.tavern.lorebooks import read_book
from locales import Refusal
from repositories.personas.personas import LISTS, TEXTS, Persona

CARD_KEYS = ("first_mes", "mes_example", "alternate_greetings", "character_book", "char_persona", tomori.NAME_KEY)
UNUSED_EXTENSIONS = ("regex_scripts", "risuai", "tavern_helper")


@dataclass(frozen=True)
class CharacterCardReader:
    """Reads a character card into a persona, with its avatar and its lorebook."""

    largest_unpacked: int | None = None
    rename_to: str = ""
    bot_name: str = ""

    def recognises(self, head: bytes) -> bool:
        if is_image_or_charx(head) or has_key(head, *CARD_KEYS) or (has_key(head, "spec") and b"chara_card" in head):
            return True
        is_described = has_key(head, "name") and has_key(head, "description", "personality", "scenario")
        return is_described and not has_key(head, "entries", "prompts", "version")

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        card, picture, picture_url, other_assets = read_card_file(read_whole(file), self.largest_unpacked)
        if tomori.NAME_KEY in data_of(card):
            card, unused = tomori.to_card(card)
        else:
            unused = [name for name in UNUSED_EXTENSIONS if extensions_of(data_of(card)).get(name)]
        character = CharacterCard.read(data_of(card), "data" if "data" in card else "")
        name = self.rename_to or one_line(UNFIT_FOR_A_NAME.sub(" ", character.name))[:LONGEST_NAME]
        is_usable = WEB_ADDRESS.fullmatch(picture_url) and len(picture_url) <= LONGEST["avatar_url"]
        persona = replace(character.persona, name=name, avatar_url=picture_url if is_usable else "")
        persona = _validated(replace(persona, id=id_of(card, name)), self.bot_name)
        book = _take_book(card)
        fields = {each: getattr(persona, each) for each in TEXTS} | {each: [*getattr(persona, each)] for each in LISTS}
        yield ImportRow("personas", fields | {"id": persona.id, "card": card}, "card")
        if picture:
            yield from _avatar(persona.id, picture)
        if book:
            yield from read_book(book, persona.name, "character_book", persona.id)
        if not self.rename_to and persona.name != character.name.strip():
            yield ImportNotice("tavern.renamed", {"name": persona.name})
        if other_assets:
            yield ImportNotice("tavern.assets", {"count": other_assets})
        texts = [
            persona.prompt,
            persona.post_history,
            *persona.attributes,
            *persona.sample_dialogues,
            *persona.greetings,
        ]
        if unknown := unknown_macros([*texts, note.prompt] if (note := note_of(card)) else texts):
            yield ImportNotice("tavern.macros", {"names": join_names(unknown)})
        if unused:
            yield ImportNotice("tavern.card_fields", {"names": join_names(unused)})


def _validated(persona: Persona, bot_name: str) -> Persona:
    try:
        return validated_persona(persona, bot_name)
    except Refusal as refusal:
        if "name" in refusal.key:
            raise Refusal("tavern.unfit_name", name=persona.name) from None
        raise


def _take_book(card: JsonDocument) -> object:
    """Take the lorebook out of a card. Its entries become lore, which can be edited, so the card keeps no copy."""
    holders = [card["data"], card] if isinstance(card.get("data"), dict) else [card]
    return next(filter(None, [each.pop("character_book") for each in holders if each.get("character_book")]), None)


def _avatar(persona_id: str, picture: bytes) -> Iterator[ImportItem]:
    try:
        avatar = to_png(picture)
    except Refusal:
        yield ImportNotice("tavern.bad_picture", {})
    else:
        avatar_id = id_of(persona_id, hashlib.sha256(avatar).hexdigest())  # a platform remembers a picture by it
        yield ImportRow("persona_avatars", {"persona_id": persona_id, "id": avatar_id, "size": len(avatar)}, "picture")
        yield ImportedRowFile("persona_avatars", avatar_id, lambda: avatar)
