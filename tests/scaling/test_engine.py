"""What PostgreSQL has to do to behave like one SQLite writer, and to outlast an outage."""

import asyncio
import contextlib
from urllib.parse import urlsplit

import pytest

from repositories.database import StorageError
from repositories.engines import open_postgres
from tests.support.database import SERVER, database_url, only_on_postgres, open_storage
from tests.support.loopback import eventually
from tests.support.model import Gate

pytestmark = only_on_postgres


class Wire:
    """Stands between Kith and the server, and can be cut."""

    def __init__(self):
        self.is_down, self.breaks_at, self._writers = False, None, []

    def url(self, url):
        parts = urlsplit(url)
        return parts._replace(netloc=f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self.port}").geturl()

    def cut(self):
        while self._writers:
            self._writers.pop().close()

    async def serve(self, from_kith, to_kith):
        if self.is_down:
            to_kith.close()
            return
        from_server, to_server = await asyncio.open_connection(urlsplit(SERVER).hostname, urlsplit(SERVER).port)
        self._writers += [to_kith, to_server]
        await asyncio.gather(self._pass(from_kith, to_server), self._pass(from_server, to_kith))

    async def _pass(self, reader, writer):
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                if self.breaks_at and self.breaks_at in data:
                    self.breaks_at = None
                    self.cut()
                    return
                writer.write(data)


@pytest.fixture
async def wire():
    wire = Wire()
    async with await asyncio.start_server(wire.serve, "127.0.0.1", 0) as server:
        wire.port = server.sockets[0].getsockname()[1]
        yield wire
        wire.cut()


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


async def test_writes_of_one_lane_never_overlap_and_keep_the_order_of_their_calls(engines):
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


async def test_a_job_that_another_process_is_changing_is_passed_over(world):
    await world.say(world.ben, "@bot hello")
    world.query("INSERT INTO job_requests SELECT id, 'a', 'chores' FROM groups")
    world.query("INSERT INTO job_requests SELECT id, 'b', 'chores' FROM groups")
    locked, done = asyncio.Event(), asyncio.Event()

    async def hold(tx):
        await tx.execute("UPDATE jobs SET backlog = 2 WHERE conversation_id = 'a'")
        locked.set()
        await done.wait()

    async with open_postgres(database_url(world.data_dir)) as other, open_storage(world.data_dir) as storage:
        holding = asyncio.create_task(other.write(hold, ["another lane"]))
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
