"""The modes in which the bot answers what was not put to it: `sometimes` and `helpdesk`."""

import re

import pytest

from tests.chat.test_pieces import held
from tests.support.discord_objects import FORUM, File
from tests.support.model import Refuses

FIX = "hold the green button for ten seconds"
MANUAL = File("manual.txt", b"If the printer does not start, replace the fuse behind the tray.")


def rule_of(world, message):
    [(rule,)] = world.query(f"SELECT rule FROM messages WHERE platform_id = '{message.id}'")
    return rule


async def post(world, forum, title, *lines):
    thread = world.discord.thread(forum, title, lines[0][0])
    for author, text in lines:
        await world.say(author, text, thread)
    return thread


async def open_desk(world, channel):
    await world.command(world.ada, "access replies", mode="helpdesk", channel=channel)


@pytest.fixture
async def forum(world):
    forum = world.discord.channel(world.server, "support", FORUM)
    forum.tags = ["Unsolved", "Solved"]
    world.discord.emit("CHANNEL_UPDATE", forum.gateway_json())
    return forum


@pytest.mark.parametrize(
    ("title", "tag", "last_word", "is_solved"),
    [
        ("Printer won't start", "Solved", None, True),
        ("[SOLVED] Printer won't start", None, None, True),
        ("Printer won't start", None, "that worked, thanks!", True),
        ("Printer won't start", "Unsolved", "thanks, but it is still dead", False),
    ],
)
async def test_a_post_is_answered_once_and_only_from_a_solved_one(world, forum, title, tag, last_word, is_solved):
    lines = [(world.cleo, "nothing lights up"), (world.ada, FIX), *([(world.cleo, last_word)] if last_word else [])]
    old = await post(world, forum, title, *lines)
    old.tags = [tag] if tag else []
    world.discord.emit("THREAD_UPDATE", old.json())
    await post(world, forum, "Printer won't start", (world.ada, "my printer won't start either"))
    await open_desk(world, forum)
    world.model.responder = lambda request: ["Hold it " + re.findall(rf"(\[m\d+\]) Ada: {FIX}", request.text)[-1]]

    new = await post(world, forum, "my printer won't start", (world.ben, "since this morning"))

    assert rule_of(world, new.messages[0]) == ("help_desk" if is_solved else "no_source")
    if is_solved:
        assert f"/{old.id}/{old.messages[1].id}" in new.shown[0]
        assert "call stay_silent" in world.model.last.text
        assert "either" not in world.model.last.text  # nor anything else that it is told not to answer from
        assert world.model.last.text.count(FIX) == 1
        assert "in the thread 'my printer" in world.model.last.system
        await world.say(world.ben, "the printer is an old model", new)
    assert len(world.model.requests) == is_solved


async def test_an_open_question_gets_a_solved_one_only_once(world, forum):
    await post(world, forum, "[Solved] Printer won't start", (world.cleo, "nothing lights up"), (world.ada, FIX))
    await world.configure(reply_mode="sometimes", open_question_seconds=0, brief_minutes=0)

    await world.say(world.ben, "why won't my printer start?")

    assert "that were solved" in world.model.last.text
    assert world.model.last.text.count(FIX) == 1


async def test_a_help_desk_uses_nothing_that_its_readers_may_not_see(world, forum):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    await world.command(world.ada, "docs add", staff, file=MANUAL)
    await post(world, staff, "[Solved] Printer won't start", (world.ada, "it is dead"), (world.ada, FIX))
    await open_desk(world, forum)

    new = await post(world, forum, "Printer won't start", (world.ben, "help"))

    assert rule_of(world, new.messages[0]) == "no_source"
    assert not world.model.requests


async def test_a_posts_title_finds_the_passage_of_a_long_document(world, forum):
    filler = "\n\n".join(f"Chapter {number}. " + "Boats are moored along the quay. " * 30 for number in range(30))
    await world.command(world.ada, "docs add", file=File("manual.txt", f"{filler}\n\n".encode() + MANUAL.data))
    await open_desk(world, forum)

    new = await post(world, forum, "Printer won't start", (world.ben, "please help"))

    assert "stay_silent" in world.model.last.tools
    assert re.search(r"\[doc\d\].*replace the fuse", world.model.last.text, re.DOTALL)
    assert rule_of(world, await world.say(world.ben, "and which tray is that?", new)) == "follow_up_question"


