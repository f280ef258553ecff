import asyncio
import json
from datetime import UTC

import pytest

from bot.chat.history.reader import HistoryReader
from bot.core.clock import DAY, HOUR, to_datetime
from bot.jobs import history
from repositories.groups.conversations import ConversationRepository
from tests.history.support import backfill, fill_past, found, requests, stored, work_in_the_background
from tests.support.discord_objects import CATEGORY, FORUM, MANAGE_THREADS, PRIVATE_THREAD, PUBLIC_THREAD
from tests.support.loopback import eventually
from tests.support.model import Gate
from tests.support.process import kith


def old_thread(world, parent, name, count, days_ago, kind=PUBLIC_THREAD, word="line"):
    thread = world.discord.thread(parent, name, world.cleo, kind, at=world.clock() - days_ago * DAY)
    fill_past(world, thread, count, days_ago, word)
    world.discord.archive(thread, at=world.clock() - (days_ago - 1) * DAY)
    return thread


def named(channel):
    return f"<#{channel.id}>"


def line_with(answer, words):
    return next(line for line in answer.text.splitlines() if words in line)


@pytest.fixture
def read_pages(monkeypatch):
    """Lets the backfill read so many pages. It is ended, as by a crash, with the next one fetched but not stored."""

    async def read_pages(world, count, meanwhile=None):
        page_before, pages, reached, go_on = HistoryReader.page_before, [], asyncio.Event(), asyncio.Event()

        async def counting(*arguments):
            pages.append(page := await page_before(*arguments))
            if len(pages) == count + 1:
                reached.set()
                await go_on.wait()
            return page

        with monkeypatch.context() as patch:
            patch.setattr(HistoryReader, "page_before", counting)
            working = asyncio.create_task(world.run_periodic_task("backfill"))
            await reached.wait()
        if meanwhile:
            await meanwhile()
            go_on.set()
        else:
            working.cancel()
        await asyncio.wait([working])

    return read_pages


async def test_it_first_says_what_it_will_read_and_reads_nothing(world):
    fill_past(world, world.general, 5, days_ago=30)
    staff, unlinked = (world.discord.channel(world.server, name) for name in ("staff", "unlinked"))
    await world.command(world.ada, "group unlink", unlinked)
    world.discord.set_viewer(staff, world.discord.bot, False)
    await world.settle()

    preview = await world.command(world.ada, "group backfill")
    await world.run_periodic_task("backfill")
    assert named(world.general) in line_with(preview, "To read (1)")
    assert named(staff) in line_with(preview, "cannot read")
    assert named(unlinked) in line_with(preview, "Left out")
    assert (preview.is_private, requests(world), world.general.shown) == (True, 0, [])

    started = await world.click(preview, "Start reading")
    await world.run_periodic_task("backfill")
    assert named(staff) in line_with(started, "cannot read")
    assert stored(world) == 5


async def test_it_reads_channels_forums_and_threads_with_one_request_for_each_hundred(stage):
    forum = stage.discord.channel(stage.server, "help", FORUM)
    fill_past(stage, stage.general, 250, days_ago=400)
    fill_past(stage, stage.discord.thread(stage.general, "Active", stage.cleo), 120, days_ago=3)
    old_thread(stage, stage.general, "Archived", 10, days_ago=300)
    old_thread(stage, stage.general, "Private", 10, days_ago=200, kind=PRIVATE_THREAD)
    for number in range(102):
        old_thread(stage, forum, f"Post {number}", 1, days_ago=10 + number)
    await stage.start()
    await backfill(stage)

    assert stored(stage) == 250 + 120 + 10 + 10 + 102
    assert requests(stage) == 3 + 2 + 1 + 1 + 102
    assert "channel" not in stage.discord.api.calls
    report = await stage.command(stage.ada, "group backfill")
    assert "is done. Messages added: 492. Channels and threads read: 107." in report.text


