import asyncio
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bot.commands.framework.text_syntax import read_options
from bot.commands.general.catchup import catch_up
from bot.core.clock import DAY, HOUR, MINUTE, to_datetime, to_milliseconds
from bot.core.timeparse.past import parse_past_time
from bot.providers.streaming import StreamingModel
from bot.services.catchup import CATCHUP_MINUTES, CATCHUPS_OF_A_MEMBER, MOST_SECTIONS
from tests.support.discord_objects import PRIVATE_THREAD, PUBLIC_THREAD
from tests.support.loopback import eventually
from tests.support.model import Gate, Refuses


async def chatter(world, word, channel=None, count=5):
    said = [world.discord.say(channel or world.general, world.cleo, f"{word} {number}") for number in range(count)]
    await world.settle()
    return said


async def catchup(world, user=None, **options):
    answer = await world.command(user or world.ben, "catchup", **options)
    await world.settle()
    assert answer.is_private
    return answer.text


def words(text):
    return set(re.findall("[a-z]+word", text))


async def test_it_sums_up_what_came_after_the_members_last_message_with_links(world):
    await chatter(world, "oldword")
    await world.say(world.ben, "bye")
    said = await chatter(world, "newword")
    await world.say(world.ada, f"<@{world.ben.id}> bring the keys")
    world.model.will("<think>Hm.</think>- Lunch is at one [3]\n- Invented [99]")

    text = await catchup(world)

    assert words(world.model.last.text) == {"newword"}
    assert re.search(rf"general.*messages: 6 · Cleo, Ada.*/{said[0].id}>", text)
    assert re.search(rf"- Lunch is at one .*/{said[2].id}>\)\n- Invented\n> Ada: @Ben bring the keys", text)
    assert "Hm" not in text


async def test_since_a_time_and_with_nothing_new(world):
    await chatter(world, "oldword", count=1)
    world.clock.advance(2 * DAY)
    await chatter(world, "newword", count=2)
    assert words(await catchup(world)) == {"newword"}  # Ben has never spoken
    assert words(await catchup(world, since="3 days")) == {"oldword", "newword"}

    assert "nothing new since you last spoke" in await catchup(world, world.cleo)
    assert "can't read that" in await catchup(world, since="whenever")
    assert world.model.requests == []


async def test_a_member_hears_of_just_the_conversations_that_they_can_read(world):
    discord, server = world.discord, world.server
    staff, players = (discord.channel(server, name, is_hidden=True) for name in ("staff", "players"))
    party = discord.channel(server, "party")
    discord.set_viewer(players, world.ben, True)
    discord.set_viewer(party, world.ben, False)
    places = {
        "staffword": staff,
        "playersword": players,
        "partyword": party,
        "threadword": discord.channel(server, "side", PUBLIC_THREAD, players),
        "secretword": discord.channel(server, "secret", PRIVATE_THREAD, world.general),
        "openword": world.general,
        "foreignword": discord.channel(discord.server("Elsewhere"), "general"),
    }
    for word, channel in places.items():
        await chatter(world, word, channel)
    world.model.responder = lambda request: [f"- {' '.join(words(request.text))} [1]"]

    assert words(await catchup(world)) == {"playersword", "threadword", "openword"}
    assert [len(words(request.text)) for request in world.model.requests] == [1, 1, 1]
    assert words(await catchup(world, world.ada)) == {"partyword", "openword"}


async def test_it_is_useful_when_the_model_fails(world):
    said = await chatter(world, "newword")
    world.model.will(Refuses(400, "secret detail"))

    text = await catchup(world)

    assert re.search(rf"no summary.*> Cleo: newword 4 .*/{said[-1].id}>", text, re.DOTALL)
    assert "secret" not in text
    assert "provider refused" in text

    await world.prompt(author=world.ada)
    await world.configure(budget="1 tokens/day")
    assert "a budget is used up" in await catchup(world)


