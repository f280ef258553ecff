import pytest

from tests.support.discord_objects import (
    ADD_REACTIONS,
    CREATE_THREADS,
    EVERYDAY_PERMISSIONS,
    PIN_MESSAGES,
    PUBLIC_THREAD,
)
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate

ALL = ADD_REACTIONS | CREATE_THREADS | PIN_MESSAGES
TARGET = {"type": "string", "enum": ["latest", "replied_to"]}
SCHEMAS = {
    "react": {"properties": {"emoji": {"type": "string"}, "message": TARGET}, "required": ["emoji"]},
    "send_sticker": {"properties": {"name": {"type": "string", "enum": ["Cheers", "Wave"]}}, "required": ["name"]},
    "create_thread": {
        "properties": {"name": {"type": "string", "maxLength": 100}, "message": TARGET},
        "required": ["name"],
    },
    "pin_message": {"properties": {"message": TARGET}},
}
STICKERS = {"11": "Wave", "12": "Cheers"}


async def start(stage, bot=ALL, everyone=ALL, admins=0, stickers=STICKERS):
    server = stage.server
    server.bot_may, server.everyone_may = EVERYDAY_PERMISSIONS | bot, EVERYDAY_PERMISSIONS | everyone
    server.admins_may, server.stickers = server.admins_may | admins, stickers
    await stage.start()


def offered(stage):
    return {name: tool["parameters"] for name, tool in stage.model.last.tools.items() if name in SCHEMAS}


@pytest.mark.parametrize(
    ("where", "who", "server", "expected"),
    [
        ("channel", "ben", {}, "react send_sticker create_thread pin_message"),
        ("channel", "ben", {"stickers": {}}, "react create_thread pin_message"),
        ("channel", "ben", {"everyone": 0, "admins": ALL}, "send_sticker"),
        ("channel", "ada", {"everyone": 0, "admins": ALL}, "react send_sticker create_thread pin_message"),
        ("channel", "ada", {"everyone": 0, "admins": ALL, "bot": ADD_REACTIONS}, "react send_sticker"),
        ("channel", "ada", {"everyone": 0, "admins": PIN_MESSAGES}, "send_sticker pin_message"),
        ("thread", "ben", {}, "react send_sticker pin_message"),
        ("dm", "ben", {}, "react pin_message"),
    ],
)
async def test_the_exact_schemas_follow_the_place_and_both_parties_permissions(stage, where, who, server, expected):
    thread = stage.discord.channel(stage.server, "trip", PUBLIC_THREAD, stage.general)
    await start(stage, **server)
    channel = {"channel": stage.general, "thread": thread, "dm": stage.discord.dm(stage.ben)}[where]
    await stage.prompt(channel, author=getattr(stage, who))

    assert offered(stage) == {name: {"type": "object"} | SCHEMAS[name] for name in expected.split()}
    assert "member" not in stage.discord.api.calls


async def test_nobody_borrows_the_rights_of_another_who_is_answered_in_the_same_turn(stage):
    await start(stage, everyone=0, admins=ALL)
    stage.model.will(gate := Gate(), "One moment.")
    stage.discord.say(stage.general, stage.ada, "@bot hello")
    await gate.reached.wait()
    stage.clock.advance(60_000)  # so that Ada's next question is no piece of her first
    stage.discord.say(stage.general, stage.ben, "@bot pin this")
    stage.discord.say(stage.general, stage.ada, "@bot how are you?")
    await eventually(lambda: len(stage.query("SELECT * FROM triggers WHERE turn_id IS NULL")) == 2)
    gate.opened.set()
    await stage.settle()

    assert [("pin_message" in request.tools) for request in stage.model.requests] == [True, False]


async def test_a_question_asked_during_downtime_has_its_authors_rights(stage):
    stage.discord.say(stage.general, stage.ada, "@bot pin this")
    await start(stage, everyone=0, admins=PIN_MESSAGES)

    assert offered(stage).keys() == {"send_sticker", "pin_message"}


async def test_status_says_why_an_action_is_withheld(world):
    status = (await world.command(world.ben, "status")).text

    assert "the permissions do not allow it here" in status
    assert "no stickers" in status


async def test_a_reaction_or_a_sticker_may_be_the_whole_answer(stage):
    await start(stage)
    stage.model.will(Calls("react", {"emoji": "👩🏽‍🚀"}), Calls("send_sticker", {"name": "Wave"}))
    stage.model.will()
    question = await stage.say(stage.ben, "@bot bye")

    [sticker] = stage.general.replies
    assert (question.reactions, sticker.extra["sticker_items"][0]["name"]) == (["👩🏽‍🚀"], "Wave")
    assert "[sticker] Wave" in await stage.prompt()


async def test_each_action_finds_the_message_that_is_meant(stage):
    await start(stage)
    plan = await stage.say(stage.cleo, "ferry at nine")
    react = Calls("react", {"emoji": "🇮🇸", "message": "replied_to"})
    stage.model.will(Calls("pin_message"), react, Calls("create_thread", {"name": " The\ntrip "}))
    question = await stage.say(stage.ben, "@bot pin this", reply_to=plan)

    assert (plan.is_pinned, plan.reactions, question.is_pinned) == (True, ["🇮🇸"], False)
    assert stage.discord.channels[question.id].name == "The trip"


async def test_what_cannot_be_done_is_explained_to_the_model(stage):
    await start(stage)
    elsewhere = await stage.say(stage.ada, "a secret", stage.discord.channel(stage.server, "staff"))
    stage.discord.api.fail("start_thread", 403, 50013)
    cases = {
        "one emoji": Calls("react", {"emoji": "👍👍"}),
        "the character itself": Calls("react", {"emoji": ":wave:"}),
        "do not fit": Calls("send_sticker", {"name": "Shrug"}),
        "needs a name": Calls("create_thread", {"name": " "}),
        "rejected that request": Calls("create_thread", {"name": "Trip"}),
        "no such message": Calls("pin_message"),
    }
    stage.model.will(*cases.values())
    await stage.say(
        stage.ben, "@bot pin this", message_reference={"message_id": elsewhere.id} | elsewhere.channel.where, type=19
    )

    for reason, result in zip(cases, stage.model.last.results, strict=True):
        assert reason in result
    assert not elsewhere.is_pinned
