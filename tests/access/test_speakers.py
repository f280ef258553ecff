import pytest

from tests.support.loopback import eventually
from tests.support.model import Gate


@pytest.fixture
async def proxy(world, club):
    pluralkit = world.discord.user("PluralKit", is_bot=True)
    await club.access("admit", kind="proxy", bot=pluralkit)
    await world.configure(proxy_wait_seconds=0)
    return pluralkit


async def proxied(world, proxy, author, text):
    original = await world.say(author, f"L: {text}")
    copy = world.discord.repost(proxy, original, "Luna", text)
    world.discord.delete(original)
    await world.settle()
    return copy


async def test_only_a_chosen_bot_is_answered_and_not_for_ever(world, club):
    parrot, dice = (world.discord.user(name, is_bot=True) for name in ("Parrot", "Dice"))
    assert "not a person's" in await club.access("admit", kind="bot", bot=world.ben)
    await club.access("admit", kind="bot", bot=parrot)
    await club.access("allow", role="players")
    await club.access("replies", mode="always")

    assert await club.verdict(dice) == "FROM_BOT: bots_off"
    assert await club.verdict(parrot, text="Kith!") == "FROM_BOT: bot_without_mention"
    assert [await club.verdict(parrot) for _ in range(4)] == ["RUN: mention"] * 3 + ["FROM_BOT: bot_loop"]
    await club.access("dismiss", bot=parrot)
    assert await club.verdict(parrot) == "FROM_BOT: bots_off"


@pytest.mark.parametrize("deletes_first", [False, True])
async def test_the_answer_waits_for_the_proxy_and_goes_to_its_copy(world, club, proxy, deletes_first):
    await world.configure(proxy_wait_seconds=30, member_cooldown=60)
    original = world.discord.say(world.general, world.ben, "L: @bot hi")
    await eventually(lambda: world.query("SELECT * FROM triggers"))
    if deletes_first:
        world.discord.delete(original)
    copy = world.discord.repost(proxy, original, "Luna", "@bot hi")
    if not deletes_first:
        world.discord.delete(original)
    await world.settle()

    assert [reply.reply_to for reply in world.general.replies] == [copy]
    assert world.model.last.text.endswith("Ben: (as Luna) @Kith hi")
    assert "L: " not in world.model.last.text


async def test_a_slow_proxy_gets_no_second_answer_and_the_first_can_be_redone(world, club, proxy):
    world.model.will("Well, ", gate := Gate(), "hello.")
    original = world.discord.say(world.general, world.ben, "L: @bot hi")
    await eventually(lambda: world.general.replies)
    world.discord.delete(original)
    copy = world.discord.repost(proxy, original, "Luna", "@bot hi")
    world.discord.announce(copy)
    await eventually(lambda: world.query("SELECT 1 FROM messages WHERE rule = 'reposted'"))
    gate.opened.set()
    await world.settle()
    assert (world.general.shown, await club.why(copy)) == (["Well, hello."], "REPOSTED: reposted")

    await world.command(world.ben, "retry")
    await world.settle()
    assert world.general.shown == ["Okay."]
    assert world.model.last.text.endswith("Ben: (as Luna) @Kith hi")

    await proxied(world, proxy, world.ben, "@bot once more")  # by now the answer is whole before the copy comes
    world.discord.edit(copy, "good day")
    prompt = await world.prompt()
    assert len(world.general.replies) == 3
    assert prompt.index("(as Luna) good day") < prompt.index("once more") < prompt.rindex("Okay.")


@pytest.mark.parametrize("is_admitted", [True, False])
async def test_nobody_slips_through_a_proxy(world, club, proxy, is_admitted):
    if not is_admitted:
        await club.access("dismiss", bot=proxy)
    await club.access("block", member=world.ben)
    await world.command(world.cleo, "privacy optout")

    assert await club.why(await proxied(world, proxy, world.ben, "@bot alphaword")) == "BLOCKED: blocked"
    copy = await proxied(world, proxy, world.cleo, "@bot bravoword")
    await world.say(world.ada, "@bot what was that?", reply_to=copy)

    [request] = world.model.requests
    assert "alphaword" not in request.text
    assert b"bravoword" not in world.stored_bytes()


async def test_a_proxy_that_is_quicker_than_the_first_reading_of_history(world, proxy):
    await world.command(world.cleo, "privacy optout")
    for author, text in ((world.ben, "@bot hi"), (world.cleo, "@bot bravoword")):
        original = world.discord.say(world.general, author, f"L: {text}")
        world.discord.repost(proxy, original, "Luna", text)
        world.discord.delete(original)
        await world.settle()
        await world.start()

    assert len(world.model.requests) == 1
    assert "(as Luna) @Kith hi" in world.model.last.text
    assert b"bravoword" not in world.stored_bytes()


async def test_a_copy_of_nobody_known_is_answered_only_where_everyone_is(world, club, proxy):
    somewhere = await world.say(world.ben, "unrelated")
    first = world.discord.repost(proxy, somewhere, "Luna", "Kith?")
    await world.settle()
    await club.access("block", member=world.ben)
    second = world.discord.repost(proxy, somewhere, "Luna", "Kith!")
    await world.settle()

    assert [await club.why(first), await club.why(second)] == ["RUN: name", "NOT_ALLOWED: sender_unknown"]
