"""Each statement of a write is a hop to SQLite's thread, and those are much of what a message costs."""

import pytest

from repositories.db.sqlite.engine import SqliteDatabase
from tests.support.database import only_on_sqlite

pytestmark = only_on_sqlite


@pytest.fixture
async def statements(world, monkeypatch):
    """Those of all writes from now on, without the background work of indexing."""
    await world.prompt()
    seen, write = [], SqliteDatabase.write

    class Spy:
        def __init__(self, tx):
            self._tx, self.dialect = tx, tx.dialect

        def __getattr__(self, name):
            return lambda sql, *rows, **params: seen.append(sql) or getattr(self._tx, name)(sql, *rows, **params)

    def watched(database, work, *locks):
        return write(database, lambda tx: work(Spy(tx)), *locks)

    monkeypatch.setattr(SqliteDatabase, "write", watched)
    return lambda: [sql for sql in seen if not any(word in sql for word in ("unindexed_messages", "search_groups"))]


async def test_a_known_members_message_is_stored_in_one_statement(world, statements):
    await world.say(world.ben, "just chatting")

    assert len(statements()) == 1


async def test_a_turn_with_a_budget_writes_in_few_statements(world, statements):
    await world.prompt()

    assert len(statements()) <= 25
