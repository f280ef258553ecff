"""Adds and changes lore, for a command or a form. Whatever else an imported entry holds is kept."""

import re
import reprlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import orjson

from bot.core.transcript import one_line
from bot.memory.lore.entry import LoreEntry, LorePromptPosition, SecondaryKeyLogic
from bot.memory.lore.keys import unusable_keys
from bot.memory.lore.timed_effects import LONGEST_EFFECT
from locales import Refusal
from repositories.db.database import storable
from repositories.memory.lore import Lorebook, LoreRepository, StoredLoreEntry

LONGEST_BOOK_NAME = 80
KEY = re.compile(r"\s*(/(?:\\.|[^/\\])+/[a-z]*(?=\s*(?:,|$))|[^,，、]+)")  # a pattern may hold commas
EXTENSIONS = {name: name for name in ("position", "depth", "scan_depth", "match_whole_words", "probability")}
TIMINGS = ("sticky", "cooldown", "delay")
EXTENSIONS |= {"logic": "selectiveLogic"} | {name: name for name in TIMINGS}
NEW_ENTRY = {"keys": [], "content": "", "enabled": True, "insertion_order": 100, "use_regex": False, "extensions": {}}


@dataclass(frozen=True)
class LoreEntryChanges:
    """The fields to set on a lore entry. None leaves a field as it is."""

    keys: Sequence[str] | None = None
    content: str | None = None
    comment: str | None = None
    secondary_keys: Sequence[str] | None = None
    logic: SecondaryKeyLogic | None = None
    constant: bool | None = None
    enabled: bool | None = None
    insertion_order: int | None = None
    position: LorePromptPosition | None = None
    depth: int | None = None
    scan_depth: int | None = None
    probability: int | None = None
    case_sensitive: bool | None = None
    match_whole_words: bool | None = None
    sticky: int | None = None
    cooldown: int | None = None
    delay: int | None = None


def split_keys(typed: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, KEY.findall(typed)))))


@dataclass(frozen=True)
class LoreEditor:
    """Adds, edits and removes a group's lore entries. A method that raises `Refusal` has changed nothing."""

    lore: LoreRepository

    async def add(self, changes: LoreEntryChanges, book_name: str) -> StoredLoreEntry:
        """Add an entry. The book is made if there is none of that name."""
        fields = _changed(NEW_ENTRY, changes)
        if changes.position is None and not changes.constant:  # late, so that it does not spoil providers' caches
            late = LoreEntryChanges(
                position=LorePromptPosition.IN_CHAT, depth=1 if changes.depth is None else changes.depth
            )
            fields = _changed(orjson.loads(fields), late)
        name = one_line(storable(book_name))[:LONGEST_BOOK_NAME]
        book = await self.book(name) if await self._books_called(name) else None
        return await self.lore.add(fields, book.id if book else None, name)

    async def edit(self, entry_id: str, changes: LoreEntryChanges) -> StoredLoreEntry:
        stored = await self.entry(entry_id)
        await self.lore.change(changed := stored._replace(fields=_changed(orjson.loads(stored.fields), changes)))
        return changed

    async def remove(self, entry_id: str) -> StoredLoreEntry:
        await self.lore.remove(stored := await self.entry(entry_id))
        return stored

    async def entry(self, entry_id: str) -> StoredLoreEntry:
        if not (stored := await self.lore.entry(entry_id.strip("` ").casefold())):
            raise Refusal("lore.unknown_entry")
        return stored

    async def book(self, id_or_name: str) -> Lorebook:
        if len(found := await self._books_called(id_or_name)) != 1:
            raise Refusal("lore.ambiguous_book" if found else "lore.unknown_book")
        return found[0]

    async def _books_called(self, id_or_name: str) -> list[Lorebook]:
        return [each for each in await self.lore.books() if id_or_name.casefold() in (each.id, each.name.casefold())]


def read_entry(stored: StoredLoreEntry) -> LoreEntry:
    return LoreEntry.read(orjson.loads(stored.fields))


def _changed(fields: dict[str, Any], changes: LoreEntryChanges) -> str:
    given = {name: value for name, value in asdict(changes).items() if value is not None}
    if any(isinstance(value, int) and abs(value) >= 2**31 for value in given.values()):
        raise Refusal("lore.bad_number")
    if not 0 <= given.get("probability", 0) <= 100:
        raise Refusal("lore.bad_probability")
    if not all(0 <= given.get(name, 0) <= LONGEST_EFFECT for name in TIMINGS):
        raise Refusal("lore.bad_timing", most=LONGEST_EFFECT)
    extensions = dict(fields["extensions"]) if isinstance(fields.get("extensions"), dict) else {}
    extensions |= {theirs: given.pop(ours) for ours, theirs in EXTENSIONS.items() if ours in given}
    if changes.probability is not None:
        extensions["useProbability"] = True
    if changes.position is not None:
        given["position"] = "before_char" if changes.position is LorePromptPosition.BEFORE_PERSONA else "after_char"
    if changes.secondary_keys:
        given["selective"] = True
    entry = LoreEntry.read(fields := fields | given | {"extensions": extensions})
    if not entry.content.strip():
        raise Refusal("lore.no_text")
    if not entry.keys and not entry.constant and entry.enabled:
        raise Refusal("lore.no_keys")
    if bad := [key for key in unusable_keys(entry) if key in (*(changes.keys or ()), *(changes.secondary_keys or ()))]:
        raise Refusal("lore.bad_pattern", key=reprlib.repr(bad[0]))
    return orjson.dumps(fields).decode()
