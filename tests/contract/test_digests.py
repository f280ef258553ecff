"""Digests on a schedule."""

import asyncio
import re

import pytest

from bot.core.clock import DAY, HOUR, MINUTE
from repositories.work.schedule_delivery import ScheduleDeliveryRepository
from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Terminal
from tests.contract.test_conversations import everywhere
from tests.support.model import Calls, Refuses

on_discord = pytest.mark.parametrize("kind", [Discord])


def sums_up(request):
    """One point for each line about a trip, which cites it."""
    points = [f"- News of {what} [{number}]" for number, what in re.findall(r"\[(\d+)\].*trip to (.+)", request.text)]
    return ["\n".join(points) if "Sum up" in request.text else "Okay."]


async def talk(on, chat, place, lines=4):
    for text in (f"the trip to {place}", *["good"] * (lines - 1)):
        await on.say(chat, "Ben", text)


async def wait(on, *steps):
    for milliseconds in steps:
        on.world.clock.advance(milliseconds)
        await on.world.run_periodic_task("schedules")
        await on.settle()


def digests(on, chat):
    shown = on._output.getvalue().split("📰") if isinstance(on, Terminal) else on.replies(chat)
    return [each for each in shown if re.search(r"Digest `\w+`: ", each)]


@pytest.fixture
async def scheduled(on, chat, model):
    model.responder = sums_up
    if isinstance(on, Terminal):
        on.world.bot.intake.serve_workspace(chat.workspace.id)
    answer = await on.command(chat, "Olga", "remind digest", when="every 12 hours")
    return re.search(r"`(\w{4})`", answer)[1]


@everywhere
async def test_each_digest_has_the_news_since_the_last_and_a_quiet_period_has_none(on, chat, model, scheduled):
    await talk(on, chat, "Oslo")
    await wait(on, 12 * HOUR)
    asked = len(model.requests)
    await wait(on, 12 * HOUR - MINUTE)
    await talk(on, chat, "Rome")  # on the border between two periods
    asked += 4 * isinstance(on, Terminal)
    await wait(on, MINUTE)
    assert (len(digests(on, chat)), len(model.requests)) == (1, asked)
    await wait(on, 12 * HOUR)

    first, second = digests(on, chat)
    assert "News of Oslo" in first
    assert "News of Rome" in second
    assert "Oslo" not in second
    assert "Digest" not in model.last.text
    assert "I post a digest" in await on.command(chat, "Olga", "remind list")
    assert "Cancelled" in await on.command(chat, "Olga", "remind cancel", id=scheduled)


@on_discord
async def test_an_admin_asks_for_one_in_plain_words_and_a_swipe_undoes_it(on, chat, model):
    for who, text, is_offered in [
        ("Olga", "summarise today", False),
        ("Ben", "post a digest here every Friday at 5", False),
        ("Olga", "post a summary here every Friday at 5", True),
    ]:
        await on.say(chat, who, f"@bot {text}")
        assert ("schedule_digest" in model.last.tools) is is_offered
    model.will(Calls("schedule_digest", {"when": "every Friday at 5pm"}))
    await on.say(chat, "Olga", "@bot in the afternoon")
    assert "17:00" in on.replies(chat)[-1]
    assert "digest" in await on.command(chat, "Olga", "remind list")

    await on.command(chat, "Olga", "retry")
    await on.settle()

    assert "no reminders" in await on.command(chat, "Olga", "remind list")
    assert "admin" in await on.command(chat, "Ben", "remind digest", when="every day at 8am")


@on_discord
async def test_it_is_one_message_with_links_from_what_the_channel_may_see_by_then(on, chat, scheduled):
    far = on.world.discord
    staff, plans = far.channel(chat.server, "staff"), far.channel(chat.server, "plans")
    await talk(on, staff, "Bern")
    for number in range(12):
        await talk(on, plans, f"town {number} with @everyone, " + "and so on " * 12, lines=1)
    far.set_hidden(staff, True)
    await on.settle()
    await wait(on, 12 * HOUR)

    [digest] = on.replies(chat)
    assert "town 0" in digest
    assert f"/{plans.id}/{plans.messages[0].id}" in digest
    assert "Bern" not in digest
    assert "staff" not in digest
    assert "town 11" not in digest


