"""A recap stands and falls with the messages that it tells of."""

import asyncio

import pytest

from bot.core.clock import DAY
from tests.story.conftest import keywords
from tests.support.model import Gate
from tests.support.process import kith


async def secret_told(tale):
    await tale.tell("ALPHA")
    [secret] = await tale.tell("SECRET", author=tale.world.cleo)
    await tale.scene()
    await tale.scene("BRAVO")
    return secret


@pytest.mark.parametrize("how", ["edit", "delete", "erase", "optout"])
async def test_words_that_are_taken_back_leave_every_version_and_the_recaps_are_remade(tale, how):
    world, secret = tale.world, await secret_told(tale)
    await tale.command("scene redo", scene="1")
    await tale.work()
    if how == "edit":
        world.discord.edit(secret, "nothing")
    elif how == "delete":
        world.discord.delete(secret)
    else:
        await tale.command(f"privacy {how}", user=world.cleo, **({"confirm": True} if how == "erase" else {}))
    await world.settle()

    assert "SECRET" not in await world.prompt()
    assert "no such version" in await tale.command("scene show", scene="1", version=1)
    assert how == "optout" or "SECRET" not in tale.stored
    assert how != "erase" or b"SECRET" not in world.stored_bytes()
    await tale.work()
    assert keywords(await tale.command("scene show")) == ["ALPHA", "BRAVO"]


async def test_opting_in_again_brings_the_recaps_back(tale):
    await secret_told(tale)
    for command in ("privacy optout", "privacy optin"):
        await tale.command(command, user=tale.world.cleo)
        await tale.work()

    assert (keywords(await tale.recap()), len(tale.calls)) == (["ALPHA", "SECRET"], 3)


async def test_a_recap_whose_source_changes_while_it_is_written_is_not_saved(tale):
    [said] = await tale.tell("SECRET")
    await tale.command("scene end")
    tale.world.model.will(gate := Gate(), "Of SECRET.")
    working = asyncio.create_task(tale.work())
    await gate.reached.wait()
    tale.world.discord.edit(said, "ALPHA")
    await tale.world.settle()
    gate.opened.set()
    await working

    assert keywords(tale.stored) == ["ALPHA"]


async def test_a_merge_whose_input_is_erased_while_it_is_written_is_not_saved(tale):
    tale.padding = "and so on " * 100
    await tale.tell("SECRET", author=tale.world.cleo)
    await tale.scene()
    await tale.scene("ALPHA")
    await tale.command("scene hide", scene="1")
    tale.world.model.will(gate := Gate(), "Of SECRET.")
    working = asyncio.create_task(tale.work())
    await gate.reached.wait()
    await tale.command("privacy erase", user=tale.world.cleo, confirm=True)
    gate.opened.set()
    await working

    assert keywords(tale.stored) == ["ALPHA"]


async def test_what_a_person_wrote_is_set_aside_when_the_scene_changes_and_only_erasure_deletes_it(tale):
    world, secret = tale.world, await secret_told(tale)
    await tale.command("scene edit", scene="1", text="MINE, with the SECRET")
    await tale.work()
    assert "recap: MINE" in await tale.command("privacy view", user=world.cleo)
    world.discord.delete(secret)
    await world.settle()
    await tale.work()
    assert keywords(await tale.recap()) == ["ALPHA", "BRAVO"]
    assert "since Ben wrote version 2, which is set aside" in await tale.command("scene list")

    await tale.command("scene use", scene="1", version=2)
    await tale.work()
    assert "MINE" in await tale.recap()
    await tale.command("privacy erase", user=world.cleo, confirm=True)
    assert b"SECRET" not in world.stored_bytes()


async def test_recaps_outlast_retention_but_not_erasure(tale):
    world = tale.world
    await secret_told(tale)
    await tale.command("scene edit", scene="2", text="MINE")
    await world.configure(retention_days=1)
    world.clock.advance(2 * DAY)
    await world.run_periodic_task("housekeeping")
    await tale.work()
    assert world.query("SELECT * FROM messages") == []
    assert keywords(await tale.recap()) == ["ALPHA", "SECRET", "MINE"]
    assert "Version 2" in await tale.command("scene redo", scene="1")

    await tale.command("privacy erase", user=world.cleo, confirm=True)
    assert keywords(await tale.recap()) == ["MINE"]
    assert b"SECRET" not in world.stored_bytes()


