import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.chat.admission import message_hooks
from bot.core.clock import DAY, MINUTE, to_milliseconds
from bot.plugins import Call, Namespace, Plugin, Refusal, Switch, Veto
from tests.history.support import backfill
from tests.support.discord_objects import CREATE_THREADS, EVERYDAY_PERMISSIONS, READ_HISTORY
from tests.support.discord_permissions import set_access
from tests.support.loopback import eventually
from tests.support.model import Calls, Cut, Gate
from tests.transfer.archives import export_of, import_archive, lines

TEXT_TABLES = ("messages", "turns", "swipes")


def said(world, channel=None):
    return [each.text for each in (channel or world.general).messages if each.author is world.discord.bot]


async def why(world, message):
    return (await world.command(world.ada, "why", message=message.id)).text


def moderator():
    plugin, filtered, watched = Plugin("mod"), [], []

    @plugin.filter_message
    async def check(event):
        filtered.append(event.text)
        if "crash" in event.text:
            raise RuntimeError
        if "hang" in event.text:
            await asyncio.Event().wait()
        if "zanzibar" in event.text:
            await plugin.chat(event).post(f"Not that word, {event.author.name}.")
            return Veto("A banned word.")
        return event.text.replace("4111", "####")

    @plugin.on_message
    async def watch(event):
        watched.append(event.text)

    return plugin, filtered, watched


async def test_a_vetoed_or_rewritten_text_is_never_stored_whichever_way_it_comes(stage, caplog):
    plugin, filtered, watched = moderator()
    world = stage
    await world.start(plugins=[plugin])
    vetoed = await world.say(world.ben, "@bot zanzibar")
    card = await world.say(world.ben, "my card is 4111")
    edited = await world.say(world.cleo, "harmless quokka")
    crashed = await world.say(world.cleo, "crash")
    for message, text in ((vetoed, "innocent wombat"), (edited, "zanzibar again"), (card, "the card is 4111")):
        world.discord.edit(message, text)
        await world.settle()
    assert not world.model.requests
    await world.kill()
    world.discord.say(world.general, world.ben, "zanzibar while away")
    world.discord.say(world.general, world.ben, "4111 while away")
    await world.start(plugins=[plugin])
    await backfill(world)

    prompt = await world.prompt()
    stored = " ".join(text for (text,) in world.query("SELECT text FROM messages"))
    assert [word for word in ("zanzibar", "4111", "wombat", "quokka") if word in prompt + stored] == []
    assert all(each in prompt for each in ("the card is ####", "#### while away", "crash", "Not that word, Ben."))
    assert watched[:-1] == ["my card is ####", "harmless quokka", "crash", "#### while away"]
    assert len(filtered) == len(set(filtered)) == 9
    assert said(world)[:3] == ["Not that word, Ben.", "Not that word, Cleo.", "Not that word, Ben."]
    for message, words in (
        (vetoed, "mod vetoed it. A banned"),
        (edited, "vetoed"),
        (card, "rewrote"),
        (crashed, "fail"),
    ):
        assert words in await why(world, message)
    caplog.clear()


async def test_neither_a_repost_nor_a_quote_gets_a_text_past_the_filter(stage):
    world, (plugin, _, watched) = stage, moderator()
    await world.start(plugins=[plugin])
    proxy = world.discord.user("PluralKit", is_bot=True)
    world.discord.repost(proxy, await world.say(world.ben, "a: we sail to zanzibar"), "Anna", "we sail to zanzibar")
    unheard = world.discord.said(world.general, world.cleo, "mine is 4111", world.clock())
    await world.say(world.ben, "nice", reply_to=unheard)

    stored = world.query("SELECT text FROM messages WHERE author_id <> 'self' ORDER BY seq")
    assert [text for (text,) in stored if text] == ["mine is ####", "nice"]
    assert watched == ["nice"]


