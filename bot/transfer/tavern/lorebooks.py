"""Reads lorebooks: SillyTavern's World Info, and the books of character cards, by themselves or in their card."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from pydantic.alias_generators import to_snake

from bot.core.macros.expander import unknown_macros
from bot.memory.lore.entry import LorebookOptions, LoreEntry, LorePromptPosition
from bot.memory.lore.keys import unusable_keys
from bot.memory.personas.cards import data_of, extensions_of
from bot.transfer.reader import ImportItem, ImportNotice, ImportRow
from bot.transfer.tavern.json_files import JsonDocument, has_key, id_of, join_names, parse, read_whole, title
from locales import Refusal
from repositories.memory.lore import MOST_ENTRIES

# From World Info's names to a card's. Every other field becomes an extension.
FIELDS = {"uid": "id", "key": "keys", "keysecondary": "secondary_keys", "order": "insertion_order"}
FIELDS |= {name: name for name in ("comment", "content", "constant", "selective")}
SAME_IN_EXTENSIONS = ("selectiveLogic", "useProbability")
FLAT_FILTER = {"names": "names", "tags": "tags", "exclude": "isExclude"}
WITHOUT_EFFECT = (
    "vectorized",
    "automation_id",
    "outlet_name",
    "use_group_scoring",
    "ignore_budget",
    "match_character_depth_prompt",
    "match_creator_notes",
)


@dataclass(frozen=True)
class LorebookReader:
    """Reads a JSON file of World Info, or a card's book by itself, into a lorebook and its entries."""

    file_name: str = ""

    def recognises(self, head: bytes) -> bool:
        return has_key(head, "entries")

    def read(self, file: BinaryIO) -> Iterator[ImportItem]:
        yield from read_book(data_of(parse(read_whole(file))), title("", self.file_name), "")


def read_book(book: object, default_name: str, where: str, persona_id: str | None = None) -> Iterator[ImportItem]:
    options = LorebookOptions.read(book, where)
    assert isinstance(book, dict)
    where, listed = f"{where}.entries".lstrip("."), book.get("entries") or []
    if not isinstance(listed, dict | list) or (not persona_id and "entries" not in book):
        raise Refusal("transfer.field.missing", path=where)
    if len(listed) > MOST_ENTRIES:
        raise Refusal("transfer.quota.lore", amount=len(listed), limit=MOST_ENTRIES)
    given = (
        sorted(listed.items(), key=lambda each: (len(each[0]), each[0]))
        if isinstance(listed, dict)
        else enumerate(listed)
    )
    entries = {f"{where}.{str(key)[:64]}": _as_in_a_card(each, f"{where}.{str(key)[:64]}") for key, each in given}
    kept = {key: value for key, value in book.items() if key not in ("entries", "originalData")}
    book_id, unusable = id_of_book(list(entries.values()), kept, persona_id), []
    texts: list[str] = []
    name = title(options.name or default_name, "")
    yield ImportRow("lorebooks", {"id": book_id, "name": name, "persona_id": persona_id, "options": kept}, where)
    for position, (path, fields) in enumerate(entries.items()):
        unusable += unusable_keys(entry := LoreEntry.read(fields, path))
        texts += [entry.content, *entry.keys, *entry.secondary_keys]
        line = {"id": id_of(book_id, position), "book_id": book_id, "position": position, "fields": fields}
        yield ImportRow("lore", line, path)
    if unknown := unknown_macros(texts):
        yield ImportNotice("tavern.lore_macros", {"names": join_names(unknown)})
    if unusable:
        yield ImportNotice("tavern.bad_patterns", {"keys": join_names(unusable[:10]), "count": len(unusable)})
    if unused := [name for name in WITHOUT_EFFECT if any(extensions_of(each).get(name) for each in entries.values())]:
        yield ImportNotice("tavern.lore_fields", {"names": join_names(unused)})


def id_of_book(entries: list[JsonDocument], options: JsonDocument, persona_id: str | None) -> str:
    return id_of(entries, options, persona_id)


def _as_in_a_card(entry: object, where: str) -> JsonDocument:
    if not isinstance(entry, dict) or "content" not in entry:
        raise Refusal("transfer.field.missing", path=f"{where}.content")
    if "keys" in entry or not entry.keys() & {"key", "uid", "disable"}:
        return entry
    others = {_extension_name(key): value for key, value in entry.items() if key not in (*FIELDS, "extensions")}
    if flat := {
        ours: value for key, ours in FLAT_FILTER.items() if (value := others.pop(f"character_filter_{key}", 0))
    }:
        others["character_filter"] = flat
    is_before = others.get("position", LorePromptPosition.BEFORE_PERSONA) == LorePromptPosition.BEFORE_PERSONA
    return (
        {"keys": [], "insertion_order": 100}
        | {ours: entry[key] for key, ours in FIELDS.items() if key in entry}
        | {
            "enabled": not others.pop("disable", False),
            "position": "before_char" if is_before else "after_char",
            "use_regex": False,
            "extensions": extensions_of(entry) | others,
        }
    )


def _extension_name(key: str) -> str:
    return key if key in SAME_IN_EXTENSIONS else to_snake(key)
