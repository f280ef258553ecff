"""Stores a group's lorebooks and their entries. What they mean is in `bot.memory.lore`."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from locales import Refusal
from repositories.db.cache import REVISION
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.groups.settings import WHOLE_GROUP

MOST_BOOKS, MOST_ENTRIES, MOST_MEGABYTES = 200, 10_000, 25
ID_BYTES = 5
THIS = "group_id = :group AND id = :id"
COUNT_BOOKS = "SELECT COUNT(*) FROM lorebooks WHERE group_id = :group"
COUNT_ENTRIES = "SELECT COUNT(*) FROM lore WHERE group_id = :group"
MEASURE_ENTRIES = "SELECT SUM(LENGTH(fields)) / 1048576 FROM lore WHERE group_id = :group"


class Lorebook(NamedTuple):
    """A named collection of lore entries, which may be limited to one persona or one conversation."""

    id: str
    name: str
    persona_id: str | None
    is_enabled: bool
    options: str  # JSON
    stamp: int  # it changes whenever one of its entries does
    conversation_id: str = WHOLE_GROUP  # the only one in which it applies, with its threads


class StoredLoreEntry(NamedTuple):
    """One entry of a lorebook, with its fields still as JSON."""

    id: str
    book_id: str
    fields: str  # JSON


class LorebookReplacement(NamedTuple):
    """An imported book that takes the place of another."""

    old: Lorebook
    new_id: str
    was_changed_here: bool  # then no file has all that the old one holds


class LoreRepository(GroupRepository):
    """Lists, changes and removes a group's lorebooks and entries, and adds entries within the limits."""

    async def books(self) -> tuple[Lorebook, ...]:
        async def load() -> tuple[Lorebook, ...]:
            rows = await self._db.fetch(
                """SELECT id, name, persona_id, is_enabled, options, stamp, conversation_id
                   FROM lorebooks WHERE group_id = :group"""
            )
            books = (Lorebook(key, name, persona, bool(is_on), *rest) for key, name, persona, is_on, *rest in rows)
            return tuple(sorted(books, key=lambda book: (book.name.casefold(), book.id)))

        return await self._db.cached("lorebooks", load)

    async def entries(self, book_id: str | None = None) -> Sequence[StoredLoreEntry]:
        rows = await self._db.fetch(
            """SELECT id, book_id, fields FROM lore WHERE group_id = :group AND :book IN ('', book_id)
               ORDER BY book_id, position""",
            book=book_id or "",
        )
        return [StoredLoreEntry(*row) for row in rows]

    async def entry(self, entry_id: str) -> StoredLoreEntry | None:
        rows = await self._db.fetch(f"SELECT id, book_id, fields FROM lore WHERE {THIS}", id=entry_id)
        return StoredLoreEntry(*rows[0]) if rows else None

    async def add(self, fields: str, book_id: str | None, name: str) -> StoredLoreEntry:
        """Add an entry: without a `book_id`, to a new book of this name. Raises `Refusal` at the group's limits."""
        added = StoredLoreEntry(secrets.token_hex(ID_BYTES), book_id or secrets.token_hex(ID_BYTES), fields)

        async def work(tx: Transaction) -> None:
            await tx.execute(
                """INSERT INTO lorebooks (group_id, id, name, is_enabled, options, stamp)
                   VALUES (:group, :id, :name, 1, '{}', 0) ON CONFLICT DO NOTHING""",
                id=added.book_id,
                name=name,
            )
            await tx.execute(
                """INSERT INTO lore (group_id, id, book_id, fields, position) VALUES (:group, :id, :book_id, :fields,
                   (SELECT COALESCE(MAX(position), 0) + 1 FROM lore WHERE group_id = :group AND book_id = :book_id))""",
                **added._asdict(),
            )
            for sql, most in ((COUNT_BOOKS, MOST_BOOKS), (COUNT_ENTRIES, MOST_ENTRIES)):
                if (await tx.fetch(sql))[0][0] > most:
                    raise Refusal("lore.too_many", books=MOST_BOOKS, entries=MOST_ENTRIES)
            await _stamp(tx, added.book_id)

        await self._db.write_cached(work)
        return added

    async def change(self, entry: StoredLoreEntry) -> None:
        await self._write_entry(f"UPDATE lore SET fields = :fields WHERE {THIS}", entry)

    async def remove(self, entry: StoredLoreEntry) -> None:
        await self._write_entry(f"DELETE FROM lore WHERE {THIS}", entry)

    async def change_book(self, book: Lorebook) -> None:
        await self._db.write_cached(lambda tx: _change_book(tx, book))

    async def remove_book(self, book_id: str) -> None:
        await self._db.write_cached(lambda tx: tx.execute(f"DELETE FROM lorebooks WHERE {THIS}", id=book_id))

    async def _write_entry(self, sql: str, entry: StoredLoreEntry) -> None:
        async def work(tx: Transaction) -> None:
            await tx.execute(sql, **entry._asdict())
            await _stamp(tx, entry.book_id)

        await self._db.write_cached(work)


async def supersede(tx: Transaction, replacement: LorebookReplacement) -> None:
    await _change_book(tx, replacement.old._replace(id=replacement.new_id))
    if replacement.was_changed_here:
        await _change_book(tx, replacement.old._replace(is_enabled=False))
    else:  # its stamp tells of a change that was made during the import
        sql = f"DELETE FROM lorebooks WHERE {THIS} AND stamp = :stamp"
        await tx.execute(sql, id=replacement.old.id, stamp=replacement.old.stamp)


async def _change_book(tx: Transaction, book: Lorebook) -> None:
    await tx.execute(
        f"UPDATE lorebooks SET persona_id = :persona, is_enabled = :is_enabled, conversation_id = :place WHERE {THIS}",
        id=book.id,
        persona=book.persona_id,
        is_enabled=int(book.is_enabled),
        place=book.conversation_id,
    )


async def _stamp(tx: Transaction, book_id: str) -> None:
    await tx.execute(f"UPDATE lorebooks SET stamp = {REVISION} WHERE {THIS}", id=book_id)