async def test_hooks_see_no_one_who_opted_out_and_a_hanging_filter_is_paused(stage, monkeypatch):
    monkeypatch.setattr(message_hooks, "FILTER_SECONDS", 0)
    plugin, filtered, watched = moderator()
    await stage.start(plugins=[plugin])
    earlier = await stage.say(stage.cleo, "before")
    await stage.command(stage.cleo, "privacy optout")
    await stage.say(stage.cleo, "private")
    stage.discord.edit(earlier, "private too")
    for number in range(5):
        await stage.say(stage.ben, f"hang {number}")
    stage.clock.advance(2 * MINUTE)
    await stage.say(stage.ben, "4111")

    assert filtered == ["before", "hang 0", "hang 1", "hang 2", "4111"]
    assert watched == ["before", *(f"hang {number}" for number in range(5)), "####"]


async def test_a_filtered_reply_never_shows_in_its_first_form(stage, caplog):
    world, plugin, chunks, counts = stage, Plugin("mod"), [], []

    @plugin.filter_reply
    async def check(event):
        if "crash" in event.text:
            raise RuntimeError
        return Veto("Spoiler.") if "butler" in event.text else event.text.replace("darn", "d**n")

    @plugin.on_failure
    async def apologise(event):
        return f"darn, {event.failure}"

    @plugin.on("chunk")
    async def follow(event):
        chunks.append(event.text)

    @plugin.after_turn
    async def count(outcome):
        chat = plugin.chat(outcome)
        data = chat.message_data(await chat.reply(), Namespace("tries"))
        await data.set("count", await data.previous("count", 0) + 1)
        counts.append(await data.get("count"))

    await world.start(plugins=[plugin])
    for steps in (["Well darn ", "it all."], ["A darn second try."], ["The butler."], ["crash"], ["half", Cut()]):
        world.model.will(*steps)
    first = await world.say(world.ben, "@bot one")
    await world.command(world.ben, "retry")
    second = await world.say(world.ben, "@bot two")
    await world.say(world.ben, "@bot three")
    last = await world.say(world.ben, "@bot four")
    world.model.will(Calls("create_poll", {"question": "Who?", "options": ["cook", "butler"]}))
    world.model.will("No poll.")
    await world.say(world.ben, "@bot five")

    withheld = "⚠️ Sorry, a filter withheld my reply."
    assert said(world) == ["A d**n second try.", withheld, withheld, "d**n, cut", "No poll."]
    everything = repr(
        [
            [each.versions for each in world.general.messages],
            chunks,
            *(world.query(f"SELECT text FROM {t}") for t in TEXT_TABLES),
        ]
    )
    assert "d**n it all" in everything
    assert [word for word in ("darn", "butler", "crash") if word in everything] == []
    assert counts[:2] == [1, 2]
    assert "mod rewrote my reply" in await why(world, first)
    assert "mod withheld my reply. Spoiler." in await why(world, second)
    assert "answered in its place. (cut)" in await why(world, last)
    caplog.clear()


async def test_nor_does_it_show_through_a_tool_a_stop_a_continuation_or_a_crash_in_the_filter(stage):
    world, plugin, held = stage, Plugin("mod"), Gate()

    @plugin.filter_reply
    async def check(event):
        if "slowly" in event.text:
            held.reached.set()
            await held.opened.wait()
        return event.text.replace("darn", "blast")

    world.server.bot_may = world.server.everyone_may = EVERYDAY_PERMISSIONS | CREATE_THREADS
    await world.start(plugins=[plugin])
    world.model.will(
        Calls("roll_dice", {"dice": "1d6", "reason": "darn luck"}), Calls("create_thread", {"name": "darn"})
    )
    world.model.will("Rolled.")
    await world.say(world.ben, "@bot roll")

    world.model.will("A darn start", gate := Gate())
    world.discord.say(world.general, world.ben, "@bot tell")
    await gate.reached.wait()
    await eventually(lambda: world.bot.pipeline.replies.in_progress(f"discord:{world.general.id}").sink.text)
    await world.command(world.ben, "stop")
    await world.settle()
    world.model.will(" and a darn end.")
    await world.command(world.ben, "swipe continue")

    world.model.will("darn, slowly")
    world.model.will("darn, again")
    world.discord.say(world.general, world.ben, "@bot more")
    await held.reached.wait()
    await world.start(plugins=[plugin])

    assert said(world)[1:] == ["Rolled.", "A blast start and a blast end.", "blast, again"]
    assert "blast luck" in said(world)[0]
    assert [each.name for each in world.discord.channels.values() if each.name in ("darn", "blast")] == ["blast"]
    assert "darn" not in repr([each.versions for each in world.general.messages])
    assert b"darn" not in world.stored_bytes()


