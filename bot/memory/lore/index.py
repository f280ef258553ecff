"""Indexes a group's lore entries by their keys."""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from bot.core.prompt import estimate_tokens
from bot.memory.lore.entry import LorebookOptions, LoreEntry
from bot.memory.lore.keys import WORD, LiteralLoreKey, LoreKey, LoreScanText, RegexLoreKey, fold, make_key
from repositories.memory.lore import Lorebook, StoredLoreEntry

# A fragment's size, and a step. A key is filed under `step` fragments, so a text is looked up only at every step.
FRAGMENTS = ((6, 2), (4, 1), (2, 1), (1, 1))


class _ParsedEntry(NamedTuple):
    entry: LoreEntry
    keys: Sequence[LoreKey]
    secondary_keys: Sequence[LoreKey]
    tokens: int
    hash: str


@dataclass(frozen=True, slots=True, eq=False)
class IndexedLoreEntry:
    """A lore entry that is ready to be matched: with its book, its compiled keys and its size."""

    id: str
    book: Lorebook
    options: LorebookOptions
    entry: LoreEntry
    keys: Sequence[LoreKey]
    secondary_keys: Sequence[LoreKey]
    tokens: int  # before its macros are expanded
    hash: str  # of its fields
    budget_order: tuple[bool, float, int]  # on the budget: the smallest is served first

    @property
    def scan_depth(self) -> int | None:
        return self.options.scan_depth if self.entry.scan_depth is None else self.entry.scan_depth


class LoreIndex:
    """A group's entries by word and fragment, so that a turn looks only at the few whose keys may occur."""

    def __init__(
        self, books: Sequence[Lorebook], stored: Sequence[StoredLoreEntry], earlier: "LoreIndex | None" = None
    ) -> None:
        """This is slow for a large book, so run it in a thread. What `earlier` has parsed is not parsed again."""
        known = earlier._parsed if earlier else {}
        self._parsed: dict[str, _ParsedEntry] = {
            each.fields: known.get(each.fields) or _parse_entry(each.fields) for each in stored
        }
        options = {book.id: (book, LorebookOptions.read(orjson.loads(book.options))) for book in books}
        self.entries = [
            _indexed(position, each.id, self._parsed[each.fields], *options[each.book_id])
            for position, each in enumerate(stored)
            if each.book_id in options
        ]
        self.unconditional: list[IndexedLoreEntry] = []  # to be looked at whatever the text is
        self._by_word: dict[str, list[IndexedLoreEntry]] = defaultdict(list)
        self._by_fragment: dict[str, list[tuple[str, IndexedLoreEntry]]] = defaultdict(list)
        usable = [each for each in self.entries if each.book.is_enabled and each.entry.enabled and each.entry.content]
        for each in usable:
            if (
                each.entry.constant
                or each.entry.scanned_fields
                or not all(self._add_key(key, each) for key in each.keys)
            ):
                self.unconditional.append(each)
        sizes = set(map(len, self._by_fragment))
        self._fragments = [(size, step) for size, step in FRAGMENTS if size in sizes]
        self._depths = {each.scan_depth for each in usable}
        self.timed = [each for each in usable if any(each.entry.timings.values())]

    def deepest(self, default: int) -> int:
        """How many messages any entry looks back."""
        return max((default if depth is None else depth for depth in self._depths), default=0)

    def search(self, words: str) -> list[IndexedLoreEntry]:
        """Find entries for a person, by id, book, title, key or text."""
        wanted = fold(words.strip())
        return [
            each
            for each in self.entries
            if wanted
            in fold("\n".join([each.id, each.book.name, each.entry.title, *each.entry.keys, each.entry.content]))
        ]

    def candidates(self, haystack: LoreScanText) -> Iterator[IndexedLoreEntry]:
        text = haystack.folded
        for word in self._by_word.keys() & WORD.findall(text):
            yield from self._by_word[word]
        for size, step in self._fragments:
            for fragment in self._by_fragment.keys() & [text[at : at + size] for at in range(0, len(text), step)]:
                yield from (owner for needle, owner in self._by_fragment[fragment] if needle in text)

    def _add_key(self, key: LoreKey, owner: IndexedLoreEntry) -> bool:
        """File the entry under something that a text must hold for the key to occur. False if there is none."""
        if isinstance(key, LiteralLoreKey) and key.is_whole and (words := WORD.findall(fold(key.needle))):
            self._by_word[max(words, key=len)].append(owner)
            return True
        needles = (
            [fold(key.needle)]
            if isinstance(key, LiteralLoreKey)
            else key.literals
            if isinstance(key, RegexLoreKey)
            else []
        )
        for needle in needles:
            size, step = next((size, step) for size, step in FRAGMENTS if size + step - 1 <= len(needle))
            for at in range(step):
                self._by_fragment[needle[at : at + size]].append((needle, owner))
        return bool(needles)


def _parse_entry(fields: str) -> _ParsedEntry:
    entry = LoreEntry.read(given := orjson.loads(fields))
    secondary = _keys(entry.secondary_keys, entry) if entry.selective else []
    digest = hashlib.sha256(orjson.dumps(given, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
    return _ParsedEntry(entry, _keys(entry.keys, entry), secondary, estimate_tokens(entry.content), digest)


def _indexed(
    position: int, entry_id: str, read: _ParsedEntry, book: Lorebook, options: LorebookOptions
) -> IndexedLoreEntry:
    entry = read.entry
    budget_order = (not entry.constant, -(entry.order if entry.priority is None else entry.priority), position)
    return IndexedLoreEntry(entry_id, book, options, *read, budget_order)


def _keys(written: Sequence[str], entry: LoreEntry) -> list[LoreKey]:
    keys = []
    for each in written:
        with contextlib.suppress(ValueError):  # whoever imported it was told
            keys.append(make_key(each, entry))
    return keys
