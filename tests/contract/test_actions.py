"""Files, dice and the other chat actions, on every platform."""

import re

import pytest

from bot.commands.framework.call import Reply
from tests.actions.support import ARCHIVE, PICTURE, PNG, VOICE, Look, Share, answer_status_with
from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Matrix, Telegram, Terminal
from tests.contract.test_conversations import everywhere, on_built_in_platforms, on_built_in_services
from tests.support.model import Calls, Gate

ACTIONS = {"react", "send_sticker", "create_thread", "pin_message", "roll_dice"}


@pytest.fixture
def begin(start, kind):
    async def begin_with(*tools):
        [on] = await start(kind, tools=tools)
        return on, await on.open("Family")

    return begin_with


@pytest.mark.parametrize(
    ("kind", "to_a_member", "to_the_owner"),
    [
        (Discord, set(), set()),  # its permissions have a table of their own
        (LinkedDevice, {"react"}, {"react"}),
        (CloudApi, set(), {"pin_message"}),
        (Matrix, {"react"}, {"react"}),
        (Telegram, {"react"}, {"react"}),
        (Terminal, set(), set()),
    ],
)
async def test_a_group_is_offered_only_what_its_platform_can_do(on, chat, model, to_a_member, to_the_owner):
    for who, expected in (("Ben", to_a_member), ("Olga", to_the_owner)):
        await on.say(chat, who, "@bot hello")
        assert model.last.tools.keys() & ACTIONS == expected | {"roll_dice"}


@on_built_in_platforms
async def test_a_picture_is_sent_once_and_later_prompts_know_of_it(begin, model):
    on, chat = await begin(Share())
    model.will(Calls("share", {"caption": "A cat"}))
    model.will(Calls("share", {"caption": "A cat", "again": True}))
    await on.say(chat, "Ben", "@bot draw a cat")

    assert on.files(chat) == [("A cat", PNG)]
    assert re.search(r"draw a cat\n\[Posted .*: A cat\n  \[attachment\] cat.png]", await on.prompt(chat))


@on_built_in_platforms
async def test_files_of_every_kind_arrive_whole(begin, model):
    on, chat = await begin(share := Share())
    for share.file in (VOICE, ARCHIVE):
        model.will(Calls("share", {"caption": "word " * 500}))
        await on.say(chat, "Ben", "@bot send it")

    assert [data for _, data in on.files(chat)] == [VOICE.data, ARCHIVE.data]


@on_built_in_services
async def test_a_reply_to_the_bots_picture_addresses_it_and_brings_the_picture(begin, model):
    on, chat = await begin(Share(), look := Look())
    model.will(Calls("share"))
    await on.say(chat, "Ben", "@bot draw a cat")
    model.will(Calls("look"))
    await on.reply_to_the_file(chat, "Cleo", "make it blue")

    assert look.seen == [PNG]


@on_built_in_services
async def test_only_the_questions_own_picture_is_fetched(begin, model):
    on, chat = await begin(look := Look())
    await on.send_picture(chat, "Cleo", "my dog", PNG + b"dog")
    model.will(Calls("look"))
    await on.send_picture(chat, "Ben", "Kith, make it blue", PNG)
    assert look.seen == [PNG]

    model.will(Calls("look"))
    await on.say(chat, "Ben", "@bot and now?")
    assert look.seen == []


@on_built_in_services
async def test_a_restart_in_mid_turn_does_not_send_a_picture_again(begin, stage, model):
    on, chat = await begin(share := Share())
    model.will(Calls("share"))
    model.will(gate := Gate())
    await on.interrupt(on.say(chat, "Ben", "@bot draw a cat"), at=gate)
    model.will(Calls("share"))
    model.will("There.")
    await on.restart(tools=[share])

    assert (on.files(chat), on.replies(chat)) == ([("", PNG)], ["There."])


@on_built_in_platforms
async def test_a_command_answers_with_a_file_and_knows_how_large_it_may_be(begin, monkeypatch):
    callers = answer_status_with(monkeypatch, Reply("A cat", is_private=False, file=PICTURE))
    on, chat = await begin()
    await on.command(chat, "Ben", "status")

    assert on.files(chat) == [("A cat", PNG)]
    assert callers[0].largest_file >= 10 << 20


@on_built_in_services
async def test_a_commands_picture_can_be_replied_to_but_its_caption_is_not_kept(begin, model, monkeypatch):
    answer_status_with(monkeypatch, Reply("Ben's words", is_private=False, file=PICTURE))
    on, chat = await begin(look := Look())
    await on.command(chat, "Ben", "status")
    assert "[attachment] cat.png" in await on.prompt(chat)
    model.will(Calls("look"))
    await on.reply_to_the_file(chat, "Cleo", "make it blue")

    assert look.seen == [PNG]
    assert "Ben's words" not in model.last.text


@on_built_in_services
async def test_a_private_file_reaches_only_the_caller(begin, monkeypatch):
    answer_status_with(monkeypatch, Reply("All of it. " * 200, file=ARCHIVE))
    on, chat = await begin()

    assert (await on.command(chat, "Ben", "status")).count("All of it.") == 200
    assert (on.files(chat), on.private_files("Ben")) == ([], [ARCHIVE.data])


@everywhere
async def test_the_bot_posts_a_roll_itself_and_the_model_cannot_forge_one(on, chat, model):
    model.will(Calls("roll_dice", {"dice": "2d1+3", "reason": "Ben attacks"}))
    model.will("🎲 It is 20!")
    await on.say(chat, "Ben", "@bot I attack")

    shown = "\n".join(on.replies(chat))
    assert re.match(r"🎲 `2d1\+3` Ben attacks\n\[1, 1\] \+ 3 = \*+5\*+\nIt is 20!$", shown)
    assert "= **5**" in await on.prompt(chat)
    assert [each["content"] for each in model.last.messages if each["role"] == "assistant"] == ["It is 20!"]
