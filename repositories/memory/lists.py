"""Reads a note as a list of items, and applies changes to single items."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

import regex

from repositories.names import fold_name, only_match

TICK = "✓ "  # begins an item that is ticked off
SEPARATOR = regex.compile(r"(?<!\d),|,(?!\d)|[、，\n]")  # "1,5 kg" is one item
NAME_FILLER = regex.compile(r"[\s_-]+|(?<![a-z])list$|リスト$")


class ItemState(StrEnum):
    """What a change makes of one item of a list."""

    OPEN = "open"
    TICKED = "ticked"
    REMOVED = "removed"


@dataclass
class SharedList:
    """The items of a list in their order, found without regard to case."""

    _items: dict[str, tuple[str, ItemState]] = field(default_factory=dict)

    @classmethod
    def of(cls, value: object) -> Self | None:
        """Read an array of texts or numbers, or a text with commas. Return None for any other value."""
        entries = split_items(value) if isinstance(value, str) else list_entries(value)
        if entries is None:
            return None
        shared = cls()
        for entry in entries:
            shared.apply(entry.removeprefix(TICK), ItemState.TICKED if entry.startswith(TICK) else ItemState.OPEN)
        return shared

    def find(self, item: str) -> str | None:
        """Return the item as the list spells it."""
        found = self._items.get(fold_name(item))
        return found[0] if found else None

    def apply(self, item: str, state: ItemState) -> None:
        if state is ItemState.REMOVED:
            self._items.pop(fold_name(item), None)
        else:
            self._items[fold_name(item)] = (item, state)

    def having(self, state: ItemState) -> list[str]:
        return [item for item, its_state in self._items.values() if its_state is state]

    @property
    def value(self) -> list[str]:
        """The list as a note holds it, with what is ticked off last."""
        return [*self.having(ItemState.OPEN), *(TICK + item for item in self.having(ItemState.TICKED))]


def list_key(name: str, keys: Sequence[str]) -> str:
    """Return the key that a list's name stands for, or else the name. "To-do list" is the same list as "todo"."""

    def stem(text: str) -> str:
        return NAME_FILLER.sub("", fold_name(text))

    return only_match(name, keys, str) or only_match(stem(name), keys, stem) or name


def list_entries(value: object) -> list[str] | None:
    """Return the entries of a note that is an array of texts or numbers, each on one line."""
    if isinstance(value, list) and all(type(each) in (str, int, float) for each in value):
        return [" ".join(str(each).split()) for each in value]
    return None


def split_items(text: str) -> list[str]:
    return [item for each in SEPARATOR.split(text) if (item := " ".join(each.split()))]


def as_lines(entries: Iterable[str], indent: str = "") -> list[str]:
    return [f"{indent}- {entry}" for entry in entries]
