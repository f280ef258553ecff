import pytest

from bot.core.clock import DAY, HOUR
from tests.support.loopback import eventually
from tests.support.model import Calls, Cut, Finishes, Gate, Refuses
from tests.support.process import kith


async def ask(world, *steps, channel=None, text="@bot a story"):
    world.model.will(*steps)
    await world.say(world.ben, text, channel)
    return (channel or world.general).replies[-1]


async def press(world, label, *steps, on=None, user=None):
    if steps:
        world.model.will(*steps)
    click = await world.click(on or world.general.replies[-1], label, user or world.ben)
    await world.settle()
    return click


def held(prompt, *phrases):
    return [phrase for phrase in phrases if phrase in prompt]


async def test_a_reply_is_redone_in_place_and_its_buttons_outlive_a_restart(world):
    reply = await ask(world, "First.")
    assert reply.labels == "↻"
    await press(world, "↻", "Second.")
    assert (world.general.replies, reply.text, reply.labels) == ([reply], "Second.", "◀ 2/2 ▶ ↻")
    assert world.model.requests[0].messages[:-1] == world.model.last.messages[:-1]
    assert "First." not in world.model.last.text

    await world.start()
    click = await press(world, "◀")
    assert (reply.text, reply.labels, list(reply.buttons), click.responses) == ("First.", "◀ 1/2 ▶ ↻", ["▶", "↻"], [])
    assert len(world.model.requests) == 2
    assert held(await world.prompt(), "First.", "Second.") == ["First."]


async def test_versions_of_any_length_take_each_others_place(world):
    long = "\n\n".join(letter * 1500 for letter in "abc")
    await ask(world, long)
    first = world.general.replies[0]
    await press(world, "↻", "Short.")
    assert world.general.replies == [first]

    await press(world, "◀")
    assert "\n\n".join(world.general.shown) == long
    assert [each.labels for each in world.general.replies] == ["", "", "◀ 1/2 ▶ ↻"]
    await press(world, "▶")
    assert (world.general.shown, first.labels) == (["Short."], "◀ 2/2 ▶ ↻")


async def test_only_the_asker_and_admins_may_redo(world):
    await ask(world, "First.")
    refused = await press(world, "↻", user=world.cleo)
    assert (refused.is_private, "whoever asked" in refused.text, len(world.model.requests)) == (True, True, 1)

    await press(world, "↻", "Second.", user=world.ada)
    assert world.general.shown == ["Second."]


async def test_a_double_click_pays_once(world):
    reply = await ask(world, "First.")
    world.model.will("Second", gate := Gate())
    clicks = [world.discord.click(reply, "↻", world.ben) for _ in range(3)]
    await eventually(lambda: sum(bool(click.responses) for click in clicks) == 2)
    gate.opened.set()
    await world.settle()

    assert (len(world.model.requests), reply.labels) == (2, "◀ 2/2 ▶ ↻")


async def test_an_earlier_reply_is_redone_from_what_stood_then_and_a_shared_chat_keeps_the_rest(world):
    await world.configure(history_messages=10)
    await world.say(world.cleo, "the tide is out")
    reply = await ask(world, "First.", text="@bot what of the lighthouse?")
    world.model.will(Calls("remember", {"text": "The lighthouse fell."}))
    await world.prompt(text="the lighthouse has fallen")
    for number in range(12):
        await world.say(world.cleo, f"lighthouse anon {number}")
    await world.prompt()
    await world.command(world.ben, "memory add", text="The keeper is Mo.")
    world.clock.advance(3 * HOUR)

    await press(world, "↻", "Second.", on=reply)
    assert held(world.model.last.text, "tide is out", "is Mo", "fallen", "fell", "anon") == ["tide is out", "is Mo"]
    assert held(await world.prompt(), "anon 11", "fell") == ["anon 11", "fell"]


async def test_in_a_personal_chat_what_followed_goes_and_comes_back(world):
    direct = world.discord.dm(world.ben)
    reply = await ask(world, "Left.", channel=direct, text="which way?")
    world.model.will(Calls("remember", {"text": "We met a troll."}))
    await ask(world, "A troll!", channel=direct, text="walk on")
    await press(world, "↻", "Right.", on=reply)
    assert "troll" not in await world.prompt(direct, "is it a meadow?")
    assert "troll" not in (await world.command(world.ben, "memory search", direct, query="troll")).text

    await press(world, "◀", on=reply)
    prompt = await world.prompt(direct)
    assert held(prompt, "Left.", "walk on", "met a troll", "Right.", "meadow") == ["Left.", "walk on", "met a troll"]


async def test_what_a_version_saved_changed_and_removed_goes_and_comes_back_with_it(world):
    for text in ("The door is shut.", "The cat is in."):
        await world.command(world.ben, "memory add", text=text)
    door, cat = (fact_id for (fact_id,) in world.query("SELECT id FROM facts ORDER BY provenance_seq"))
    await world.command(world.ben, "notes set", key="weather", value="dry")
    await world.command(world.ben, "notes jot", part="health", value="10")

    async def kept():
        return [(await world.command(world.ben, name)).text for name in ("memory list", "notes view", "remind list")]

    before = await kept()
    world.model.will(
        Calls("remember", {"text": "A wolf came."}),
        Calls("update_memory", {"id": door, "text": "The door is broken."}),
        Calls("update_memory", {"id": cat}),
        Calls("update_notes", {"key": "weather"}),
        Calls("update_notes", {"key": "danger", "value": "high"}),
        Calls("update_working_memory", {"part": "health", "value": "7"}),
        Calls("create_reminder", {"when": "in 30 days", "text": "mend the door"}),
    )
    await ask(world, "A wolf!")
    after = await kept()
    assert all(old != new for old, new in zip(before, after, strict=True))

    await press(world, "↻", "Nothing happens.")
    assert "- health: 10" in world.model.last.text
    world.clock.advance(8 * DAY)
    await world.run_periodic_task("housekeeping")
    assert await kept() == before
    await press(world, "◀")
    assert await kept() == after


