"""What PostgreSQL has to do to behave like one SQLite writer, and to outlast an outage."""

import asyncio
from urllib.parse import urlsplit

import pytest

from repositories.db.database import LeaseLost, StorageError
from repositories.db.engines import open_postgres
from repositories.db.postgres import control
from tests.support.database import database_url, only_on_postgres, open_storage
from tests.support.loopback import eventually
from tests.support.model import Gate
from tests.support.postgres import running_server

pytestmark = only_on_postgres


@pytest.fixture
async def engines(tmp_path, wire):
    url = database_url(tmp_path)
    async with open_postgres(wire.url(url)) as here, open_postgres(url) as there:
        await here.execute("CREATE TABLE notes (number BIGINT)")
        yield here, there


async def count_on(tx):
    [(count,)] = await tx.fetch("SELECT COUNT(*) FROM notes")
    await tx.execute("INSERT INTO notes VALUES (:count)", count=count)
    return count


async def test_writes_under_one_lock_never_overlap_and_keep_the_order_of_their_calls(engines):
    results = await asyncio.gather(*(engine.write(count_on, ["family"]) for engine in engines for _ in range(20)))

    assert sorted(results) == list(range(40))
    assert (results[:20], results[20:]) == (sorted(results[:20]), sorted(results[20:]))


@pytest.mark.parametrize("moment", [b"INSERT INTO", b"Q\0\0\0\x0bCOMMIT", b"C\0\0\0\x0bCOMMIT"])
async def test_a_write_applies_once_wherever_the_connection_breaks(engines, wire, moment):
    """In mid-work, before the server hears COMMIT, and before we hear its answer."""
    wire.breaks_at = moment

    assert await engines[0].write(count_on) == 0
    assert (wire.breaks_at, await engines[1].fetch("SELECT * FROM notes")) == (None, [(0,)])


async def test_a_refused_statement_undoes_its_unit_and_quotes_no_row(engines):
    async def work(tx):
        await tx.execute("CREATE TABLE secrets (word TEXT PRIMARY KEY)")
        await tx.execute_many("INSERT INTO secrets VALUES (:word)", [{"word": "zanzibar"}] * 2)

    with pytest.raises(StorageError, match=r"^duplicate key[^\n]*$"):
        await engines[0].write(work)
    assert await engines[0].fetch("SELECT to_regclass('secrets')") == [(None,)]


async def test_a_lease_keeps_others_out_even_after_an_outage_and_ends_with_its_holder(engines, wire):
    here, there = engines

    async def is_free():
        async with there.lease("general", 0) as is_held:
            return is_held

    async with here.lease("general"):
        assert not await is_free()
        wire.cut()
        await here.wait_for_changes()
        await here.wait_for_changes()
        assert not await is_free()
    assert await is_free()


async def hold(engine, name, taken):
    async with engine.lease(name):
        taken.set()
        await asyncio.Event().wait()


async def test_whoever_loses_a_lease_in_an_outage_is_stopped(engines, wire):
    here, there = engines
    holding = asyncio.create_task(hold(here, "shard", taken := asyncio.Event()))
    await taken.wait()
    wire.cut()

    async with there.lease("shard"):
        await here.wait_for_changes()
        with pytest.raises(LeaseLost, match="taken over shard"):
            await holding


async def test_after_a_restart_a_lease_goes_back_to_its_holder_and_not_to_the_standby(engines, wire, tmp_path):
    async with open_postgres(wire.url(database_url(tmp_path))) as standby, engines[0].lease("shard"):
        waiting = asyncio.create_task(hold(standby, "shard", taken := asyncio.Event()))
        await asyncio.sleep(0.3)
        wire.cut()
        await asyncio.sleep(0.5)  # the standby is the first to be back
        await engines[0].wait_for_changes()

        assert not taken.is_set()
        waiting.cancel()


async def test_connections_that_fall_silent_are_replaced_and_their_leases_kept(engines, wire, monkeypatch):
    here, there = engines
    async with here.lease("shard"):
        monkeypatch.setattr(control, "SILENCE_SECONDS", 1)
        wire.go_silent()
        writing = asyncio.create_task(here.write(count_on))
        await here.wait_for_changes()

        assert await writing == 0
        async with there.lease("shard", 0) as is_held:
            assert not is_held


async def test_writes_apply_once_each_through_a_crash_after_which_transaction_ids_are_used_again(wire):
    """The first write's id never reaches the disk, and others have committed under it before that write is back."""
    with running_server() as server:
        wire.target = urlsplit(server.url)
        async with open_postgres(wire.url(server.url)) as here, open_postgres(server.url) as there:
            await here.execute("CREATE TABLE notes (number BIGINT)")
            wire.is_down, wire.breaks_at = True, b"Q\0\0\0\x0bCOMMIT"
            writing = asyncio.create_task(here.write(count_on))
            await eventually(lambda: not wire.breaks_at)
            server.stop()
            server.start()
            for _ in range(3):
                await there.write(count_on)
            wire.is_down = False

            assert await writing == 3
            assert len(await there.fetch("SELECT * FROM notes")) == 4


async def test_a_job_that_another_process_is_changing_is_passed_over(world):
    await world.say(world.ben, "@bot hello")
    await world.execute("INSERT INTO job_requests SELECT id, 'a', 'chores' FROM groups")
    await world.execute("INSERT INTO job_requests SELECT id, 'b', 'chores' FROM groups")
    locked, done = asyncio.Event(), asyncio.Event()

    async def hold(tx):
        await tx.execute("UPDATE jobs SET backlog = 2 WHERE conversation_id = 'a'")
        locked.set()
        await done.wait()

    async with open_postgres(database_url(world.data_dir)) as other, open_storage(world.data_dir) as storage:
        holding = asyncio.create_task(other.write(hold, ["another lock"]))
        await locked.wait()
        claimed = [await storage.jobs.claim("chores", now=1, lease=1000) for _ in range(2)]
        done.set()
        await holding

    assert (claimed[0].conversation_id, claimed[1]) == ("b", None)


async def test_an_outage_in_mid_turn_loses_neither_the_reply_nor_what_is_said_meanwhile(stage, wire):
    await stage.start(DATABASE_URL=wire.url(database_url(stage.data_dir)))
    stage.model.will("Nearly", gate := Gate(), " done.")
    stage.discord.say(stage.general, stage.ben, "@bot hi")
    await eventually(lambda: stage.general.shown)
    wire.is_down = True
    wire.cut()
    gate.opened.set()
    stage.discord.say(stage.general, stage.cleo, "@bot me too")
    await asyncio.sleep(0.5)
    wire.is_down = False
    await stage.settle()

    assert stage.general.shown == ["Nearly done.", "Okay."]