async def test_a_scenes_name_is_the_words_of_whoever_gave_it(tale):
    cleo = tale.world.cleo
    await tale.scene("one", name="MINE")
    await tale.scene("two", name="SECRET1", user=cleo)
    await tale.command("scene rename", user=cleo, scene="3", name="SECRET2")
    assert {"SECRET1", "SECRET2"} <= set(keywords(await tale.command("privacy view", user=cleo)))

    await tale.command("privacy optout", user=cleo)
    await tale.command("scene rename", user=cleo, scene="1", name="SECRET3")
    assert keywords(await tale.command("scene list")) == ["MINE"]
    await tale.command("privacy erase", user=cleo, confirm=True)
    assert keywords(await tale.command("scene list")) == ["MINE"]
    assert b"SECRET" not in tale.world.stored_bytes()


async def test_a_recap_stays_in_its_conversation_and_goes_with_its_group(tale):
    world = tale.world
    tale.channel = world.discord.channel(world.server, "hidden", is_hidden=True)
    await tale.scene("SECRET")
    assert "SECRET" in await tale.recap()

    tale.channel = world.general
    seen = [await world.prompt(), *[await tale.command(each) for each in ("scene list", "scene show", "privacy view")]]
    assert "SECRET" not in "".join(seen)
    [(group_id,)] = world.query("SELECT id FROM groups")
    await world.bot.services.eraser.purge(group_id, world.clock())
    assert world.query("SELECT 1 FROM recaps UNION SELECT 1 FROM jobs UNION SELECT 1 FROM recap_spans") == []


async def test_a_swipes_recaps_go_and_come_back_with_it(tale):
    tale.world.model.will("FIRST")
    await tale.scene("@bot ALPHA")
    tale.world.model.will("SECOND")
    await tale.swipe("retry")
    assert "FIRST" not in tale.world.model.last.text + await tale.command("scene show")
    await tale.work()
    assert keywords(await tale.command("scene show")) == ["ALPHA", "SECOND"]

    await tale.swipe("swipe previous")
    await tale.work()
    assert (keywords(await tale.recap()), len(tale.calls)) == (["ALPHA", "FIRST"], 2)


@pytest.mark.parametrize("is_personal", [True, False])
async def test_an_old_reply_is_redone_without_what_came_later_which_comes_back(tale, is_personal):
    world = tale.world
    tale.channel = world.discord.dm(world.ben) if is_personal else world.general
    await tale.scene("@bot ALPHA")
    [question] = await tale.scene("@bot BRAVO")
    await tale.scene("@bot LATER")
    await tale.swipe("retry", message=str(question.id))
    assert "LATER" not in world.model.last.text
    await tale.work()
    assert ("LATER" in await tale.command("scene show")) is not is_personal

    calls = len(tale.calls)
    await tale.swipe("swipe previous", message=str(question.id))
    await tale.work()
    assert (keywords(await tale.command("scene show")), len(tale.calls)) == (["ALPHA", "BRAVO", "LATER"], calls)


async def test_doctor_finds_a_recap_that_is_out_of_step_and_has_it_remade(tale):
    world = tale.world
    await secret_told(tale)
    await tale.command("scene edit", scene="2", text="MINE")
    await tale.work()
    [(group_id,)] = world.query("SELECT id FROM groups")
    assert await world.storage.group(group_id).scene_recaps.defects() == []
    await world.execute("UPDATE provenance_sources SET revision = 9 WHERE message_seq = 1")

    found = await kith(world, "doctor")
    assert (found.status, "FAIL  Recaps: a passage recap in discord:" in found.out) == (1, True)
    assert (await kith(world, "doctor", "--repair", "recaps")).status == 0
    await world.storage.directory.refresh()
    assert keywords(tale.stored) == ["BRAVO", "MINE"]
    await tale.work()
    assert keywords(await tale.command("scene show")) == ["ALPHA", "SECRET", "MINE"]