@pytest.mark.parametrize("strategy", ["keep_failed", "delete_failed", "add_on_success"])
async def test_the_strategy_says_what_a_failure_leaves_behind(world, strategy):
    await world.configure(failure_strategy=strategy)
    is_kept = strategy == "keep_failed"
    world.model.will(Calls("remember", {"text": "A tale was begun."}))
    world.model.will("Once upon", gate := Gate(), Cut())
    question = world.discord.say(world.general, world.ben, "@bot a story")
    await (gate.reached.wait() if strategy == "add_on_success" else eventually(lambda: world.general.shown))
    gate.opened.set()
    await world.settle()

    [reply] = world.general.replies
    assert ("Once upon" in reply.text, "cut off" in reply.text) == (is_kept, True)
    assert reply.labels == ("↻ Continue" if is_kept else "↻")
    assert any("Once" in each for each in reply.versions) == (strategy != "add_on_success")
    assert "The answer failed." in (await world.command(world.ben, "why", message=question.id)).text
    traces = ["a story", "Once upon", "broke off", "A tale was begun"]
    assert held(await world.prompt(), *traces) == (traces if is_kept else [])

    await press(world, "↻", "Whole.", on=reply)
    assert (reply.text, reply.labels) == ("Whole.", "◀ 2/2 ▶ ↻" if is_kept else "↻")
    assert held(await world.prompt(), "Whole.", *traces) == ["Whole.", "a story"]


@pytest.mark.parametrize("obstacle", ["model", "filter"])
async def test_a_retry_that_comes_to_nothing_returns_to_the_version_before(world, obstacle):
    await world.configure(streaming="off")
    world.model.will(Calls("remember", {"text": "It rained."}))
    reply = await ask(world, "First.")
    if obstacle == "filter":
        world.discord.api.fail("edit", 400, code=200000)
    await press(world, "↻", Refuses(401) if obstacle == "model" else "Rude.")

    assert (world.general.replies, held(reply.text, "First.", "⚠️"), reply.labels) == ([reply], ["First.", "⚠️"], "↻")
    assert held(await world.prompt(), "First.", "It rained.", "Rude.") == ["First.", "It rained."]


@pytest.mark.parametrize("ending", [Cut(), Finishes("content_filter")], ids=["cut", "filtered"])
async def test_a_retry_that_breaks_off_gives_way_to_the_good_reply(world, ending):
    reply = await ask(world, "First.")
    world.model.will(Calls("remember", {"text": "A wolf came."}))
    world.model.will("".join(f"Once upon a time, {n}. " for n in range(120)), gate := Gate(), ending)
    world.discord.click(reply, "↻", world.ben)
    await eventually(lambda: len(world.general.replies) == 2)
    gate.opened.set()
    await world.settle()

    assert (world.general.replies, held(reply.text, "First.", "Once", "⚠️")) == ([reply], ["First.", "⚠️"])
    assert held(await world.prompt(), "First.", "Once", "wolf", "broke off") == ["First."]


async def test_a_retry_that_a_crash_interrupts_is_finished_in_the_same_message(world):
    reply = await ask(world, "First.")
    world.model.will("Sec", Gate())
    world.discord.click(reply, "↻", world.ben)
    await eventually(lambda: reply.text == "Sec")
    world.model.will("Second.")
    await world.start()

    assert (world.general.replies, reply.text, reply.labels) == ([reply], "Second.", "◀ 2/2 ▶ ↻")


async def test_a_swipe_that_an_outage_holds_up_is_shown_after_a_restart(world):
    reply = await ask(world, "First.")
    await press(world, "↻", "Second.")
    world.discord.api.fail("edit", 503, times=3)
    await press(world, "◀")
    assert reply.text == "Second."

    await world.start()
    assert (reply.text, reply.labels) == ("First.", "◀ 1/2 ▶ ↻")


async def test_deleting_a_reply_deletes_every_version(world):
    reply = await ask(world, "First.")
    await press(world, "↻", "Second.")
    world.discord.delete(reply)
    await world.settle()

    assert world.query("SELECT * FROM swipes") == []
    assert "no reply here" in (await world.command(world.ben, "retry")).text


async def test_a_reply_whose_question_is_gone_can_be_swiped_but_not_retried(world):
    reply = await ask(world, "First.")
    await press(world, "↻", "Second.")
    world.discord.delete(reply.reply_to)
    await world.settle()

    assert "no longer have the question" in (await press(world, "↻", user=world.ada)).text
    await press(world, "◀", user=world.ada)
    assert reply.text == "First."


async def test_without_buttons_the_count_is_in_words(world):
    await world.configure(reply_buttons="off")
    reply = await ask(world, "First.")
    world.model.will("Second.")
    assert (await world.command(world.ben, "retry")).is_private
    await world.settle()

    assert (reply.text, reply.labels) == ("Second.\n\n*Version 2 of 2*", "")
    assert "last version" in (await world.command(world.ben, "swipe next")).text


async def test_the_terminal_has_text_forms(stage):
    for text in ("First.", "Second."):
        stage.model.will(text)
    done = await kith(stage, "chat", typed="hello\n/retry\n/swipe previous\nagain\n")

    assert (done.status, done.out) == (0, "First.\nSecond.\n\n*Version 2 of 2*\nFirst.\n\n*Version 1 of 2*\nOkay.\n")
    assert "Second." not in stage.model.last.text
