import re

from tests.support.loopback import eventually
from tests.support.model import Gate, Refuses


async def test_stop_closes_the_request_and_keeps_what_was_written(world):
    world.model.will("It began", Gate())
    world.discord.say(world.general, world.ben, "@bot tell a story")
    await eventually(lambda: world.general.shown)

    assert "Only the person who asked" in (await world.command(world.cleo, "stop")).text
    assert "writing a reply" in (await world.command(world.cleo, "status")).text
    assert (await world.command(world.ben, "stop")).text == "Stopped."
    await world.settle()

    await eventually(lambda: world.model.last.was_abandoned)
    assert world.general.shown == ["It began"]
    assert "was stopped" in (await world.command(world.ben, "why")).text
    assert "not writing" in (await world.command(world.ben, "stop")).text
    assert "It began" in await world.prompt()


async def test_reset_clears_the_view_of_this_conversation_and_deletes_nothing(world):
    other = world.discord.channel(world.server, "other")
    await world.prompt(text="alpha")
    await world.prompt(other, "bravo")
    answer = await world.command(world.ben, "reset")
    await world.start()

    assert not answer.is_private
    assert "alpha" not in await world.prompt(text="what now?")
    assert "bravo" in await world.prompt(other, "what now?")
    assert world.query("SELECT 1 FROM messages WHERE text LIKE '%alpha'")


async def test_a_reset_names_who_asked_and_anyone_can_undo_it_with_all_later_ones(world):
    await world.configure(recalled_messages=0)
    await world.prompt(text="alpha")
    for number, recap in (("1", "The kept tale."), ("2", "The dropped tale.")):
        await world.command(world.ada, "scene end")
        await world.command(world.ada, "scene edit", scene=number, text=recap)
        await world.prompt(text="bravo")
    assert not (await world.command(world.ada, "scene include", scene="2", included=False)).is_private
    first = await world.command(world.ben, "reset")
    await world.prompt(text="charlie")
    await world.command(world.ben, "reset")
    await world.start()

    undone = await world.click(first, "Undo", world.cleo)
    assert ("Ben" in first.text, "Cleo undid" in undone.text, undone.is_private) == (True, True, False)
    prompt = await world.prompt()
    assert all(word in prompt for word in ("alpha", "bravo", "charlie"))
    assert (await world.command(world.ben, "scene list")).text.count("left out") == 1
    assert "already undone" in (await world.click(first, "Undo", world.cleo)).text
    for number in (0, 9):
        assert "no reset with that number" in (await world.command(world.ben, "reset", undo=number)).text


async def test_only_an_admin_undoes_an_admins_reset(world):
    await world.prompt(text="alpha")
    bens = await world.command(world.ben, "reset")
    adas = await world.command(world.ada, "reset")

    for reset in (bens, adas):
        assert "only an admin" in (await world.click(reset, "Undo", world.ben)).text
    await world.click(adas, "Undo", world.ada)
    assert "alpha" not in await world.prompt()
    await world.click(bens, "Undo", world.ben)
    assert "alpha" in await world.prompt()


async def test_reset_during_a_reply_takes_that_reply_but_not_what_is_said_afterwards(world):
    world.model.will("alpha", gate := Gate())
    world.discord.say(world.general, world.ben, "@bot hi")
    await eventually(lambda: world.general.shown)
    world.discord.slash(world.general, world.ben, "reset", {})
    await eventually(lambda: world.bot.pipeline.channel_locks._local_locks.hold(f"discord:{world.general.id}")._waiters)
    world.discord.say(world.general, world.cleo, "bravo")
    await eventually(lambda: world.query("SELECT 1 FROM messages WHERE text = 'bravo'"))
    gate.opened.set()
    await world.settle()

    prompt = await world.prompt()
    assert ("alpha" in prompt, "bravo" in prompt) == (False, True)


async def test_why_names_the_rule(world):
    await world.configure(reply_mode="mentions")
    chatter, named, mention = [await world.say(world.ben, text) for text in ("lunch?", "Kith?", "@bot hi")]
    link = f"https://discord.com/channels/{world.server.id}/{world.general.id}/{chatter.id}"

    assert "NOT_ADDRESSED: not_addressed" in (await world.command(world.ben, "why", message=link)).text
    assert "`reply_mode` is `mentions`" in (await world.command(world.ben, "why", message=named.id)).text
    assert "RUN: mention" in (await world.command(world.ben, "why")).text
    assert (
        "can't find that message"
        in (await world.command(world.ben, "why", world.discord.dm(world.ben), message=mention.id)).text
    )


async def test_why_shows_the_prompts_sources_to_admins_only(world):
    await world.say(world.cleo, "earlier")
    await world.prompt()
    reply = world.general.replies[0].id

    assert "tokens" not in (await world.command(world.ben, "why", message=reply)).text
    for_admin = (await world.command(world.ada, "why", message=reply)).text
    assert all(source in for_admin for source in ("- system prompt: ", "- history: ", "- messages being answered: "))


async def test_status_tells_of_the_model_and_its_last_failure(world):
    world.model.will(Refuses(401, "secret"))
    await world.prompt()
    status = (await world.command(world.ben, "status")).text

    assert all(part in status for part in ("test-model", "rejected the API key", "Harbour", "Messages kept: 1"))
    assert "secret" not in status


async def test_help_opens_with_five_examples_that_suit_the_caller_and_work(world):
    async def examples(person, channel=None):
        text = (await world.command(person, "help", channel)).text
        return re.findall(r"^`(/.+?)`", text.split("\n\n")[1], re.MULTILINE)

    for_member, for_admin = await examples(world.ben), await examples(world.ada)
    in_a_dm = await examples(world.ben, world.discord.dm(world.ben))
    await world.command(world.ada, "access deny", member=world.ben, command="catchup")

    assert [each[0].split()[0] for each in (for_member, for_admin, in_a_dm)] == ["/catchup", "/setup", "/remind"]
    assert await examples(world.ben) == [*for_member[1:], "/why"]
    assert len(for_member) == len(for_admin) == len(in_a_dm) == 5
    for line in dict.fromkeys([*for_admin, *for_member]):
        assert not (await world.typed(world.ada, line)).is_error, line


async def test_members_are_not_shown_admins_commands_nor_anyone_those_without_a_back_end(world):
    registered = {each["name"]: each.get("default_member_permissions") for each in world.discord.api.commands}

    assert [registered[name] for name in ("setup", "access", "mcp", "config", "memory")] == [32, 32, 32, None, None]
    assert registered.keys().isdisjoint({"imagine", "appearance", "dashboard", "bridge"})
    assert "/imagine" not in (await world.command(world.ada, "help")).text


async def test_help_lists_what_the_caller_may_use(world):
    assert "`/config view`" in (await world.command(world.ben, "help")).text
    assert "`/config view | set | reset`" in (await world.command(world.ada, "help")).text
    assert "`/config set <key> <value> [scope]`" in (await world.command(world.ben, "help", topic="/config")).text
    assert "no such command" in (await world.command(world.ben, "help", topic="nonsense")).text
