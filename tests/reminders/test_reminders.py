import asyncio

import pytest

from bot.core.clock import DAY, HOUR, MINUTE
from repositories.work.schedule_delivery import ScheduleDeliveryRepository
from tests.reminders.conftest import id_in, listed, only_pinged, remind, wait
from tests.support.model import Calls
from tests.support.process import kith


async def test_it_goes_out_once_without_the_model_pings_only_its_owner_and_can_be_talked_about(world):
    answer = await remind(world, "in 2 hours", f"feed the cat @everyone <@{world.cleo.id}>")
    await wait(world, 2 * HOUR - MINUTE)
    assert ("14:00 (UTC)" in answer, world.general.shown) == (True, [])
    await wait(world, MINUTE + 2000)
    await wait(world, DAY)

    [posted] = world.general.shown
    assert posted.startswith(f"<@{world.ben.id}> ⏰")
    assert "late" not in posted
    assert only_pinged(world, world.ben)
    assert (world.model.requests, world.query("SELECT * FROM provenance")) == ([], [])
    assert (await world.prompt(text="what was that about?")).count("feed the cat") == 1


async def test_the_members_zone_comes_before_the_groups(world):
    assert "No time zone is set" in await remind(world, "tomorrow 9am")
    await world.configure(timezone="Asia/Kolkata")
    assert "don't know" in (await world.command(world.cleo, "remind zone", name="EST")).text
    await world.command(world.cleo, "remind zone", name="tokyo")

    assert "09:00 (Asia/Kolkata)" in await remind(world, "9am")
    assert "09:00 (Asia/Tokyo)" in await remind(world, "9am", "tea", world.cleo)
    await wait(world, 12 * HOUR)
    assert [text[-3:] for text in world.general.shown] == ["tea"]
    assert only_pinged(world, world.cleo)
    assert "Asia/Kolkata" in (await world.command(world.cleo, "remind zone", name="default")).text


async def test_the_tool_sets_one_that_outlives_the_request_and_refuses_a_doubtful_time(world):
    world.model.will(*(Calls("create_reminder", {"when": when, "text": "call mum"}) for when in ("5pm", "at 5")))
    request = await world.say(world.ben, "@bot remind me at 5pm to call mum")
    world.discord.delete(request)
    await world.settle()
    await wait(world, 5 * HOUR)

    understood, refused = world.model.last.results
    assert ("17:00 (UTC)" in understood, "5am or 5pm" in refused) == (True, True)
    assert [text.endswith("call mum") for text in world.general.shown] == [False, True]
    assert only_pinged(world, world.ben)


async def test_what_was_missed_comes_once_marked_late_and_then_keeps_its_time(world):
    await remind(world, "every day at 1pm")
    await world.kill()
    world.discord.say(world.general, world.cleo, "said meanwhile")
    world.clock.advance(3 * DAY)
    await world.start()
    await wait(world, 0)
    await wait(world, HOUR)

    assert ["This is late" in text for text in world.general.shown] == [True, False]
    assert only_pinged(world, world.ben)
    assert "said meanwhile" in await world.prompt()


@pytest.mark.parametrize(("status", "takes_effect"), [(503, False), (503, True), (403, False)])
async def test_an_outage_neither_loses_nor_doubles_it(world, status, takes_effect):
    await remind(world, "in 1 hour")
    world.discord.api.fail("send", status, takes_effect=takes_effect)
    await wait(world, HOUR)
    assert "I keep trying" in await listed(world)
    world.discord.api.nonces.clear()
    await wait(world, HOUR)
    await wait(world, HOUR)

    assert len(world.general.shown) == 1
    assert world.query("SELECT COUNT(*) FROM messages UNION ALL SELECT COUNT(*) FROM schedules") == [(1,), (0,)]
    assert only_pinged(world, world.ben)


@pytest.mark.parametrize("step", ["begin_send", "move_on"])
async def test_a_crash_on_either_side_of_the_send_neither_loses_nor_doubles_it(world, monkeypatch, step):
    async def hang(*_, **__):
        reached.set()
        await asyncio.Event().wait()

    reached = asyncio.Event()
    await remind(world, "in 1 hour")
    with monkeypatch.context() as patch:
        patch.setattr(ScheduleDeliveryRepository, step, hang)
        world.clock.advance(HOUR)
        await world.run_periodic_task("schedules")
        await reached.wait()
        await world.kill()
    world.discord.api.nonces.clear()
    await world.start()
    await wait(world, 5 * MINUTE)

    assert (len(world.general.shown), world.query("SELECT * FROM schedules")) == (1, [])
    assert only_pinged(world, world.ben)


async def test_listing_and_cancelling_obey_the_audience_and_the_owner(world):
    hidden = world.discord.channel(world.server, "staff", is_hidden=True)
    world.discord.set_viewer(hidden, world.ben, True)
    secret, public = id_in(await remind(world, "1h", "secret", channel=hidden)), id_in(await remind(world, "1h"))

    assert [each in await listed(world, world.ada) for each in (secret, public)] == [False, True]
    assert "no reminders" in await listed(world, world.cleo)
    assert set(await world.suggest(world.ben, "remind cancel", id="")) == {public, secret}
    for user, which in ((world.cleo, public), (world.ada, secret)):
        assert "no reminder or schedule with that id" in (await world.command(user, "remind cancel", id=which)).text
    await world.command(world.ada, "remind cancel", id=public)
    await world.command(world.ben, "remind cancel", hidden, id=secret.upper())
    await wait(world, DAY)
    assert world.general.shown == hidden.shown == []


async def test_a_hidden_one_is_skipped_and_kept_and_an_erased_one_is_gone(world):
    await remind(world, "1h")
    await world.command(world.ben, "privacy optout")
    await wait(world, HOUR)
    assert world.general.shown == []
    await world.command(world.ben, "privacy optin")
    await wait(world, HOUR)
    assert (len(world.general.shown), only_pinged(world, world.ben)) == (1, True)

    await remind(world, "1h", "see the oncologist")
    await world.command(world.ben, "remind zone", name="Europe/Lisbon")
    view = (await world.command(world.ben, "privacy view")).text
    assert ("reminder: see the oncologist" in view, "time zone: Europe/Lisbon" in view) == (True, True)
    await world.command(world.ben, "privacy erase", confirm=True)
    assert [word in world.stored_bytes() for word in (b"oncologist", b"Lisbon")] == [False, False]


async def test_they_are_bounded(world):
    assert "too often" in await remind(world, "every minute")
    assert "at most 500" in await remind(world, "1h", "x" * 501)
    answers = [await remind(world, f"{hours}h") for hours in range(1, 27)]

    assert ["already have 25" in answer for answer in answers[-2:]] == [False, True]
    assert "is set" in await remind(world, "1h", user=world.cleo)


async def test_a_terminals_reminder_is_left_to_that_terminal(world):
    set_in_a_terminal = await kith(world, "chat", "--group", "Mine", typed="/remind add in 2 hours to stretch\n")
    await wait(world, DAY)

    assert set_in_a_terminal.out.strip().endswith("**: stretch")
    assert world.query("SELECT wake_at = due_at FROM schedules") == [(1,)]