@pytest.mark.parametrize("may_manage", [False, True])
async def test_private_threads_are_read_as_far_as_the_bot_has_access_and_show_nowhere_else(stage, may_manage):
    old_thread(stage, stage.general, "Joined", 1, days_ago=9, kind=PRIVATE_THREAD, word="zanzibar")
    old_thread(stage, stage.general, "Others", 1, days_ago=9, kind=PRIVATE_THREAD, word="zanzibar").has_bot = False
    stage.server.bot_may |= MANAGE_THREADS * may_manage
    await stage.start()
    await backfill(stage)

    assert stored(stage, "zanzibar") == 1 + may_manage
    assert "zanzibar 0" not in await found(stage, "zanzibar")


async def test_the_past_is_recalled_but_not_answered_and_calls_no_model(world):
    await world.configure(extraction="on", message_recaps=True)
    lounge = world.discord.channel(world.server, "lounge")
    world.discord.said(lounge, world.cleo, "the boat is called Marigold", world.clock() - 700 * DAY)
    world.discord.said(lounge, world.cleo, "a long post " * 150, world.clock() - 600 * DAY)
    question = world.discord.said(lounge, world.ben, "@bot anyone there?", world.clock())
    await backfill(world)

    assert (world.model.requests, lounge.shown) == ([], [])
    assert [world.query(f"SELECT * FROM {table}") for table in ("jobs", "triggers")] == [[], []]
    assert "/group backfill" in (await world.command(world.ben, "why", lounge, message=question.id)).text
    assert "Marigold" in await world.prompt(text="what is the boat called?")


async def test_an_extraction_that_is_waiting_does_not_take_in_the_past(world):
    fill_past(world, world.general, 150, days_ago=30)
    await world.configure(extraction="on")
    await world.say(world.ben, "I keep bees")
    await backfill(world)
    world.clock.advance(HOUR)
    for _ in range(4):
        await world.run_periodic_task("extraction")

    assert world.model.requests
    assert not any("line 0." in request.text for request in world.model.requests)


async def test_the_server_is_told_once_where_most_can_read_it(world):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    fill_past(world, world.general, 5, days_ago=30)
    await world.command(world.ada, "group backfill", staff, confirm=True)
    await world.start()
    await world.run_periodic_task("backfill")
    world.discord.api.nonces.clear()
    await backfill(world)

    [notice] = world.general.shown
    assert "/privacy optout" in notice
    assert staff.shown == []
    assert "[Posted in your name" in await world.prompt()  # as its own words, the model would keep to them
    assert all(each["role"] != "assistant" for each in world.model.last.messages)


async def test_nothing_is_read_if_the_server_cannot_be_told(world):
    fill_past(world, world.general, 5, days_ago=30)
    world.discord.api.fail("send", 403, 50013)

    assert "could not post" in (await backfill(world)).text
    assert stored(world) == 0


async def test_it_reads_the_newest_first_shows_progress_stops_and_resumes(world, read_pages):
    lounge = world.discord.channel(world.server, "lounge")
    fill_past(world, lounge, 250, days_ago=400, word="old")
    fill_past(world, world.general, 150, days_ago=10, word="new")
    await world.start()
    await world.command(world.ada, "group backfill", confirm=True)
    answers = []

    async def look_and_stop():
        answers.append(await world.command(world.ada, "group backfill"))
        answers.append(await world.click(answers[0], "Stop"))

    await read_pages(world, 3, meanwhile=look_and_stop)
    await world.run_periodic_task("backfill")
    running, stopped = answers
    assert (stored(world, "new"), stored(world, "old")) == (150, 100)
    assert "running. Messages added: 250. Channels and threads finished: 1 of 2." in running.text
    assert "I have read back to" in running.text

    before = requests(world)
    await world.click(stopped, "Resume")
    await world.run_periodic_task("backfill")
    assert (stored(world, "old"), requests(world) - before) == (250, 2)


async def test_it_goes_on_after_a_crash_where_it_was(world, read_pages):
    fill_past(world, world.general, 450, days_ago=30)
    await world.command(world.ada, "group backfill", confirm=True)
    await read_pages(world, 2)
    await world.start()
    before = requests(world)
    await world.run_periodic_task("backfill")

    assert (stored(world), requests(world) - before) == (450, 3)
    assert len(world.general.shown) == 1


