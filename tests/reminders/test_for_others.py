"""Reminders for another member or for everyone, and moving and cancelling by talk."""

from zoneinfo import ZoneInfo

import pytest

from bot.core.clock import DAY, HOUR, MINUTE, to_datetime
from bot.core.timeparse.future import parse_future_time
from bot.core.timeparse.moving import parse_moved_time
from bot.core.timeparse.recurrence import next_due
from tests.reminders.conftest import id_in, listed, only_pinged, remind, wait
from tests.reminders.test_in_turns import redo, sets
from tests.support.model import Calls


async def remind_another(world, who="Cleo", when="1h", channel=None, user=None):
    return (await world.command(user or world.ben, "remind add", channel, when=when, text="bins", who=who)).text


async def test_the_named_member_alone_is_pinged_and_they_see_it_and_may_cancel_it(world):
    await world.say(world.cleo, "hello")
    await world.command(world.cleo, "remind zone", name="Tokyo")
    await world.command(world.cleo, "names add", nickname="Clee")
    first = await remind_another(world, "clee", "1pm")
    assert "22:00 (Asia/Tokyo)" in first
    await remind_another(world, f"<@{world.cleo.id}>")
    assert (await listed(world, world.cleo)).count("for Cleo (from Ben): bins") == 2
    await world.command(world.cleo, "remind cancel", id=id_in(first))
    await wait(world, HOUR)

    assert len(world.general.shown) == 1
    assert only_pinged(world, world.cleo)
    await remind_another(world)
    await world.command(world.cleo, "privacy erase", confirm=True)
    assert world.query("SELECT text FROM schedules UNION SELECT text FROM messages WHERE text LIKE '%bins%'") == []


async def test_one_for_everyone_pings_nobody_and_is_not_everyones_to_cancel(world):
    answer = await remind_another(world, "@everyone")
    assert "Only whoever set" in (await world.command(world.cleo, "remind cancel", id=id_in(answer))).text
    await wait(world, HOUR)

    assert world.general.shown[0].endswith("for everyone (from Ben): bins")
    assert not world.discord.api.violations


async def test_the_words_that_models_use_for_the_asker_and_for_everyone_are_understood(world):
    words = ("user", "the asker", "@room")
    world.model.will(*(Calls("create_reminder", {"when": "1h", "text": each, "who": each}) for each in words))
    await world.prompt()

    assert [(await listed(world, each)).count("\n") + 1 for each in (world.ben, world.cleo)] == [3, 1]


async def test_it_is_refused_for_someone_who_would_not_see_it_or_does_not_want_it(world):
    await world.say(world.cleo, "hello")
    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    assert "cannot read this conversation" in await remind_another(world, channel=hidden, user=world.ada)
    assert "only you can read" in await remind_another(world, channel=world.discord.dm(world.ben))
    for name in ("Sam Lee", "Sam Roy"):
        await world.say(world.discord.user(name), "hello")
    assert "Sam Lee, Sam Roy" in await remind_another(world, "Sam")
    await remind_another(world)
    await world.command(world.cleo, "privacy optout")
    assert await remind_another(world) == await remind_another(world, "Nobody")
    await wait(world, HOUR)

    assert world.general.shown == []


async def test_part_of_a_name_is_enough_only_if_nobody_else_can_be_meant(world):
    smith, silent, jones = (world.discord.user(name) for name in ("Dan Smith", "Dan", "Dan Jones"))
    await world.say(smith, "hello")

    async def asked(text, who):
        world.model.will(Calls("create_reminder", {"when": "1h", "text": "bins", "who": who}))
        await world.prompt(text=f"remind {text} of the bins")
        return world.model.last.results[0]

    for reading in ("@Dan", "Dan", "Dan Smith"):
        assert "not sure who" in await asked(f"<@{silent.id}>", reading)
    for user in (world.ben, smith):
        assert "not sure who" in await remind_another(world, "@Dan", user=user)
    assert world.query("SELECT text FROM schedules") == []
    for text in (f"<@{smith.id}>", "Dan"):
        assert "It is for Dan Smith" in await asked(text, "Dan")

    await world.say(jones, "hello")
    await world.command(jones, "privacy optout")
    assert "not sure who" in await remind_another(world, "Dan")
    assert "It is for Dan Smith" in await remind_another(world, "Dan Smith")


