import asyncio
import contextlib
import sqlite3
import threading

import pytest

from repositories.db.database import StorageError
from repositories.db.sqlite import SqliteDatabase

from .other_process import COUNTS, count

INSERT = "INSERT INTO notes (text) VALUES (:text)"


async def notes_in(database):
    return [text for (text,) in await database.fetch("SELECT text FROM notes ORDER BY rowid")]


@contextlib.asynccontextmanager
async def writer_held(database):
    """Keeps the writer inside a transaction, so that what is submitted meanwhile becomes one batch."""
    entered, release = threading.Event(), threading.Event()

    async def hold(tx):
        await tx.execute(INSERT, text="held")
        entered.set()
        release.wait()
        await tx.execute("DELETE FROM notes WHERE text = 'held'")

    holding = asyncio.create_task(database.write(hold))
    await asyncio.to_thread(entered.wait)
    try:
        yield
        await asyncio.sleep(0)  # the tasks that were created submit their work
    finally:
        release.set()
        await holding


async def test_many_writers_and_a_second_process_lose_nothing_and_never_see_a_lock(database, path, start_process):
    await database.execute("CREATE TABLE counter AS SELECT 0 AS total")
    other = await start_process("count")
    counting = asyncio.create_task(other.communicate(f"{path}\n".encode()))

    async def keep_counting():
        counts = 0
        while counts < COUNTS and not counting.done():
            await database.write(count)
            await database.fetch("SELECT total FROM counter")
            counts += 1
        return counts

    ours = sum(await asyncio.gather(*(keep_counting() for _ in range(50))))
    await counting

    assert other.returncode == 0
    assert await database.fetch("SELECT total FROM counter") == [(ours + COUNTS,)]


async def test_writes_apply_in_the_order_of_the_calls(database):
    texts = [str(number) for number in range(500)]

    await asyncio.gather(*(database.execute(INSERT, text=text) for text in texts))

    assert await notes_in(database) == texts


async def test_a_reader_neither_waits_for_a_write_nor_sees_half_of_it(database):
    async with writer_held(database):
        assert await notes_in(database) == []


@pytest.mark.parametrize("error", [StorageError, LookupError])
async def test_a_failing_unit_undoes_itself_and_nothing_else_of_its_batch(database, error):
    async def fail(tx):
        await tx.execute(INSERT, text="half")
        if error is LookupError:
            raise LookupError
        await tx.execute(INSERT, text="before")

    async with writer_held(database):
        batch = [database.execute(INSERT, text="before"), database.write(fail), database.execute(INSERT, text="after")]
        results = asyncio.gather(*batch, return_exceptions=True)

    before, failure, after = await results
    assert (before, type(failure), after) == (1, error, 1)
    assert await notes_in(database) == ["before", "after"]


@pytest.mark.parametrize("awaited", ["a yield", "a sleep", "a future", "a cancelled future", "the database"])
async def test_a_unit_that_awaits_anything_else_is_refused_and_undone(database, awaited):
    future = asyncio.Future()
    if awaited == "a cancelled future":
        future.cancel()
    others = {
        "a yield": lambda: asyncio.sleep(0),
        "a sleep": lambda: asyncio.sleep(1),
        "the database": lambda: database.execute(INSERT, text="nested"),
    }

    async def stray(tx):
        await tx.execute(INSERT, text="half")
        await others.get(awaited, lambda: future)()

    with pytest.raises(RuntimeError):
        await database.write(stray)
    await database.execute(INSERT, text="next")
    assert await notes_in(database) == ["next"]


async def test_a_caller_that_gives_up_does_not_disturb_its_batch(database):
    async with writer_held(database):
        leaving, staying = (asyncio.create_task(database.execute(INSERT, text=text)) for text in "ab")
        await asyncio.sleep(0)
        leaving.cancel()

    assert await staying == 1


async def test_close_finishes_what_was_submitted_and_refuses_more(database, path):
    async with writer_held(database):
        writes = asyncio.gather(*(database.execute(INSERT, text=str(number)) for number in range(500)))
        closing = asyncio.create_task(database.close())
    await closing

    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT COUNT(*) FROM notes").fetchone() == (500,)
    assert await writes == [1] * 500
    assert list(path.parent.iterdir()) == [path]  # the log goes with the last connection
    with pytest.raises(StorageError, match="closed"):
        await database.execute(INSERT, text="late")


async def test_nul_and_lone_surrogates_do_not_cost_the_rest_of_a_text(database):
    await database.execute(INSERT, text="a\0b \ud83d 😀")
    await database.write(lambda tx: tx.execute_many(INSERT, [{"text": "\0c\udc00"}]))

    assert await notes_in(database) == ["ab ? 😀", "c?"]
    assert await database.fetch("SELECT 1 FROM notes WHERE text = :text", text="\0c\udc00") == [(1,)]


async def test_opening_waits_for_a_writer_that_got_to_a_new_file_first(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as first:
        first.execute("BEGIN IMMEDIATE")
        (release := threading.Timer(0.1, first.rollback)).start()
        try:
            database = SqliteDatabase(path)
        finally:
            release.join()

    assert await database.fetch("PRAGMA journal_mode") == [("wal",)]
    await database.close()
