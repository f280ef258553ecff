import pytest

from bot.chat.admission.stage import QUEUE_CAPACITY
from tests.support.loopback import eventually
from tests.support.model import Gate


@pytest.mark.parametrize("text", ["@bot hi", "hi Kith!", "kith, hi", "is KITH's clock right?", "Kithさん、おはよう"])
async def test_a_mention_or_the_name_is_answered(world, text):
    question = await world.say(world.ben, text)

    [reply] = world.general.replies
    assert (reply.text, reply.reply_to) == ("Okay.", question)


@pytest.mark.parametrize(
    "text",
    ["lunch?", "@everyone lunch?", "the Kithara is a lyre", "see example.com/kith", "kith.example", "<:kith:12>"],
)
async def test_chatter_costs_nothing(world, text):
    await world.say(world.ben, text)

    assert world.model.requests == []
    assert world.general.replies == []


async def test_chatter_is_seen_by_the_next_turn(world):
    await world.say(world.cleo, "the ferry leaves at six")

    assert "Cleo: the ferry leaves at six" in await world.prompt()


async def test_its_own_role_counts_as_a_mention_and_a_shared_role_does_not(world):
    await world.say(world.ben, f"<@&{world.server.roles['players']}> game night")
    assert world.model.requests == []

    await world.say(world.ben, f"<@&{world.server.roles['bot']}> are you in?")
    assert "Ben: @players game night\n" in world.model.last.text
    assert world.model.last.text.endswith("Ben: @Kith are you in?")


async def test_a_reply_to_it_is_answered_and_a_reply_to_a_person_is_not(world):
    question = await world.say(world.ben, "@bot hi")
    await world.say(world.cleo, "who are you talking to?", reply_to=question)
    await world.say(world.cleo, "and you?", reply_to=world.general.replies[0])

    assert len(world.general.replies) == 2


async def test_a_dm_is_answered(world):
    dm = world.discord.dm(world.ben)
    await world.say(world.ben, "hi", dm)

    assert dm.shown == ["Okay."]
    assert world.model.last.system.startswith("You are participating in a private Discord chat with 'Ben'")
    assert "link this chat with `/group select`" in world.model.last.system


async def test_it_goes_by_the_configured_name(stage):
    await stage.start(BOT_NAME="Moss")
    await stage.say(stage.ben, "Kith?")
    await stage.say(stage.ben, "moss?")

    assert len(stage.model.requests) == 1
    assert "You are Moss" in stage.model.last.system


async def test_one_message_delivered_many_times_is_answered_once(world):
    await world.say(world.ben, "warming up")
    question = world.discord.say(world.general, world.ben, "@bot hi")
    world.discord.announce(question)
    await world.settle()
    await world.start()
    world.discord.announce(question)
    await world.settle()

    assert len(world.model.requests) == len(world.general.replies) == 1


async def test_other_bots_are_not_answered_by_default(world):
    await world.say(world.discord.user("Dice", is_bot=True), "@bot you rolled 4")

    assert world.model.requests == []
    assert "Dice (bot): @Kith you rolled 4" in await world.prompt()


async def test_an_admitted_bot_must_type_a_mention_and_cannot_go_on_for_ever(world):
    other = world.discord.user("Parrot", is_bot=True)
    await world.configure(answer_bots="on")
    await world.say(other, "@bot hi")
    await world.say(other, "Kith, a reply is not enough", reply_to=world.general.replies[0])
    assert len(world.general.replies) == 1

    for _ in range(5):
        await world.say(other, "@bot again")
    assert len(world.general.replies) == 3

    await world.say(world.ben, "carry on, you two")
    await world.say(other, "@bot again")
    assert len(world.general.replies) == 4


async def test_messages_that_arrive_during_a_turn_are_answered_together_by_the_next(world):
    world.model.will(gate := Gate(), "First.")
    world.discord.say(world.general, world.ben, "@bot one")
    await gate.reached.wait()
    world.discord.say(world.general, world.cleo, "@bot two")
    world.discord.say(world.general, world.ada, "@bot three")
    await eventually(lambda: len(world.query("SELECT * FROM triggers")) == 3)
    assert len(world.model.requests) == 1

    gate.opened.set()
    await world.settle()

    *_, answer, questions = world.model.last.messages
    assert world.general.shown == ["First.", "Okay."]
    assert answer["content"] == "First."
    assert questions["content"].endswith("Cleo: @Kith two\nAda: @Kith three")
    assert len(world.bot.pipeline.channel_locks) == 0


async def test_the_queue_is_bounded_and_what_does_not_fit_is_still_kept(world):
    world.model.will(gate := Gate(), "First.")
    world.discord.say(world.general, world.ben, "@bot first")
    await gate.reached.wait()
    flood = [world.discord.say(world.general, world.cleo, f"@bot flood {n}") for n in range(QUEUE_CAPACITY + 1)]
    await eventually(lambda: len(world.query("SELECT * FROM messages")) == len(flood) + 1)
    gate.opened.set()
    await world.settle()

    assert len(world.model.requests) == 2
    assert f"flood {QUEUE_CAPACITY}" in world.model.last.text
    assert "QUEUE_FULL" in (await world.command(world.cleo, "why", message=flood[-1].id)).text


async def test_a_slow_conversation_does_not_hold_up_another(world):
    other = world.discord.channel(world.server, "other")
    world.model.will(gate := Gate())
    world.discord.say(world.general, world.ben, "@bot slow")
    await gate.reached.wait()
    world.discord.say(other, world.cleo, "@bot quick")

    assert await eventually(lambda: other.shown) == ["Okay."]


async def test_an_unmapped_conversation_gets_one_notice_and_nothing_is_kept(stage):
    await stage.start(AUTO_MAP="none")
    await stage.say(stage.ben, "chatter")
    assert stage.general.replies == []

    await stage.say(stage.ben, "@bot hi")
    await stage.start(AUTO_MAP="none")
    await stage.say(stage.ben, "@bot hello?")

    [notice] = stage.general.shown
    assert "no group" in notice
    assert stage.model.requests == stage.query("SELECT * FROM messages") == []
    assert "GROUP_SELECTION_REQUIRED" in (await stage.command(stage.ben, "why")).text
