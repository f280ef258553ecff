"""Tells when a lorebook is a later edition of one that the group has."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from bot.transfer.formats import LOREBOOK
from bot.transfer.tavern.lorebooks import id_of_book
from bot.transfer.validation import ValidatedImportFile
from repositories.memory.lore import Lorebook, LorebookReplacement, LoreRepository, StoredLoreEntry
from repositories.transfer.archive.tables import BY_NAME


async def earlier_edition(lore: LoreRepository, file: ValidatedImportFile) -> LorebookReplacement | None:
    """Find the group's lorebook of which the file is a later edition.

    Files get all sorts of names, so besides the name the two must have an entry's keys or text in common.
    """
    if file.format != LOREBOOK.name:
        return None
    [new], books = file.lines(BY_NAME["lorebooks"]), await lore.books()
    if any(book.id == new["id"] for book in books):
        return None
    marks = await asyncio.to_thread(_fingerprints, (line["fields"] for line in file.lines(BY_NAME["lore"])))
    for book in sorted(books, key=lambda book: not book.is_enabled):
        if book.name.casefold() == new["name"].casefold() and (
            edition := await asyncio.to_thread(_compare, book, await lore.entries(book.id), new["id"], marks)
        ):
            return edition
    return None


def _compare(
    book: Lorebook, stored: Sequence[StoredLoreEntry], new_id: str, marks: set[str]
) -> LorebookReplacement | None:
    entries = [orjson.loads(each.fields) for each in stored]
    is_as_imported = book.id == id_of_book(entries, orjson.loads(book.options), None)
    may_be_a_cards = book.persona_id and not is_as_imported
    return (
        None
        if may_be_a_cards or marks.isdisjoint(_fingerprints(entries))
        else LorebookReplacement(book, new_id, not is_as_imported)
    )


def _fingerprints(entries: Iterable[dict[str, Any]]) -> set[str]:
    return {repr(entry[name]) for entry in entries for name in ("keys", "content") if entry.get(name)}