async def test_a_watcher_that_falls_behind_misses_messages_and_stops_when_it_is_switched_off(stage, monkeypatch):
    monkeypatch.setattr(message_hooks, "MOST_WAITING", 2)
    world, plugin, watched, go_on = stage, Plugin("slow"), [], asyncio.Semaphore(0)

    @plugin.on_message(switch=plugin.setting("slow", Switch(), True, about="Whether to watch."))
    async def watch(event):
        watched.append(event.text)
        await go_on.acquire()

    async def pile_up(*texts):
        for text in texts:
            world.discord.say(world.general, world.ben, text)
            await eventually(lambda text=text: world.query(f"SELECT 1 FROM messages WHERE text = '{text}'"))
            await eventually(lambda: texts[0] in watched)
        await world.bot.intake.catch_up(f"discord:{world.general.id}")

    await world.start(plugins=[plugin])
    await pile_up("a", "b", "c", "d")
    for _ in "abc":
        go_on.release()
    await world.settle()
    await pile_up("e", "f")
    # Not `configure`, which would wait for the watcher that is being held up.
    switching = world.discord.slash(world.general, world.discord.owner, "config set", {"key": "slow", "value": "off"})
    await eventually(lambda: switching.responses and "is now" in switching.text)
    go_on.release()
    await world.settle()

    assert watched == ["a", "b", "c", "e"]


async def test_a_command_that_asks_the_model_obeys_the_rules_for_answers_and_the_cooldowns(stage):
    world, plugin = stage, Plugin("quiz")

    @plugin.command("quiz")
    async def quiz(call: Call, questions: int = 2) -> str:
        return " ".join(await asyncio.gather(*(plugin.chat(call).ask("One?") for _ in range(questions)))) or "None."

    await world.start(plugins=[plugin])
    await world.configure(member_cooldown=60)
    await world.command(world.ada, "access deny", member=world.cleo)

    assert (await world.command(world.ben, "quiz")).text == "Okay. Okay."
    assert "member_cooldown" in (await world.command(world.ben, "quiz")).text
    assert (await world.command(world.ben, "quiz", questions=0)).text == "None."
    assert "chat_not_for_you" in (await world.command(world.cleo, "quiz")).text
    assert len(world.model.requests) == 2


async def test_a_value_is_stored_in_a_turn_for_someone_who_may_not_read_the_history(stage):
    world, plugin, counts = stage, Plugin("turns"), []

    @plugin.after_turn
    async def count(outcome):
        counts.append(await plugin.storage(outcome).update("turns", lambda old: old + 1, default=0))

    await world.start(plugins=[plugin])
    set_access(world.discord, world.general, deny=[world.ben], bits=READ_HISTORY)
    for author in (world.cleo, world.ben, world.cleo):
        await world.prompt(author=author)

    assert counts == [1, 2, 3]


