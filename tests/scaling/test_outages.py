"""The database fails for longer than work waits: SQLite's disk is full, or PostgreSQL is out of reach."""

import asyncio
import contextlib

import pytest

from bot.chat.intake import deferred_events as errands
from bot.chat.intake import intake
from bot.jobs.periodic import ContinuousTask
from init.environment import Environment
from init.logs import StructuredFormatter
from locales import Catalog
from repositories.audience.predicate import AccessLevel
from repositories.db.database import StorageError
from repositories.db.engines import DATABASE_FILE
from repositories.db.postgres import connections
from tests.support.database import SERVER, database_url, only_on_sqlite
from tests.support.disk import full_disk
from tests.support.loopback import eventually
from tests.support.model import Gate
from tests.support.process import finish, spawn


@pytest.fixture
async def outage(stage, wire, monkeypatch, caplog):
    """Starts the bot. An outage lasts until the bot has run into it."""
    monkeypatch.setattr(connections, "OUTAGE_SECONDS", 0)
    for module in (intake, errands):
        monkeypatch.setattr(module, "RETRY_SECONDS", 0.1)
    await stage.start(DATABASE_URL=wire.url(database_url(stage.data_dir)) if SERVER else "")
    await stage.say(stage.ada, "good morning")

    @contextlib.asynccontextmanager
    async def outage():
        with contextlib.nullcontext() if SERVER else full_disk():
            wire.is_down = True
            wire.cut()
            yield
            await eventually(lambda: "_put_off" in caplog.text)
            await stage.settle()
            wire.is_down = False

    return outage


async def test_what_is_asked_meanwhile_is_answered_afterwards_even_in_a_new_chat(stage, outage):
    direct = stage.discord.dm(stage.cleo)
    async with outage():
        stage.discord.say(stage.general, stage.ben, "@bot hi")
        stage.discord.say(direct, stage.cleo, "hello")

    await eventually(lambda: stage.general.shown and direct.shown)
    await stage.settle()
    assert (stage.general.shown, direct.shown) == (["Okay."], ["Okay."])


@pytest.mark.parametrize("before", [[], ["Half"]])
async def test_a_turn_that_it_interrupts_ends_in_one_reply(stage, outage, before):
    stage.model.will(*before, gate := Gate(), " more", Gate() if not before else ".")
    stage.discord.say(stage.general, stage.ben, "@bot hi")
    await gate.reached.wait()
    await eventually(lambda: len(stage.query("SELECT 1 FROM reply_parts")) == len(before))
    async with outage():
        gate.opened.set()

    await eventually(lambda: stage.query("SELECT state FROM turns") == [("done",)])
    assert stage.general.shown == ["Okay."]


async def test_later_messages_do_not_hide_the_gap(stage, outage, monkeypatch):
    monkeypatch.setattr(intake, "RETRY_SECONDS", 600)
    async with outage():
        for number in range(60):
            stage.discord.say(stage.general, stage.ben, f"line {number}")
    stage.discord.api.fail("history", 503)
    await stage.bot.tasks.drain(0)  # drops the retry that waits
    monkeypatch.setattr(intake, "RETRY_SECONDS", 0.1)
    await stage.say(stage.cleo, "stored before the history can be read")

    await eventually(lambda: stage.query("SELECT COUNT(*) FROM messages") == [(62,)])


async def test_a_deletion_and_a_channel_being_hidden_take_effect_afterwards(stage, outage):
    secret = await stage.say(stage.ben, "the code is zanzibar")
    stage.discord.api.fail("history", 403, times=100)  # so that only the event can tell
    async with outage():
        stage.discord.set_hidden(stage.general, True)
        stage.discord.delete(secret)

    await eventually(lambda: stage.query("SELECT text FROM messages") == [("good morning",)])
    await eventually(lambda: stage.query(f"SELECT 1 FROM conversations WHERE access = {AccessLevel.PUBLIC:d}") == [])


async def test_the_operator_is_told_what_to_check_and_the_chat_to_try_again(stage, outage, caplog):
    async with outage():
        stage.discord.say(stage.general, stage.ben, "hi")
        answer = await stage.command(stage.ada, "memory add", text="We sail on Fridays")

    formatter = StructuredFormatter(Environment(database_url=database_url(stage.data_dir)), Catalog().default)
    logged = [formatter.format(record) for record in caplog.records if record.levelname == "ERROR"]
    assert all(("the server is running" if SERVER else "Check the free space") in line for line in logged)
    assert "my database is not working" in answer.text


async def test_a_continuous_task_does_not_spin_while_it_fails():
    rounds = []

    async def fail():
        rounds.append(1)
        raise StorageError("password authentication failed")

    repeating = asyncio.create_task(ContinuousTask("revisions", fail).run_forever())
    await asyncio.sleep(0.02)
    repeating.cancel()
    assert len(rounds) == 1


@pytest.mark.slow
@only_on_sqlite
async def test_a_start_on_a_full_disk_is_refused_and_destroys_nothing(world):
    await world.say(world.ben, "the code is zanzibar")
    await world.kill()
    with full_disk():
        refused = await finish(await spawn(world.data_dir.parent, "run", **world.variables))  # it inherits the limit

    assert (refused.status, refused.err.count("\n"), "free space" in refused.err) == (1, 1, True)
    assert world.query("SELECT text FROM messages") == [("the code is zanzibar",)]


@only_on_sqlite
async def test_damage_deep_in_the_file_is_explained_and_left_as_it_is(world, caplog):
    await world.say(world.ben, "the code is zanzibar")
    await world.kill()
    [(page, size)] = world.query(
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'messages'"
    )
    file, where = world.data_dir / DATABASE_FILE, slice((page - 1) * size, page * size)
    content = bytearray(file.read_bytes())
    content[where.start] = 0xFF
    file.write_bytes(content)

    await world.start()
    await world.say(world.ben, "@bot hello")
    await world.kill()

    formatter = StructuredFormatter(Environment(), Catalog().default)
    logged = [formatter.format(record) for record in caplog.records if record.levelname == "ERROR"]
    assert logged
    assert all("malformed" in line and "restore it from a backup" in line for line in logged)
    assert file.read_bytes()[where] == content[where]
