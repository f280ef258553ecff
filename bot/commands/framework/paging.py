"""Splits a command's long list into pages, with buttons to turn them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.commands.framework.call import Reply
from bot.core.platform.protocol import Button
from locales import Texts

PAGE_SIZE = 8


@dataclass(frozen=True)
class ListPage:
    """One page of a list in a command's reply. Asking for a page past either end gives the nearest."""

    wanted: int
    items: int

    @property
    def last(self) -> int:
        return max(-(-self.items // PAGE_SIZE), 1)

    @property
    def number(self) -> int:
        return min(max(self.wanted, 1), self.last)

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE

    @property
    def slice(self) -> slice:
        return slice(self.offset, self.offset + PAGE_SIZE)

    def reply(self, lines: Sequence[str], command: str, texts: Texts) -> Reply:
        """Build the reply, with buttons that give `command` again with its `page` option."""
        neighbours = {"previous": self.number - 1, "next": self.number + 1}
        buttons = tuple(
            Button(texts(f"commands.pages.{label}"), f"{command} page:{number}")
            for label, number in neighbours.items()
            if 1 <= number <= self.last
        )
        footer = [texts("commands.pages.position", number=self.number, last=self.last)] if buttons else []
        return Reply("\n".join([*lines, *footer]), buttons=buttons)
