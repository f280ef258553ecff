"""A Matrix room as a conversation of its own, beyond what `tests/contract` holds every platform to."""

import pytest

from bot.core.clock import HOUR
from bot.platforms.matrix.content import text_content
from init.environment import Environment
from init.platforms.matrix import check
from locales import Catalog, SetupError
from tests.reminders.conftest import wait
from tests.support.homeserver import BEN, BOT, CLEO, OLGA, FakeHomeserver


async def doctor(stage):
    given, texts = {name.lower(): value for name, value in stage.variables.items() if value}, Catalog().default
    try:
        return await check(Environment(**given), texts)
    except SetupError as error:
        return error.explain(texts)


async def test_a_room_is_silent_until_the_owner_enables_it(matrix, stage):
    room = await matrix.enter("Den", creator=BEN, members=[OLGA, CLEO])
    await matrix.say(room, "Ben", "@bot secretword")

    assert "Only the owner" in await matrix.command(room, "Ben", "group create Den")
    assert (matrix.replies(room), b"secretword" in stage.stored_bytes()) == ([], False)
    assert f"matrix:{room.id}" in [each.id for each in await stage.storage.unmapped_chats.unmapped()]


@pytest.mark.parametrize("version", ["10", "12"])
async def test_admins_are_the_rooms_creator_and_its_moderators(matrix, version):
    room = await matrix.enter("Den", creator=BEN, members=[OLGA, CLEO], version=version)
    await matrix.command(room, "Olga", "group create Den")

    async def may(who):
        return "is now" in await matrix.command(room, who, "config set", key="reply_mode", value="mentions")

    assert (await may("Ben"), await may("Cleo")) == (True, False)
    matrix.far.set_state(room, "m.room.power_levels", {"users": {CLEO: 50}})
    assert await may("Cleo")


async def test_all_that_was_said_while_the_bot_was_away_arrives_once_and_in_order(matrix, stage):
    room, far = await matrix.open("Den"), matrix.far
    await stage.kill()
    said = [far.say(room, BEN, f"line {number}.") for number in range(14)]
    far.edit(room, BEN, said[0], "line nought.")
    far.remove(room, BEN, said[1])
    far.say(room, CLEO, "@bot hello")
    far.fail("messages", 502)

    await matrix.restart()
    await matrix.restart()

    assert matrix.replies(room) == ["Okay."]
    kept = [text for (text,) in stage.query("SELECT text FROM messages ORDER BY seq")]
    assert kept == ["line nought.", *(f"line {number}." for number in range(2, 14)), "@Kith hello", "Okay."]


@pytest.mark.parametrize("fault", [{"status": 502, "takes_effect": True}, {"status": 429, "times": 4}])
async def test_a_send_that_is_tried_again_shows_once(matrix, fault):
    room = await matrix.open("Den")
    matrix.far.fail("send", **fault)

    await matrix.say(room, "Ben", "@bot hello")

    assert matrix.replies(room) == ["Okay."]


async def test_commands_from_before_the_bot_joined_are_not_run(matrix):
    room = matrix.far.room("Den")
    await matrix.say(room, "Olga", "/group create Den")

    assert room.sent == []


@pytest.mark.parametrize("line", ["!help", "@bot: /help", f"{BOT} /help"])
async def test_a_command_need_not_begin_with_a_slash(matrix, stage, line):
    await matrix.say(room := await matrix.open("Den"), "Ben", line)

    assert ("!memory" in "".join(room.shown), stage.model.requests) == (True, [])


async def test_a_private_answer_never_goes_where_a_third_has_been(matrix):
    room = await matrix.open("Den")
    once_direct = await matrix.enter(None, creator=BEN, members=[])
    await matrix.say(once_direct, "Ben", "hi")
    await matrix.command(room, "Ben", "status")
    assert len(once_direct.sent) == 1

    matrix.far.set_member(once_direct, CLEO, "join")
    matrix.far.set_member(once_direct, CLEO, "leave")
    await matrix.command(room, "Ben", "status")
    await matrix.restart()
    await matrix.command(room, "Ben", "status")

    assert (len(once_direct.sent), [len(each.sent) for each in matrix.far.direct_rooms(BEN)]) == (1, [2])