async def test_it_waits_while_a_turn_is_running(world, monkeypatch):
    monkeypatch.setattr(history, "LONGEST_YIELD_SECONDS", 600)
    monkeypatch.setattr(history, "POLL_SECONDS", 0)
    fill_past(world, world.discord.channel(world.server, "lounge"), 5, days_ago=30)
    await world.command(world.ada, "group backfill", confirm=True)
    world.model.will(gate := Gate(), "Done.")
    world.discord.say(world.general, world.ben, "@bot hi")
    await gate.reached.wait()
    working = asyncio.create_task(world.run_periodic_task("backfill"))
    await eventually(
        next(each for each in world.bot.periodic_tasks if each.name == "backfill").work.throttle._queue.locked
    )
    assert "public_threads" not in world.discord.api.calls

    gate.opened.set()
    await working
    assert stored(world) == 5


async def test_since_and_channel_narrow_it_for_good(world):
    category = world.discord.channel(world.server, "Club", CATEGORY)
    lounge = world.discord.channel(world.server, "lounge")
    lounge.category = category
    fill_past(world, world.discord.channel(world.server, "other"), 5, days_ago=5, word="elsewhere")
    fill_past(world, lounge, 300, days_ago=100, word="old")
    fill_past(world, lounge, 5, days_ago=5)
    old_thread(world, lounge, "Old", 5, days_ago=100, word="old")
    await world.start()
    await world.click(
        await world.command(world.ada, "group backfill", channel=category, since="30 days"), "Start reading"
    )
    await world.run_periodic_task("backfill")
    assert requests(world) == 1
    await world.start()
    await work_in_the_background(world)

    assert [stored(world, word) for word in ("line", "old", "elsewhere")] == [5, 0, 0]


async def test_it_respects_opt_outs_erasures_deletions_blocks_and_retention(world):
    dan, lounge = world.discord.user("Dan"), world.discord.channel(world.server, "lounge")
    fill_past(world, lounge, 3, days_ago=400, word="expired", author=world.ada)
    for days_ago, (word, author) in enumerate({"opted": world.ben, "erased": world.cleo, "blocked": dan}.items()):
        fill_past(world, lounge, 3, 30 - days_ago, word, author)
    forgotten, *_ = fill_past(world, lounge, 3, days_ago=10, author=world.ada)
    old_thread(world, lounge, "Cleo's secret", 1, days_ago=20, word="erased")
    await world.command(world.ada, "status", lounge)
    await world.bot.intake.updater.delete(f"discord:{lounge.id}", [forgotten.id])
    await world.configure(retention_days=365)
    await world.command(world.ben, "privacy optout")
    await world.command(world.cleo, "privacy erase", confirm=True)
    await world.command(world.ada, "access block", member=dan)
    await backfill(world)

    assert world.query("SELECT text FROM messages WHERE hidden_by IS NULL ORDER BY 1") == [("line 1.",), ("line 2.",)]


async def test_it_leaves_out_what_is_unlinked_or_was_purged_with_their_threads(world):
    lounge = world.discord.channel(world.server, "lounge")
    for channel in (lounge, world.general):
        fill_past(world, channel, 3, days_ago=30)
        old_thread(world, channel, "Old", 3, days_ago=20)
    await world.command(world.ada, "group unlink", lounge)
    await world.command(world.ada, "group purge", confirm=True)

    assert named(world.general) in line_with(await world.command(world.ada, "group backfill"), "purged")
    await backfill(world)
    assert world.query("SELECT text FROM messages") == []


async def test_a_purge_ends_it(world, read_pages):
    fill_past(world, world.general, 350, days_ago=30)
    await world.command(world.ada, "group backfill", confirm=True)
    await read_pages(world, 1, meanwhile=lambda: world.command(world.ada, "group purge", confirm=True))

    assert stored(world) == 0


