import asyncio
import contextlib
import sqlite3
import threading
import time

import pytest

from repositories.db.database import StorageError
from repositories.db.sqlite import readers, writer
from repositories.db.sqlite.connections import BUSY_SECONDS
from repositories.db.sqlite.engine import BUSY_STEP_SECONDS, READERS, SqliteDatabase
from tests.support.disk import full_disk

from .other_process import COUNTS, count

INSERT = "INSERT INTO notes (text) VALUES (:text)"
COUNT_TO = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < :last) SELECT MAX(n) FROM up"


async def notes_in(database):
    return [text for (text,) in await database.fetch("SELECT text FROM notes ORDER BY rowid")]


@contextlib.asynccontextmanager
async def writer_held(database):
    """Keeps the writer inside a transaction, so that what is submitted meanwhile becomes one batch."""
    entered, release = asyncio.Event(), asyncio.Event()

    async def hold(tx):
        await tx.execute(INSERT, text="held")
        entered.set()
        while not release.is_set():
            await tx.fetch("SELECT 1")
        await tx.execute("DELETE FROM notes WHERE text = 'held'")

    holding = asyncio.create_task(database.write(hold))
    await entered.wait()
    try:
        yield
        await asyncio.sleep(0)  # the tasks that were created submit their work
    finally:
        release.set()
        await holding


@contextlib.contextmanager
def locked_by_another(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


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


async def test_writes_that_wait_together_share_one_commit(database):
    async def add_and_look(tx):
        await tx.execute(INSERT, text=None)
        return len(await notes_in(database))

    assert await asyncio.gather(*(database.write(add_and_look) for _ in range(5))) == [0] * 5
    assert len(await notes_in(database)) == 5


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
    assert await notes_in(database) == ["a", "b"]


async def test_a_caller_that_gives_up_in_mid_write_does_not_abort_it(database):
    async def work(tx):
        await tx.execute(INSERT, text="first")
        caller.cancel()
        await tx.execute(INSERT, text="second")

    caller = asyncio.create_task(database.write(work))
    await asyncio.wait([caller])
    await database.execute(INSERT, text="next")

    assert caller.cancelled()
    assert await notes_in(database) == ["first", "second", "next"]


@pytest.mark.parametrize("method", ["read", "scan", "write"])
@pytest.mark.parametrize("statements_before", [0, 1])
async def test_no_transaction_stays_open_across_a_wait(database, method, statements_before):
    async def stray(tx):
        for _ in range(statements_before):
            await tx.fetch("SELECT * FROM notes")
        await asyncio.Event().wait()

    with pytest.raises(RuntimeError, match="nothing but its transaction"):
        await getattr(database, method)(stray)
    await database.scrub()  # fails while any transaction is open


@pytest.mark.parametrize("method", ["read", "scan", "write"])
async def test_a_unit_can_compute_off_the_event_loop(database, method):
    thread = await getattr(database, method)(lambda tx: tx.run_in_thread(threading.current_thread))

    assert thread is not threading.current_thread()


async def test_a_cancelled_scan_ends_only_after_its_computation(database):
    began, steps = threading.Event(), []

    def compute():
        began.set()
        time.sleep(0.2)
        steps.append("computed")

    scanning = asyncio.create_task(database.scan(lambda tx: tx.run_in_thread(compute)))
    await asyncio.to_thread(began.wait)
    scanning.cancel()
    await asyncio.wait([scanning])

    assert (scanning.cancelled(), steps) == (True, ["computed"])


async def test_a_units_own_timeout_error_reaches_its_caller(database):
    async def work(tx):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        await database.write(work)


async def test_a_statement_whose_rows_nobody_reads_still_commits(database):
    assert await database.execute("INSERT INTO notes (text) VALUES ('a'), ('b') RETURNING text") == 2
    assert await notes_in(database) == ["a", "b"]


async def test_a_short_read_never_suspends_and_a_long_one_leaves_the_event_loop(database, monkeypatch):
    ticks = []
    asyncio.get_running_loop().call_soon(ticks.append, "tick")
    with monkeypatch.context() as unhurried:
        unhurried.setattr(readers, "INLINE_READ_SECONDS", 60)
        assert (await notes_in(database), ticks) == ([], [])
    assert (await database.fetch(COUNT_TO, last=300_000), ticks) == ([(300_000,)], ["tick"])


async def test_reads_that_are_cancelled_stop_and_free_their_connections(database):
    endless = [asyncio.create_task(database.fetch(COUNT_TO, last=1 << 62)) for _ in range(READERS + 1)]
    await asyncio.sleep(0.5)
    for read in endless:
        read.cancel()
    await asyncio.wait(endless)

    assert await database.scan(notes_in) == []


async def test_a_write_waits_for_another_process_without_blocking_reads(database, path):
    with locked_by_another(path):
        writing = asyncio.create_task(database.execute(INSERT, text="late"))
        await asyncio.sleep(3 * BUSY_STEP_SECONDS)
        assert (writing.done(), await notes_in(database)) == (False, [])

    assert await writing == 1


async def test_close_gives_up_on_writes_behind_another_process_and_leaves_no_thread(path, monkeypatch):
    monkeypatch.setattr(writer, "CLOSING_SECONDS", 0.2)
    before = set(threading.enumerate())
    database = await SqliteDatabase.open(path)
    threads = set(threading.enumerate()) - before
    with locked_by_another(path):
        writes = asyncio.gather(*(database.execute("SELECT 1") for _ in range(500)), return_exceptions=True)
        await asyncio.sleep(0)
        began = time.monotonic()
        await database.close()

        assert time.monotonic() - began < BUSY_SECONDS / 4
        assert {type(each) for each in await writes} == {StorageError}
        for thread in threads:
            thread.join(5)
        assert [thread.is_alive() for thread in threads] == [False] * (1 + READERS)


async def test_it_still_writes_and_closes_after_every_task_was_cancelled(database):
    """As `asyncio.run` does at its end, before the program's own clean-up has run."""
    before = asyncio.all_tasks()

    async def endless(tx):
        while True:
            await tx.execute(INSERT, text=None)

    writing = asyncio.create_task(database.write(endless))
    await asyncio.sleep(0.05)
    for task in asyncio.all_tasks() - before:
        task.cancel()
    await database.execute(INSERT, text="flushed")

    assert writing.cancelled()
    assert await notes_in(database) == ["flushed"]


async def test_a_full_disk_fails_each_write_with_a_storage_error_until_there_is_room(database):
    with full_disk():
        results = await asyncio.gather(*(database.execute(INSERT, text=text) for text in "ab"), return_exceptions=True)
    await database.execute(INSERT, text="c")

    assert [type(each) for each in results] == [StorageError] * 2
    assert await notes_in(database) == ["c"]


async def test_a_damaged_file_is_a_storage_error_however_it_is_used(database, path):
    await database.close()
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff"))
    damaged = await SqliteDatabase.open(path)
    try:
        for use in (lambda: notes_in(damaged), lambda: damaged.execute(INSERT, text="a"), damaged.verify):
            with pytest.raises(StorageError):
                await use()
    finally:
        await damaged.close()

    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError):
        await SqliteDatabase.open(path)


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
            database = await SqliteDatabase.open(path)
        finally:
            release.join()

    assert await database.fetch("PRAGMA journal_mode") == [("wal",)]
    await database.close()
