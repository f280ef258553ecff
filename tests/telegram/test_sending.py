"""Streaming, buttons, pings, and failures to send."""

import asyncio

import pytest

from bot.core.clock import DAY, MINUTE
from tests.actions.support import PNG, VOICE, Share
from tests.contract.drivers import Telegram
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate
from tests.support.telegram_api import CUT, Refused


async def press(on, message, who, label):
    """Return the alert that only the presser sees."""
    query = on.far.press(message, on.people[who], label)
    await on.settle()
    return on.far.api.alerts[query["id"]]


async def test_a_reply_streams_into_one_message_that_answers_the_question(on, far, chat, model):
    model.will("**Once upon", gate := Gate(), " a time**")
    asking = asyncio.create_task(on.say(chat, "Ben", "@bot a story"))
    await eventually(lambda: on.replies(chat))
    gate.opened.set()
    question = await asking

    assert on.replies(chat) == ["**Once upon a time**"]
    assert (chat.sent[-1].edits, chat.sent[-1].json["reply_to_message"]["message_id"]) == (1, question.number)
    texts = [given for method, given in far.api.calls if "text" in given]
    assert all(each["link_preview_options"]["is_disabled"] and "parse_mode" not in each for each in texts)


async def test_a_flood_of_answers_keeps_within_the_groups_limit_and_loses_none(on, far, chat, model):
    model.will(" ".join(["word"] * 4000))
    await on.say(chat, "Ben", "@bot go on")
    for _ in range(25):
        far.say(chat, on.people["Olga"], "/memory")
    await on.settle()

    assert len(on.replies(chat)) == 5 + 25


async def test_buttons_swipe_in_place_and_refuse_in_private(on, far, chat, model):
    model.will("First.")
    model.will("Second.")
    await on.say(chat, "Ben", "@bot a story")
    reply = chat.sent[-1]

    assert "whoever asked" in await press(on, reply, "Cleo", "↻")
    assert await press(on, reply, "Ben", "↻") == ""
    assert (on.replies(chat), list(reply.buttons)) == (["Second."], ["◀", "2/2", "▶", "↻"])
    far.emit("callback_query", far.press(reply, on.people["Ben"], "◀"))  # delivered twice
    await on.settle()
    assert await press(on, reply, "Ben", "1/2") == ""
    assert (on.replies(chat), len(model.requests)) == (["First."], 2)


async def test_a_commands_buttons_work_only_in_the_chat_that_it_was_typed_in(on, far, chat, stage):
    direct = far.private(on.people["Olga"])
    await on.command(direct, "Olga", "group create", name="Mine")
    assert "confirm:true" in await on.command(chat, "Olga", "privacy erase")
    assert direct.sent[-1].buttons == {}

    await on.say(direct, "Olga", "my secret is jam")
    await on.command(direct, "Olga", "privacy erase")
    await press(on, direct.sent[-1], "Olga", *direct.sent[-1].buttons)
    assert b"secret is jam" not in stage.stored_bytes()


async def test_only_a_reminder_pings_and_only_its_member(on, chat, stage, model):
    model.will("Hi @ben_tg and [Cleo](tg://user?id=5003), see `@property`.")
    await on.say(chat, "Ben", "@bot greet")
    await on.command(chat, "Ben", "remind add", when="in 5 minutes", text="call @cleo_tg")
    stage.clock.advance(6 * MINUTE)
    await on.restart()
    await eventually(lambda: "⏰" in chat.shown[-1])

    assert [ping for each in chat.sent for ping in each.pinged] == [f"tg://user?id={on.people['Ben'].id}"]


@pytest.mark.parametrize(
    "fault",
    [
        Refused(429, "Too Many Requests: retry after 40", retry_after=40),
        Refused(400, "Bad Request: Entity URL 'https://x.example' is invalid: Wrong HTTP URL"),
        CUT,
    ],
)
async def test_a_send_that_fails_is_repeated_only_if_it_cannot_have_gone_out(on, far, chat, model, fault):
    far.api.faults["sendMessage"].append(fault)
    model.will("See [this](https://x.example).")
    await on.say(chat, "Ben", "@bot where?")
    await on.restart()

    assert [each.formatted[0] for each in chat.sent if "See" in each.markdown] == ["See this."]


async def test_a_shorter_version_of_an_old_reply_leaves_none_of_the_longer(on, chat, stage, model):
    model.will(" ".join(["word"] * 1000))
    await on.say(chat, "Ben", "@bot go on")
    stage.clock.advance(3 * DAY)
    model.will("Short.")
    await press(on, chat.sent[-1], "Ben", "↻")

    assert on.replies(chat) == ["Short.", "…"]


async def test_files_go_as_what_they_are_or_else_as_documents_and_reactions_are_telegrams_own(start, model):
    [on] = await start(Telegram, tools=[share := Share()])
    chat, picture = await on.open("Family"), share.file
    on.far.api.faults["sendPhoto"] += [None, Refused(400, "Bad Request: PHOTO_INVALID_DIMENSIONS")]
    for share.file in (picture, picture, VOICE):
        model.will(Calls("share"))
        await on.say(chat, "Ben", "@bot send it")
    kinds = [(*each.json.keys() & {"photo", "document", "voice"}, each.file) for each in chat.sent if each.file]
    assert kinds == [("photo", PNG), ("document", PNG), ("voice", VOICE.data)]

    for emoji, shown in (("❤️", ["❤"]), ("🦖", [])):
        model.will(Calls("react", {"emoji": emoji}))
        assert (await on.say(chat, "Ben", "@bot react")).reactions == shown