async def test_a_chat_asks_recalls_and_lists_values_within_its_audience(stage):
    world, plugin = stage, Plugin("quiz")

    @plugin.on_message
    async def count(event):
        await plugin.storage(event, event.author).update("said", lambda old: old + 1, default=0)

    @plugin.command("top")
    async def top(call: Call) -> str:
        chat = plugin.chat(call)
        values = [(each.member.name, each.value) for each in await chat.member_values("said")]
        return f"{values} {sorted(each.text for each in await chat.recall('lighthouse'))}"

    @plugin.command("quiz")
    async def quiz(call: Call) -> str:
        return await plugin.chat(call).ask("A question?", instructions="Be a quizmaster.")

    await world.start(plugins=[plugin])
    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    await world.say(world.ben, "the lighthouse is red")
    await world.say(world.cleo, "the lighthouse is tall")
    await world.say(world.ben, "the lighthouse is sold", hidden)
    await world.say(world.ada, "the lighthouse is old", hidden)
    await world.command(world.cleo, "privacy optout")
    assert (await world.command(world.ada, "top")).text == "[('Ben', 1)] ['the lighthouse is red']"
    assert (await world.command(world.ada, "top", hidden)).text == (
        "[('Ada', 1), ('Ben', 2)] ['the lighthouse is old', 'the lighthouse is red', 'the lighthouse is sold']"
    )

    world.model.will("<think>hm</think>Who wrote Emma?")
    assert (await world.command(world.ben, "quiz")).text == "Who wrote Emma?"
    assert "Be a quizmaster." in world.model.last.text
    assert "- quiz:" in (await world.command(world.ada, "usage")).text
    await world.configure(budget="$0.000001/day")
    assert "Who wrote" not in (await world.command(world.ben, "quiz")).text
    assert len(world.model.requests) == 1


async def test_a_schedule_runs_once_however_late_and_its_post_outlives_an_outage_and_a_restart(stage):
    world, plugin, log = stage, Plugin("weekly"), []
    switch = plugin.setting("weekly_post", Switch(), False, about="Post here.")
    paragraphs = [f"{word} @everyone " + "la " * 600 + "end" for word in ("First", "Second", "Third")]

    @plugin.schedule("0 18 * * sun", switch=switch)
    async def post(event):
        log.append(f"{event.due:%a %H:%M %Z}")
        await plugin.chat(event).post("\n\n".join(paragraphs))
        with pytest.raises(Refusal):
            await plugin.chat(event).post("too much " * 20_000)
        log.append("posted")

    @plugin.on_start
    async def start():
        log.append("start")

    @plugin.on_stop
    async def stop():
        log.append("stop")

    async def tick():
        await asyncio.gather(*(world.run_periodic_task("plugin_schedules") for _ in range(2)))
        await world.run_periodic_task("schedules")
        await world.settle()

    await world.start(plugins=[plugin])
    await world.configure(timezone="Asia/Tokyo")
    assert "whole group" in (await world.command(world.ada, "config set", key="weekly_post", value="on")).text
    await world.command(world.ada, "config set", key="weekly_post", value="on", scope="conversation")
    await tick()
    world.clock.advance(22 * DAY)
    world.discord.api.fail("send", 503, times=100)
    await tick()
    assert said(world) == []
    assert "la la" not in (await world.command(world.ada, "remind list")).text
    [group] = await world.storage.directory.groups()
    await import_archive(world.storage, group, archive := await export_of(world.storage, group))
    assert lines(archive, "schedules") == []
    world.discord.api.mend()
    await world.start(plugins=[plugin])
    for _ in paragraphs:
        world.clock.advance(MINUTE)
        await tick()

    assert log == ["start", "Sun 18:00 JST", "posted", "stop", "start"]
    assert [text.split()[0] for text in said(world)] == ["First", "Second", "Third"]
    assert world.query("SELECT COUNT(*) FROM messages WHERE rule = 'plugin_post'") == [(3,)]
    assert "plugin posted" in await why(world, world.general.messages[-1])


@pytest.mark.parametrize(
    ("after", "due"),
    [
        ("2026-03-28T02:30+01:00", "2026-03-29T03:30+02:00"),
        ("2026-10-24T02:30+02:00", "2026-10-25T02:30+02:00"),
        ("2026-10-25T02:30+02:00", "2026-10-26T02:30+01:00"),
        ("2026-10-25T02:10+01:00", "2026-10-26T02:30+01:00"),
    ],
)
def test_a_daily_schedule_comes_once_on_the_days_when_the_clocks_change(after, due):
    plugin = Plugin("daily")
    plugin.schedule("30 2 * * *", switch=plugin.setting("daily", Switch(), False, about="x"))(lambda event: None)
    after, due = (to_milliseconds(datetime.fromisoformat(each)) for each in (after, due))

    assert plugin.schedules[0].next_after(after, ZoneInfo("Europe/Berlin")) == due