async def test_a_help_desk_in_a_channel_takes_only_new_questions_and_only_so_many(world):
    await world.command(world.ada, "docs add", file=MANUAL)
    await open_desk(world, world.general)
    first = await world.say(world.cleo, "the printer starts nicely today")
    said = [
        first,
        await world.say(world.ada, "Cleo, how did the printer start?"),
        await world.say(world.ada, "and why won't the other printer start?"),
        await world.say(world.ben, "how do I start a sourdough?"),
    ]
    assert [rule_of(world, each) for each in said] == ["no_new_question", "for_a_member", "under_way", "no_source"]

    for number in range(22):
        world.discord.say(world.general, world.discord.user(f"Guest{number}"), "why won't my printer start?")
    await world.settle()

    assert world.query("SELECT COUNT(*) FROM messages WHERE rule = 'help_desk'")[0][0] <= 20
    assert world.query("SELECT 1 FROM messages WHERE rule = 'hourly_limit'")


async def test_a_help_desk_takes_a_question_in_pieces_as_one_that_nobody_put_to_it(world):
    await world.command(world.ada, "docs add", file=MANUAL)
    await open_desk(world, world.general)
    await held(world, world.ben, "why won't my printer start?")
    await world.say(world.ben, "and where is the tray?")

    assert (world.general.shown, len(world.model.requests)) == (["Okay."], 2)
    assert "This is a help desk" in world.model.last.text

    await held(world, world.cleo, "how do I start the printer?")
    world.model.responder = lambda request: [Refuses(400)]
    await world.say(world.cleo, "it is an old model")
    assert world.general.shown == ["Okay."]


async def test_access_rules_and_budgets_keep_a_help_desk_quiet(world, forum):
    await world.command(world.ada, "docs add", file=MANUAL)
    await open_desk(world, forum)
    await world.command(world.ada, "access deny", member=world.ben)
    denied = await post(world, forum, "Printer won't start", (world.ben, "please help"))
    await world.say(world.ada, "@bot hello")
    await world.configure(budget="1 tokens/day")
    unpaid = await post(world, forum, "Printer won't start", (world.cleo, "please help"))

    assert [rule_of(world, each.messages[0]) for each in (denied, unpaid)] == ["chat_not_for_you", "help_desk"]
    assert denied.shown == unpaid.shown == []
    assert len(world.model.requests) == 1


async def test_sometimes_answers_open_questions_until_its_share_is_high(world, monkeypatch):
    await world.say(world.cleo, "the spare key is under the gnome")
    await world.command(world.ada, "memory add", text="The wifi password is otter42")
    await world.configure(reply_mode="sometimes")
    waiting = []
    monkeypatch.setattr(world.bot.tasks, "spawn_later", lambda _key, _seconds, work: waiting.append(work))

    async def rule(text, answer=None):
        asked = await world.say(world.discord.user(f"Guest{world.clock()}"), text)
        if answer:
            await world.say(world.cleo, answer, reply_to=asked)
        while waiting:
            await waiting.pop()()
        await world.settle()
        return rule_of(world, asked)

    assert await rule("I lost the spare key") == "nothing_to_add"
    assert await rule("Cleo, where is the spare key?") == "for_a_member"
    await world.say(world.discord.user("Dana Okafor"), "hello")
    assert await rule("hey dana where is the spare key?") == "for_a_member"
    assert await rule("where is the spare key?", answer="as ever") == "already_answered"
    assert await rule("when does the ferry leave?") == "not_in_memory"
    assert await rule("anyone know when the ferry leaves?") == "not_in_memory"
    assert not world.model.requests
    assert await rule("anyone know where the spare key is?") == "open_question"
    assert await rule("what's the wifi password?") == "open_question"
    for _ in range(2):
        await world.say(world.ben, "@bot hello")
    assert await rule("where is the spare key?") == "high_share"
    assert len(world.general.shown) == 4
