"""What was said, edited and deleted while the bot was not running."""

import asyncio
from datetime import UTC
from unittest.mock import AsyncMock

import pytest

from bot.chat.history import verifier
from bot.chat.history.missed import MissedMessageReader
from bot.core.clock import DAY, HOUR, to_datetime
from bot.platforms.discord.history import DiscordHistory
from tests.history.support import chatter, fill_past, found, requests, stored, work_in_the_background
from tests.reminders.conftest import only_pinged
from tests.support.discord_objects import FORUM, PRIVATE_THREAD, PUBLIC_THREAD
from tests.support.loopback import eventually
from tests.support.model import Calls
from tests.support.process import kith

BOAT, QUESTION = "the boat is called Marigold", "what is the boat called?"


@pytest.fixture
async def lounge(world):
    return world.discord.channel(world.server, "lounge")


@pytest.fixture
async def far_back(world, lounge):
    """A message in another channel, with more than a page after it. The bot is down."""
    message = await world.say(world.cleo, BOAT, lounge)
    chatter(world, lounge, 150)
    await world.settle()
    await world.kill()
    world.clock.advance(DAY)
    return message


async def test_a_gap_of_any_length_is_closed_even_if_the_bot_dies_on_the_way(world):
    await world.say(world.ben, "good morning")
    await world.kill()
    chatter(world, world.general, 1300)
    await world.start()
    await world.say(world.ben, "stored after the gap")
    assert stored(world) == 500

    await world.start()
    await work_in_the_background(world)
    assert stored(world) == 1300
    assert world.query("SELECT * FROM gaps") == world.query("SELECT * FROM absences") == []


async def test_a_recent_question_deep_in_a_gap_is_answered_once(world):
    await world.say(world.ben, "good morning")
    await world.kill()
    world.discord.say(world.general, world.ben, "@bot anyone there?")
    chatter(world, world.general, 600)
    for _ in range(2):
        await world.start()
        await work_in_the_background(world)

    assert world.general.shown == ["Okay."]


async def test_a_gap_that_could_not_be_read_outlasts_later_messages_and_a_restart(world):
    await world.say(world.ben, "good morning")
    await world.kill()
    chatter(world, world.general, 150)
    world.discord.api.fail("history", 403, 50001, times=100)
    await world.start()
    chatter(world, world.general, 120, "later")
    await world.settle()
    world.discord.api.mend()
    await world.start()
    await work_in_the_background(world)

    assert (stored(world), stored(world, "later")) == (150, 120)


async def test_a_reminder_that_went_out_while_no_events_came_does_not_hide_the_gap(world):
    await world.say(world.ben, "good morning")
    await world.command(world.ben, "remind add", when="in 1 hour", text="feed the cat")
    world.discord.sessions.clear()
    chatter(world, world.general, 150)
    world.clock.advance(2 * HOUR)
    await world.run_periodic_task("schedules")
    await eventually(lambda: world.query("SELECT 1 FROM messages WHERE rule = 'reminder'"))
    assert only_pinged(world, world.ben)
    chatter(world, world.general, 10, "later")
    await world.start()

    assert stored(world) == 150


async def test_a_gap_is_tried_again_after_a_refusal(world):
    await world.say(world.ben, "good morning")
    await world.kill()
    chatter(world, world.general, 550)
    await world.start()
    world.discord.api.fail("history", 403, 50001)
    await work_in_the_background(world)
    assert stored(world) == 500

    world.clock.advance(2 * HOUR)
    await work_in_the_background(world)
    assert stored(world) == 550


@pytest.mark.parametrize("kind", [PUBLIC_THREAD, PRIVATE_THREAD])
@pytest.mark.parametrize("is_archived", [False, True])
async def test_a_thread_that_began_meanwhile_is_read_whole(world, kind, is_archived):
    await world.say(world.ben, "good morning")
    await world.kill()
    thread = world.discord.thread(world.general, "Regatta", world.cleo, kind)
    chatter(world, thread, 220)
    if is_archived:
        world.discord.archive(thread)
    world.clock.advance(3 * DAY)
    await world.start()
    await world.say(world.ben, "this must not hide when the bot last listened")
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 220
    assert world.query("SELECT text FROM messages WHERE rule = 'title'") == [("[thread] Regatta",)]


async def test_an_absence_opens_nothing_from_before_it(world, lounge):
    fill_past(world, lounge, 10, days_ago=30)
    old = world.discord.thread(world.general, "Old", world.cleo, at=world.clock() - 30 * DAY)
    fill_past(world, old, 10, days_ago=30)
    world.discord.archive(old)
    await world.say(world.ben, "good morning")
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 0


async def test_a_gap_does_not_reach_back_to_before_the_bot_joined(stage):
    fill_past(stage, stage.general, 1, days_ago=30, word="first")
    await stage.start()
    await stage.command(stage.ada, "group backfill", confirm=True)
    await stage.run_periodic_task("backfill")
    await stage.kill()
    chatter(stage, stage.general, 300)
    stage.server.joined_at = to_datetime(stage.clock(), UTC).isoformat()
    await stage.start()
    await work_in_the_background(stage)

    assert stored(stage) == 100