@on_discord
@pytest.mark.parametrize("recovers", [True, False])
async def test_a_failing_model_is_tried_again_and_then_done_without(on, chat, model, scheduled, recovers):
    await talk(on, chat, "Oslo")
    model.responder = lambda _: [Refuses(400)]
    await wait(on, 12 * HOUR)
    assert not digests(on, chat)
    assert "try again" in await on.command(chat, "Olga", "remind list")
    if recovers:
        model.responder = sums_up
    await wait(on, 5 * MINUTE, 5 * MINUTE)

    [digest] = digests(on, chat)
    assert ("News of Oslo" if recovers else "I have no summary") in digest


@pytest.mark.parametrize("kind", [Discord, LinkedDevice])
async def test_downtime_and_a_crash_after_the_send_leave_one_digest(on, chat, scheduled, monkeypatch):
    async def crash(*_, **__):
        raise asyncio.CancelledError

    await talk(on, chat, "Oslo")
    on.world.clock.advance(DAY + HOUR)
    await talk(on, chat, "Rome")
    with monkeypatch.context() as patch:
        patch.setattr(ScheduleDeliveryRepository, "move_on", crash)
        await wait(on, DAY, MINUTE)
    await wait(on, HOUR)
    await talk(on, chat, "Bern")
    await wait(on, 10 * HOUR)

    first, second = digests(on, chat)
    assert "Oslo" in first
    assert "Rome" in first
    assert "Bern" in second
    assert "Rome" not in second


@pytest.mark.parametrize("kind", [CloudApi])
async def test_it_waits_for_whatsapps_window_at_no_cost(on, chat, model, scheduled):
    await talk(on, chat, "Oslo")
    await wait(on, 2 * DAY + HOUR)
    assert (on.replies(chat), model.requests) == ([], [])

    await on.say(chat, "Cleo", "hello again")
    await wait(on, MINUTE, MINUTE)

    assert ["News of Oslo" in each for each in on.replies(chat)] == [True]


@on_discord
async def test_a_used_up_budget_is_not_passed(on, chat, model):
    on.world.clock.advance(DAY - on.world.clock() % DAY + HOUR)  # so that the day's budget is not renewed
    await on.command(chat, "Olga", "remind digest", when="every 12 hours")
    await on.command(chat, "Olga", "config set", key="budget", value="1 tokens/day")
    await talk(on, chat, "Oslo")
    await on.say(chat, "Ben", "@bot hello")
    asked = len(model.requests)
    await wait(on, 12 * HOUR, 5 * MINUTE, 5 * MINUTE)

    assert ["I have no summary" in each for each in digests(on, chat)] == [True]
    assert len(model.requests) == asked


@on_discord
async def test_plain_words_move_it_without_a_gap_and_end_it(on, chat, model, scheduled):
    await wait(on, 12 * HOUR)
    await talk(on, chat, "Oslo")
    model.will(Calls("schedule_digest", {"when": "every 2 hours", "moves": True}))
    await wait(on, 5 * HOUR)
    await on.say(chat, "Olga", "@bot make the digest every 2 hours")
    await wait(on, 2 * HOUR)
    assert ["News of Oslo" in each for each in digests(on, chat)] == [True]

    model.will(Calls("schedule_digest", {"when": "cancel"}))
    await on.say(chat, "Olga", "@bot stop the digest")

    assert "no reminders" in await on.command(chat, "Olga", "remind list")


@on_discord
async def test_a_second_digest_names_the_first_and_never_shares_its_time(on, chat):
    async def schedule(when):
        return await on.command(chat, "Olga", "remind digest", when=when)

    first = re.search(r"`(\w{4})`", await schedule("every day 8am"))[1]
    assert "already posted here" in await schedule("daily at 08:00")
    assert f"`{first}` (every day 8am" in await schedule("every day 7pm")
    assert "already posted here" in await on.command(chat, "Olga", "remind move", id=first, when="every day 7pm")
    assert (await on.command(chat, "Olga", "remind list")).count("I post a digest") == 2


@on_discord
async def test_small_talk_elsewhere_is_no_news_but_a_single_announcement_is(on, chat, scheduled):
    plans = on.world.discord.channel(chat.server, "plans")
    for count, text in enumerate(("lol", "the ferry is cancelled")):
        await on.say(plans, "Ben", text)
        await wait(on, 12 * HOUR)
        assert len(digests(on, chat)) == count