async def test_it_doubles_neither_an_import_nor_its_own_replies(world, tmp_path):
    past = fill_past(world, world.general, 5, days_ago=30)
    author = {"id": world.cleo.id, "name": "Cleo", "isBot": False}
    when = to_datetime(world.clock() - 30 * DAY, UTC).isoformat()
    export = {
        "guild": {"id": world.server.id, "name": "Harbour"},
        "channel": {"id": world.general.id, "type": "GuildTextChat", "name": "general"},
        "messages": [
            {"id": each.id, "type": "Default", "timestamp": when, "content": each.text, "author": author}
            for each in past[:3]
        ],
    }
    (path := tmp_path / "general.json").write_text(json.dumps(export))
    assert (await kith(world, "import", path, "--group", "Harbour")).status == 0
    await world.start()
    world.model.will("a" * 1990, " and a second part")
    await world.prompt(lounge := world.discord.channel(world.server, "lounge"))
    for _ in range(2):
        await backfill(world)

    assert stored(world) == 5
    assert len(world.query(f"SELECT 1 FROM messages WHERE conversation_id = 'discord:{lounge.id}'")) == 2


async def test_a_channel_that_turns_out_unreadable_is_named_and_a_fault_only_delays(world):
    fill_past(world, world.general, 5, days_ago=30)
    staff = world.discord.channel(world.server, "staff")
    staff.withholds_history = True
    await world.settle()
    world.discord.api.fail("history", 503)
    await backfill(world)
    assert "is running" in (await world.command(world.ada, "group backfill")).text

    world.clock.advance(HOUR)
    await world.run_periodic_task("backfill")
    report = await world.command(world.ada, "group backfill")
    assert stored(world) == 5
    assert named(staff) in line_with(report, "could not read")


async def test_titles_are_searchable_follow_a_rename_and_go_with_their_owner(world):
    forum = world.discord.channel(world.server, "help", FORUM)
    old_thread(world, forum, "Leaking bilge pump", 2, days_ago=90)
    live = world.discord.thread(world.general, "Torn mainsail", world.cleo)
    await world.say(world.ben, "any ideas?", live)
    await backfill(world)
    assert "Leaking bilge pump" in await found(world, "bilge")
    assert "Torn mainsail" in await found(world, "mainsail")

    live.name = "Torn jib"
    world.discord.emit("THREAD_UPDATE", live.json())
    await world.settle()
    assert "Torn jib" in await found(world, "jib")

    await world.command(world.cleo, "privacy erase", confirm=True)
    await backfill(world)
    assert world.query("SELECT text FROM messages WHERE rule = 'title'") == []


async def test_titles_move_with_an_archive(world, tmp_path):
    old_thread(world, world.general, "Leaking bilge pump", 1, days_ago=90).owner = world.discord.user("Silent")
    await backfill(world)
    await kith(world, "export", tmp_path / "harbour.zip", "--group", "Harbour")
    await kith(world, "import", tmp_path / "harbour.zip", "--group", "Copy")

    assert "Leaking bilge pump" in (await kith(world, "recall", "bilge", "--group", "Copy")).out


async def test_what_cannot_be_done_is_refused(world):
    async def answer(user=world.ada, where=None, **options):
        return (await world.command(user, "group backfill", where, **options)).text

    thread = world.discord.thread(world.general, "Boats", world.cleo)
    assert "admin" in await answer(world.ben, confirm=True)
    assert "only in a Discord server" in await answer(where=world.discord.dm(world.ada))
    assert "Threads are read with their channel" in await answer(channel=thread)
    assert "a day in the past" in await answer(since="soon")
    assert "No backfill is running" in await answer(stop=True)


async def test_finding_a_thread_takes_no_look_at_all_the_others(world, monkeypatch):
    forum = world.discord.channel(world.server, "help", FORUM)
    for number in range(20):
        world.discord.thread(forum, f"Post {number}", world.cleo)
    await world.say(world.ben, "hello")
    looks, load = [], ConversationRepository.all
    monkeypatch.setattr(ConversationRepository, "all", lambda self: looks.append(self) or load(self))
    await backfill(world)

    assert (len(world.query("SELECT 1 FROM messages WHERE rule = 'title'")), looks) == (20, [])