async def test_changes_in_a_quiet_channel_are_found_unasked(world, lounge):
    deleted, edited, _ = [await world.say(world.cleo, text, lounge) for text in ("alpha", "bravo", "charlie")]
    await world.kill()
    world.discord.delete(deleted)
    world.discord.edit(edited, "delta")
    await world.start()
    await work_in_the_background(world)

    assert world.query("SELECT text FROM messages ORDER BY sent_at") == [("delta",), ("charlie",)]


async def test_a_channel_that_was_emptied_is_told_from_one_whose_history_is_withheld(world, lounge):
    await world.say(world.cleo, "kept", lounge)
    emptied = await world.say(world.cleo, "gone")
    await world.kill()
    world.discord.delete(emptied)
    lounge.withholds_history = True
    await world.start()
    await work_in_the_background(world)

    assert world.query("SELECT text FROM messages") == [("kept",)]


async def test_a_message_that_arrives_while_a_page_is_on_its_way_is_not_taken_for_deleted(world, monkeypatch):
    await world.say(world.cleo, BOAT)
    await world.start()
    await world.say(world.cleo, "caught up")
    world.bot.intake.reader.checked.reset(f"discord:{world.general.id}", world.clock())
    page_from = DiscordHistory.page_from

    async def slowly(*arguments):
        monkeypatch.undo()
        page = await page_from(*arguments)
        world.discord.say(world.general, world.ben, "line just now")
        await eventually(lambda: stored(world))
        return page

    monkeypatch.setattr(DiscordHistory, "page_from", slowly)
    assert "Marigold" in await found(world, "boat")
    assert stored(world) == 1


@pytest.mark.parametrize("way", ["recall", "command", "tool", "pages", "catchup"])
@pytest.mark.parametrize("change", ["deleted", "edited", "none"])
async def test_an_old_message_is_checked_before_it_is_shown_again(world, far_back, way, change):
    if change == "deleted":
        world.discord.delete(far_back)
    elif change == "edited":
        world.discord.edit(far_back, "the boat is called Petrel")
    await world.start()
    await work_in_the_background(world)

    if way == "recall":
        shown = await world.prompt(text=QUESTION)
    elif way == "command":
        shown = await found(world, "boat")
    elif way in ("tool", "pages"):
        call = Calls("search_memory", {"query": "boat"}) if way == "tool" else Calls("read_history", {"after": "2020"})
        world.model.will(call)
        await world.prompt()
        shown = world.model.last.text
    else:
        await world.command(world.ben, "catchup", since="2 days")
        shown = world.model.last.text
    assert ("Marigold" in shown, "Petrel" in shown) == (change == "none", change == "edited")


async def test_the_history_window_is_checked_beyond_the_newest_page(world, lounge):
    await world.configure(history_messages=400, context_tokens=50_000)
    deleted, edited = await world.say(world.cleo, "alpha", lounge), await world.say(world.cleo, "bravo", lounge)
    chatter(world, lounge, 150)
    await world.settle()
    await world.kill()
    world.discord.delete(deleted)
    world.discord.edit(edited, "charlie")
    await world.start()

    prompt = await world.prompt(lounge)
    assert ("alpha" in prompt, "bravo" in prompt, "charlie" in prompt) == (False, False, True)


async def test_the_brief_of_other_channels_is_checked(world, lounge):
    deleted, _ = await world.say(world.cleo, "alpha", lounge), await world.say(world.cleo, "bravo", lounge)
    await world.kill()
    world.discord.delete(deleted)
    await world.start()

    prompt = await world.prompt()
    assert ("alpha" in prompt, "bravo" in prompt) == (False, True)


async def test_a_message_is_checked_only_once(world, far_back):
    await world.start()
    await found(world, "boat")
    before = requests(world)

    assert "Marigold" in await found(world, "boat")
    assert requests(world) == before


async def test_a_slow_check_holds_up_no_reply_and_its_message_is_left_out_until_it_ends(world, far_back, monkeypatch):
    await world.start()
    page_from, answers = DiscordHistory.page_from, asyncio.Event()

    async def slowly(*arguments):
        await answers.wait()
        return await page_from(*arguments)

    monkeypatch.setattr(DiscordHistory, "page_from", slowly)
    monkeypatch.setattr(verifier, "DEADLINE_SECONDS", 0)
    world.discord.say(world.general, world.ben, f"@bot {QUESTION}")
    await eventually(lambda: world.general.shown)
    assert "Marigold" not in world.model.last.text

    answers.set()
    await world.settle()
    assert "Marigold" in await found(world, "boat")


async def test_a_bot_that_may_not_read_history_keeps_its_recall(world, far_back):
    far_back.channel.withholds_history = True
    await world.start()

    assert "Marigold" in await world.prompt(text=QUESTION)


