"""Holds a file's messages between their checking and their storing, so that an import needs little memory.

It is a private SQLite database that vanishes when closed, whichever engine holds the real data.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from repositories.database import Row, StorageError, storable
from repositories.records import AuthorKind, Member, NewMessage, Verdict

SCHEMA = """CREATE TABLE staged (
    conversation_id, platform_id, author_id, author_name, author_kind, text, sent_at, reply_to, edited_at,
    UNIQUE (conversation_id, platform_id))"""


@dataclass(frozen=True, slots=True)
class Contents:
    authors: dict[str, int]  # messages by name, the most first
    first: int | None
    last: int | None

    @property
    def messages(self) -> int:
        return sum(self.authors.values())


class Staging:
    def __init__(self, verdict: Verdict) -> None:
        self._verdict = verdict  # that of every message
        self._connection = sqlite3.connect("")
        self._connection.execute(SCHEMA)

    def add(self, message: NewMessage) -> bool:
        """Return False for an id that is here already."""
        author = message.author
        row = (
            *(message.conversation_id, message.platform_id, storable(author.id), storable(author.name), author.kind),
            *(storable(message.text), message.sent_at, message.reply_to, message.edited_at),
        )
        return self._connection.execute("INSERT OR IGNORE INTO staged VALUES (?,?,?,?,?,?,?,?,?)", row).rowcount == 1

    def contents(self) -> Contents:
        authors = self._connection.execute("SELECT author_name, COUNT(*) FROM staged GROUP BY 1 ORDER BY 2 DESC, 1")
        [(first, last)] = self._connection.execute("SELECT MIN(sent_at), MAX(sent_at) FROM staged")
        return Contents(dict(authors), first, last)

    def batches(self, conversation_id: str, size: int) -> Iterator[list[NewMessage]]:
        """Oldest first."""
        cursor = self._connection.execute(
            "SELECT * FROM staged WHERE +conversation_id = ? ORDER BY sent_at, rowid", [conversation_id]
        )
        while rows := cursor.fetchmany(size):
            yield list(map(self._to_message, rows))

    def close(self) -> None:
        self._connection.close()

    def _to_message(self, row: Row) -> NewMessage:
        conversation_id, platform_id, author_id, name, kind, text, sent_at, reply_to, edited_at = row
        author = Member(author_id, name, AuthorKind(kind))
        return NewMessage(conversation_id, platform_id, author, text, sent_at, self._verdict, reply_to, edited_at)


@contextlib.contextmanager
def open_staging(verdict: Verdict) -> Iterator[Staging]:
    try:
        with contextlib.closing(Staging(verdict)) as staging:
            yield staging
    except sqlite3.Error as error:
        raise StorageError(str(error)) from error
