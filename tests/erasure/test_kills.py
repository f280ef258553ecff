"""An erasure or a purge that is cut short is finished."""

import itertools

import pytest

from init.backups.restore import restore
from repositories.db.database import StorageError
from repositories.db.migrations import BEFORE_UPGRADE
from repositories.privacy.data_copies import BACKUPS_FOLDER
from repositories.records import Member
from tests.erasure.support import WORD, exported, files_with, is_gone, leave_it_everywhere, the_group
from tests.support.database import SERVER, copy_installation
from tests.support.killing import killed_at
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate
from tests.support.process import kith
from tests.transfer.archives import export_of, import_archive


@pytest.fixture
async def group(world):
    """Cleo's word is in every kind of row, and in every kind of copy that Kith makes unasked."""
    await world.say(world.ben, "benword")
    await leave_it_everywhere(world, world.cleo)
    group, backups = await the_group(world), world.data_dir / BACKUPS_FOLDER
    await import_archive(world.storage, group, await export_of(world.storage, group), replaces=True)
    backups.mkdir(exist_ok=True)
    await world.storage._database.snapshot(backups / BEFORE_UPGRADE)
    await world.kill()
    if not SERVER:
        await restore(backups / BEFORE_UPGRADE, world.data_dir, world.clock())
    assert len(files_with(WORD, world.data_dir)) >= (3 if SERVER else 5)
    return group


@pytest.mark.slow
async def test_an_erasure_that_is_killed_at_any_step_hides_at_once_and_is_finished(world, group):
    original, cleo = world.data_dir, Member(f"discord:{world.cleo.id}", "Cleo")
    for step in itertools.count():
        world.data_dir = copy_installation(original, original.with_name(f"step-{step}"))
        await world.start()  # another process, which goes on answering
        if not await killed_at(step, world.data_dir, "erase", group.id, cleo, world.clock()):
            break
        await world.storage.directory.refresh()
        prompt = await world.prompt(text="what is the diagnosis?")
        assert (WORD in prompt, "benword" in prompt) == (False, True), step
        assert WORD.encode() not in await exported(world), step

        await (world.start() if step % 2 else world.run_periodic_task("erasures"))
        assert is_gone(world), step
        assert world.query("SELECT * FROM erasures") == []
    assert step >= 12
    assert is_gone(world)


@pytest.mark.slow
async def test_a_purge_that_is_killed_at_any_step_is_finished_before_the_next_answer(world, group):
    original = world.data_dir
    for step in itertools.count():
        await world.kill()
        world.data_dir = copy_installation(original, original.with_name(f"step-{step}"))
        if not await killed_at(step, world.data_dir, "purge", group.id, world.clock()):
            break
        await world.start()
        assert "benword" not in await world.prompt(), step
        assert is_gone(world), step
    assert step >= 12


async def test_any_command_finishes_an_erasure_and_spares_what_was_said_since(world, group):
    await world.start()
    await killed_at(0, world.data_dir, "erase", group.id, Member(f"discord:{world.cleo.id}", ""), world.clock())
    await world.say(world.cleo, "afreshword")
    await world.kill()

    assert "afreshword" in (await kith(world, "recall", "afreshword", "--group", "Harbour")).out
    assert is_gone(world)


async def test_an_erasure_that_fails_is_finished_by_the_running_bot(world, monkeypatch):
    async def no_room():
        raise StorageError("database or disk is full")

    await leave_it_everywhere(world, world.cleo)
    with monkeypatch.context() as patch:
        patch.setattr(world.storage._database, "scrub", no_room)
        assert "Erased" not in (await world.command(world.cleo, "privacy erase", confirm=True)).text
    assert WORD not in await world.prompt()

    await world.run_periodic_task("erasures")
    assert is_gone(world)


async def test_a_reply_that_is_being_written_during_the_erasure_is_never_stored(world):
    world.model.will(Calls("remember", {"text": f"Has {WORD}"}))
    world.model.will(gate := Gate(), f"Sorry about {WORD}.")
    world.discord.say(world.general, world.cleo, f"@bot I have {WORD}")
    await gate.reached.wait()
    erasing = await world.command(world.cleo, "privacy erase", confirm=True)
    await eventually(lambda: erasing.responses and "Erased" in erasing.text)
    gate.opened.set()
    await world.settle()

    assert is_gone(world)
    await world.start()
    assert WORD not in await world.prompt()