async def test_it_covers_every_conversation_or_names_it_and_is_rate_limited(world):
    for number in range(MOST_SECTIONS + 2):
        await chatter(world, "busyword", world.discord.channel(world.server, f"room{number:02}"), count=4)
    text = await catchup(world)
    assert len(set(re.findall(r"room\d\d", text))) == MOST_SECTIONS + 2
    assert "Not shown (2): room16, room17" in text
    assert len(world.model.requests) == MOST_SECTIONS

    answers = [await catchup(world) for _ in range(CATCHUPS_OF_A_MEMBER)]
    assert ["try again" in answer for answer in answers] == [False] * (CATCHUPS_OF_A_MEMBER - 1) + [True]
    assert len(world.model.requests) == MOST_SECTIONS  # the summaries were kept
    world.clock.advance(CATCHUP_MINUTES * MINUTE)
    assert "try again" not in await catchup(world)


async def test_it_takes_a_channel_and_dates_what_spans_days(world):
    plans, staff = (world.discord.channel(world.server, name, is_hidden=name == "staff") for name in ("plans", "staff"))
    await chatter(world, "generalword")
    await chatter(world, "staffword", staff)
    await chatter(world, "planword", plans)
    day = f"{to_datetime(world.clock(), UTC):%Y-%m-%d}"
    world.clock.advance(2 * DAY)
    await chatter(world, "planword", plans)
    world.model.will("- Braga it is [1]")

    assert f"- {day}: Braga it is" in await catchup(world, since="3 days", channel="#Plans")
    assert [(words(request.text), day in request.text) for request in world.model.requests] == [({"planword"}, True)]
    assert "No channel called staff" in await catchup(world, channel="staff")
    assert set(await world.suggest(world.ben, "catchup", channel="")) == {"general", "plans"}


def test_a_typed_time_needs_no_quotes():
    assert read_options(catch_up, "3 days channel:plans") == {"since": "3 days", "channel": "plans"}
    assert read_options(catch_up, "last night") == {"since": "last night"}


async def test_what_is_withdrawn_before_or_during_the_summary_stays_out(world):
    await world.say(world.ada, "optedword")
    await world.command(world.ada, "privacy optout")
    await chatter(world, "keptword")
    regretted = await world.say(world.cleo, "regrettedword")
    world.model.will(gate := Gate(), "- regrettedword [6]")
    asking = asyncio.create_task(catchup(world))
    await gate.reached.wait()
    world.discord.delete(regretted)
    await eventually(lambda: world.query("SELECT * FROM tombstones"))
    gate.opened.set()

    assert words(await asking) == {"keptword"}
    assert "optedword" not in world.model.last.text


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("2h", "05-10 10:00"),
        ("1h 30min ago", "05-10 10:30"),
        ("1.5 Days", "05-09 00:00"),
        ("9am", "05-10 09:00"),
        ("14:30", "05-09 14:30"),
        ("today", "05-10 00:00"),
        ("yesterday at 8 pm", "05-09 20:00"),
        ("2025-05-03 18:05", "05-03 18:05"),
        ("an hour ago", "05-10 11:00"),
        ("the last 3 hours", "05-10 09:00"),
        ("monday", "05-05 00:00"),
        ("last saturday at half past six pm", "05-03 18:30"),
        ("noon", "05-10 12:00"),
        ("since last night", "05-09 18:00"),
        ("last week", "04-28 00:00"),
        ("2 months", "03-10 12:00"),
        ("19.4.", "04-19 00:00"),
        ("9am UTC", "05-09 18:00"),
        *((typed, None) for typed in ("tomorrow", "in 2 hours", "next monday", "every day", "monday until friday")),
        *((typed, None) for typed in ("", "5", "25:00", "13am", "today 14:30", "2031-01-01", "2025-02-31", "soon")),
    ],
)
def test_reading_a_time(typed, expected):
    zone = ZoneInfo("Asia/Tokyo")
    since = parse_past_time(typed, to_milliseconds(datetime(2025, 5, 10, tzinfo=zone)) + 12 * HOUR, zone)

    assert (since and f"{to_datetime(since, zone):%m-%d %H:%M}") == expected


async def test_a_tiny_model_is_not_asked_to_sum_up(world, monkeypatch):
    monkeypatch.setattr(StreamingModel, "is_tiny", True)
    await chatter(world, "newword")

    assert "newword 4" in await catchup(world)
    assert world.model.requests == []