@pytest.mark.parametrize("what", ["thread", "channel"])
@pytest.mark.parametrize("noticed", ["at once", "in the background", "when it would be shown"])
async def test_a_deleted_thread_or_channel_is_forgotten(world, lounge, what, noticed):
    thread = world.discord.thread(lounge, "Boats", world.cleo)
    await world.say(world.cleo, "stays with the channel", lounge)
    await world.say(world.cleo, BOAT, thread)
    world.discord.archive(thread)
    await (world.settle() if noticed == "at once" else world.kill())
    world.discord.remove(thread if what == "thread" else lounge)
    await (world.settle() if noticed == "at once" else world.start())

    if noticed == "when it would be shown":
        assert "Marigold" not in await world.prompt(text=QUESTION)
        return
    if noticed == "in the background":
        await work_in_the_background(world)
    assert world.query("SELECT text FROM messages") == [("stays with the channel",)] * (what == "thread")


async def test_threads_that_stayed_archived_cost_no_request_each(world):
    forum = world.discord.channel(world.server, "help", FORUM)
    for number in range(5):
        post = world.discord.thread(forum, f"Post {number}", world.cleo)
        await world.say(world.cleo, f"line {number}", post)
        world.discord.archive(post)
    await world.say(world.cleo, "good night")
    await world.start()
    before = requests(world)
    await work_in_the_background(world)

    assert (requests(world) - before, stored(world)) == (1, 5)


@pytest.mark.parametrize("later", [0, 99])
async def test_the_message_that_a_thread_was_started_from_is_not_taken_for_deleted(world, later):
    original = world.discord.said(world.general, world.cleo, BOAT, world.clock())
    thread = world.discord.channel(world.server, "Boats", PUBLIC_THREAD, world.general, channel_id=original.id)
    reference = world.general.where | {"message_id": original.id}
    await world.say(world.cleo, "", thread, type=21, message_reference=reference, referenced_message=original.json())
    chatter(world, thread, later)
    await world.settle()
    await world.start()
    await found(world, "boat", thread)
    await world.command(world.ada, "group backfill", confirm=True)
    await world.run_periodic_task("backfill")

    assert (BOAT,) in world.query(f"SELECT text FROM messages WHERE conversation_id = 'discord:{thread.id}'")


@pytest.mark.parametrize("kind", ["channel", "archived thread"])
async def test_a_new_conversation_that_could_not_be_read_is_read_after_the_next_restart(world, lounge, kind):
    await world.say(world.ben, "good morning")
    await world.kill()
    place = lounge if kind == "channel" else world.discord.thread(lounge, "Regatta", world.cleo)
    chatter(world, place, 150)
    if place is not lounge:
        world.discord.archive(place)
    world.clock.advance(DAY)
    world.discord.api.fail("history", 403, 50001, times=100)
    await world.start()
    await work_in_the_background(world)
    await world.say(world.ben, "good evening")
    world.discord.api.mend()
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 150


async def test_an_absence_lasts_until_the_new_channels_have_been_read(world, lounge, monkeypatch):
    await world.say(world.ben, "good morning")
    await world.kill()
    chatter(world, lounge, 150)
    world.clock.advance(DAY)
    monkeypatch.setattr(
        MissedMessageReader, "has_news", AsyncMock(return_value=False)
    )  # as if it still waited behind others
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 150


async def test_a_server_where_nobody_had_spoken_yet_loses_nothing(world):
    await world.command(world.ada, "setup", timezone="Lisbon")
    await world.kill()
    chatter(world, world.general, 150)
    world.clock.advance(DAY)
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 150


async def test_a_page_that_is_short_by_a_fault_deletes_nothing(world, monkeypatch):
    chatter(world, world.general, 30)
    await world.settle()
    fetch = DiscordHistory._fetch

    async def only_the_newest(*arguments, **options):
        return (await fetch(*arguments, **options))[:5]

    monkeypatch.setattr(DiscordHistory, "_fetch", only_the_newest)
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 30


@pytest.mark.parametrize("where", ["channel", "dm"])
async def test_a_conversation_that_still_exists_is_not_forgotten_for_one_refusal(world, where):
    await world.say(world.ben, "line one", world.general if where == "channel" else world.discord.dm(world.ben))
    world.discord.api.fail("history", 404, 10003, times=100)
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 1


async def test_messages_that_an_import_moved_to_another_channel_are_not_taken_for_deleted(world, lounge, tmp_path):
    await world.say(world.ben, "hello")
    await world.say(world.cleo, "line one", lounge)
    await world.kill()
    archive = tmp_path / "harbour.zip"
    assert (await kith(world, "export", archive, "--group", "Harbour")).status == 0
    world.discord.remove(lounge)
    assert (await kith(world, "import", archive, "--group", "Harbour", "--map", "lounge=general")).status == 0
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 1


async def test_a_reply_whose_new_version_has_fewer_parts_is_not_taken_for_deleted(world):
    world.model.will("word " * 900)
    await world.say(world.ben, "@bot tell me")
    world.model.will("line short")
    await world.command(world.ben, "retry")
    await world.start()
    await work_in_the_background(world)

    assert stored(world) == 1