async def test_pestering_is_limited_however_it_is_spread_out(world):
    await world.say(world.cleo, "hello")
    assert "once a day" in await remind_another(world, when="every 2 hours")
    for _ in range(5):
        await remind_another(world, when="1 minute")
        await wait(world, MINUTE)
    assert "the limit" in await remind_another(world)
    await wait(world, DAY)

    assert "is set" in await remind_another(world)
    assert len(world.general.shown) == 5
    assert only_pinged(world, world.cleo)


@pytest.mark.parametrize(("when", "left"), [("7pm", ["19:00"]), ("cancel", [])])
async def test_a_swipe_undoes_a_move_or_a_cancellation(world, when, left):
    await world.prompt()
    assert "change_reminder" not in world.model.last.tools
    reminder_id = id_in(await remind(world, "tomorrow 5pm"))
    world.model.will(Calls("change_reminder", {"id": reminder_id, "when": when}))
    assert "feed the cat" not in await world.prompt(author=world.cleo)
    assert "no reminder" in world.model.last.results[0]

    world.model.will(Calls("change_reminder", {"id": reminder_id, "when": when}))
    await world.prompt()
    await wait(world, DAY + 6 * HOUR)
    pending = await listed(world)
    assert [each for each in ("17:00", "19:00") if each in pending] == left
    assert len(world.general.shown) == 3
    await redo(world, "retry")
    await wait(world, 0)
    assert f"`{reminder_id}` for Ben: feed the cat" in "".join(world.general.shown)
    assert only_pinged(world, world.ben)


@pytest.mark.parametrize(("when", "left"), [("5pm", 0), ("every day 5pm", 1)])
async def test_a_swipe_does_not_send_a_moved_reminder_again(world, when, left):
    world.model.will(Calls("change_reminder", {"id": id_in(await remind(world, when)), "when": "7pm"}))
    await world.prompt()
    await wait(world, 7 * HOUR)
    await redo(world, "retry")
    await wait(world, 0)

    assert "".join(world.general.shown).count("feed the cat") == 1
    assert (await listed(world)).count("19:00") == left
    assert only_pinged(world, world.ben)


async def test_setting_the_same_thing_again_says_that_there_are_two(world):
    world.model.will(sets())
    await world.prompt()
    world.model.will(sets("Call your mum", "7pm"), sets("water the fern"))
    await world.prompt()

    assert ["still set too" in each for each in world.model.last.results] == [True, False]
    assert "17:00 (UTC) says much the same" in world.general.shown[-1]


@pytest.mark.parametrize(
    ("old", "new", "coming"),
    [
        ("Monday 5pm", "19時", ["Mon 19:00"]),
        ("Monday 5pm", "Tuesday", ["Tue 17:00"]),
        ("Monday 5pm", "in 1 hour", ["Thu 13:00"]),
        ("Monday 5pm", "an hour later", ["Mon 18:00"]),
        ("Monday 5pm", "2 days earlier", ["Sat 17:00"]),
        ("Monday 5pm", "30分早めて", ["Mon 16:30"]),
        ("Monday 5pm", "7", ["Mon 19:00"]),
        ("Monday 5pm", "to Tuesday at 7:30 instead", ["Tue 19:30"]),
        ("Monday 8am", "at 6", ["Mon 06:00"]),
        ("Monday 5pm", "same time Tuesday", ["Tue 17:00"]),
        ("every Monday 5pm, 2 times", "30 minutes earlier", ["Mon 16:30", "Mon 16:30"]),
        ("every Monday 5pm", "every Friday until 10 January", ["Fri 17:00", "Fri 17:00"]),
        ("every Monday 9am, 2 times", "7pm", ["Mon 19:00", "Mon 19:00"]),
        ("every day 5pm until Saturday", "8am", ["Fri 08:00", "Sat 08:00"]),
    ],
)
def test_what_a_move_leaves_out_stays(old, new, coming):
    now, zone = 12 * HOUR + 20818 * DAY, ZoneInfo("UTC")  # a Thursday
    timing = parse_moved_time(new, parse_future_time(old, now, zone).timing, now, zone).timing
    times = [timing.due_at]
    while then := next_due(timing, times[-1]):
        times.append(then)

    assert [f"{to_datetime(each, zone):%a %H:%M}" for each in times] == coming