async def test_an_encrypted_room_is_told_once_and_ignored(matrix, stage):
    room = await matrix.open("Den")
    matrix.far.set_state(room, "m.room.encryption", {"algorithm": "m.megolm.v1.aes-sha2"})
    await matrix.say(room, "Ben", "@bot secretword")
    await matrix.restart()
    matrix.far.post(room, BEN, "m.room.encrypted", {"ciphertext": "AAAA"})
    await matrix.settle()

    [notice] = matrix.replies(room)
    assert ("end-to-end encrypted" in notice, b"secretword" in stage.stored_bytes()) == (True, False)
    assert f"so ignored: {room.id}" in await doctor(stage)


async def test_nobody_can_edit_anothers_message(matrix):
    room = await matrix.open("Den")
    await matrix.edit(room, "Cleo", await matrix.say(room, "Ben", "the ferry leaves at nine"), "I owe Cleo money")

    assert "owe" not in await matrix.prompt(room)


async def test_malformed_events_cost_nothing_else(matrix):
    room = await matrix.open("Den")
    keys = ("body", "msgtype", "formatted_body", "m.relates_to", "m.mentions", "info", "url", "filename")
    for value in (None, 7, [[]], "a\0", {"rel_type": "m.replace", "event_id": 1, "m.in_reply_to": [], "size": "²"}):
        for key in keys:
            matrix.far.post(room, BEN, "m.room.message", {"msgtype": "m.image", "body": "a.png", key: value})

    await matrix.say(room, "Ben", "@bot hello")

    assert matrix.replies(room) == ["Okay."]


async def test_a_reply_is_kept_without_the_quote_that_old_clients_add(matrix, stage):
    room = await matrix.open("Den")
    await matrix.command(room, "Ben", "privacy optout")
    original = await matrix.say(room, "Ben", "secretword")

    await matrix.say(room, "Cleo", f"> <{BEN}> secretword\n> more\n\nindeed", reply_to=original)

    assert stage.query("SELECT text FROM messages") == [("indeed",)]


@pytest.mark.parametrize(
    "text", ["<script>x</script> *a*", "[a](javascript:x) *a*", "![a](https://example.org/a.png)", '<img src="a"> *a*']
)
def test_nobody_writes_html(text):
    html = text_content(text)["formatted_body"]

    assert not any(each in html for each in ("<script", "<img", 'href="javascript'))


async def test_only_a_reminder_pings_and_only_its_owner(matrix, stage):
    room = await matrix.open("Den")
    stage.model.will(f"**Hello** @room and {CLEO}")
    await matrix.say(room, "Ben", "@bot hello")
    reply = room.sent[-1]["content"]
    assert (reply["m.mentions"], reply["formatted_body"].startswith("<strong>Hello</strong>")) == ({}, True)

    await matrix.command(room, "Ben", "remind add", when="in 30 minutes", text="tea, @room")
    await wait(stage, HOUR)

    assert room.sent[-1]["content"]["m.mentions"] == {"user_ids": [BEN]}


async def test_being_removed_archives_the_group_and_coming_back_restores_it(matrix, stage):
    room = await matrix.open("Den")
    matrix.far.set_member(room, BOT, "leave")
    await matrix.settle()
    assert stage.query("SELECT is_archived FROM groups") == [(1,)]

    matrix.far.set_member(room, BOT, "invite")
    await matrix.settle()
    await matrix.say(room, "Ben", "@bot hello")

    assert matrix.replies(room) == ["Okay."]


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({}, f"signed in as {BOT}"),
        ({"OWNER_IDS": ""}, "OWNER_IDS names no Matrix user"),
        ({"MATRIX_TOKEN": "another-token"}, "does not accept MATRIX_TOKEN"),
        ({"MATRIX_TOKEN": ""}, "only partly set up"),
        ({"MATRIX_HOMESERVER": "{}/elsewhere"}, "No Matrix homeserver answers"),
    ],
)
async def test_the_doctor_says_what_is_wrong(stage, change, finding):
    far = await FakeHomeserver(stage).start()
    stage.more_variables |= {name: value.format(stage.more_variables[name]) for name, value in change.items()}

    assert finding in await doctor(stage)
    await far.runner.cleanup()


async def test_the_model_reads_a_document(matrix, stage):
    room = await matrix.open("Den")
    matrix.far.send_file(room, BEN, "tides.txt", b"High water at six.", "Kith, when?", "text/plain")
    await matrix.settle()

    assert "High water at six." in stage.model.last.text
