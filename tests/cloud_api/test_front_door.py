"""What holds on every text platform, shown on this one."""

import json

import pytest

from bot.core.clock import DAY
from tests.cloud_api.conftest import answer, enabled, is_on_disk, timeline
from tests.support.loopback import eventually
from tests.support.process import kith


def facts(world):
    return [text for (text,) in world.query("SELECT text FROM facts")]


async def test_an_unmapped_chat_hears_nothing_and_leaves_nothing(cloud, stage):
    strangers = cloud.group("Strangers")
    for chat in (strangers, cloud.ben.dm):
        for text in ("@bot privateword", "Kith, privateword", "/notacommand privateword", "/", "/ 2"):
            await cloud.say(chat, cloud.ben, text)
    await stage.start()
    await cloud.listening()

    assert (cloud.tries, stage.model.requests, stage.query("SELECT * FROM groups")) == (0, [], [])
    assert not is_on_disk(stage, "privateword")
    await cloud.say(strangers, cloud.ben, "/memory list")
    assert "belongs to no group" in strangers.shown[0]


@pytest.mark.parametrize("line", ["/group create Mine", "/group select Ben", "/group select Family", "/group link x"])
async def test_a_stranger_cannot_enable_a_chat(cloud, stage, family, line):
    for chat in (cloud.ben.dm, cloud.group("Ben")):
        await cloud.say(chat, cloud.ben, line)
        await cloud.say(chat, cloud.ben, "@bot hi")
        assert len(chat.shown) == 1

    assert (stage.model.requests, len(stage.query("SELECT * FROM mappings"))) == ([], 1)


async def test_an_invite_enables_a_chat_and_the_bot_says_that_it_remembers(cloud, family):
    ben = cloud.ben
    line = (await answer(cloud, family, cloud.owner, "/group invite")).split("`")[1]
    await cloud.say(ben.dm, ben, f"`{line}`")
    await cloud.say(ben.dm, ben, "hello")

    notice, reply = ben.dm.shown
    assert ("I remember" in notice, "/privacy optout" in notice, reply) == (True, True, "Okay.")
    assert family.shown == []


async def test_what_was_said_before_enabling_stays_out_when_it_is_redelivered(cloud, stage):
    chat = cloud.group("Family")
    early = await cloud.say(chat, cloud.ben, "@bot before")
    await cloud.say(chat, cloud.owner, "/group select family")
    await cloud.deliver(early)

    assert (timeline(stage), len(chat.shown)) == ([], 1)


@pytest.mark.parametrize(
    "line",
    [
        "/memory add Sunday lunch is at one",
        "  / Memory   ADD “Sunday lunch is at one” ",
        "@bot /memory add Sunday lunch is at one",
        "@\u2068kith\u2069, /memory add text: Sunday lunch is at one",
    ],
)
async def test_a_command_is_forgiven_its_typing_and_is_not_stored(cloud, stage, family, line):
    await cloud.say(family, cloud.owner, line)

    assert (facts(stage), timeline(stage), stage.model.requests) == (["Sunday lunch is at one"], [], [])


async def test_other_slashes_are_chatter_and_so_is_a_forwarded_command(cloud, stage, family):
    await cloud.say(family, cloud.ben, "/shrug oh well")
    await cloud.say(family, cloud.owner, "/group purge confirm:true", context={"forwarded": True})

    assert (timeline(stage), family.shown) == (["/shrug oh well", "[forward] /group purge confirm:true"], [])


async def test_a_command_runs_once_across_redelivery_restarts_and_weeks(cloud, stage, family):
    command = await cloud.say(family, cloud.owner, "/reset")
    await cloud.deliver(command, command)
    await stage.start()
    await cloud.deliver(command)
    stage.clock.advance(31 * DAY)
    await stage.bot.text_inbox.sweep()
    await cloud.say(family, cloud.ben, "the window is open")
    await cloud.deliver(command)

    assert (len(family.shown), stage.query("SELECT * FROM command_receipts")) == (1, [])


async def test_a_stale_command_is_not_run_and_neither_is_an_edit(cloud, stage, family):
    await cloud.say(family, cloud.owner, "/memory add stale", age=3600)
    await cloud.edit(family, cloud.owner, await cloud.say(family, cloud.owner, "/memroy add x"), "/memory add x")

    assert (facts(stage), timeline(stage), family.shown) == ([], [], [])


async def test_an_opt_out_holds_for_the_next_message_of_its_batch(cloud, stage, family):
    await cloud.deliver(*(cloud.message(family, cloud.ben, text) for text in ("/privacy optout", "a secret")))

    assert timeline(stage) == []


async def test_a_private_answer_goes_to_a_direct_chat_that_stays_unmapped(cloud, stage, family):
    await cloud.say(family, cloud.ben, "I am job hunting")
    private = await answer(cloud, family, cloud.ben, "/privacy view")

    assert private.startswith("About your command in *Family*")
    assert ("job hunting" in private, family.shown, timeline(stage)) == (True, [], ["I am job hunting"])


async def test_a_private_answer_that_cannot_be_sent_never_lands_in_the_group(cloud, family):
    await cloud.say(family, cloud.ben, "I am job hunting")
    await cloud.say(family, cloud.ben, "/privacy view")

    [notice] = family.shown
    assert ("couldn't message you directly" in notice, "job" in notice, cloud.ben.dm.shown) == (True, False, [])


async def test_a_mistake_gets_its_usage_line_where_it_was_made(cloud, family):
    for line in ("/memory add", "/memory", "/group purge"):
        await cloud.say(family, cloud.ben, line)

    expected = ("/memory add <text>", "/memory list", "Only an admin")
    assert all(hint in shown for hint, shown in zip(expected, family.shown, strict=True))


async def test_pages_are_turned_by_typing(cloud, family):
    for number in range(9):
        await cloud.say(family, cloud.ben, f"remark {number}")
    line = (await answer(cloud, family, cloud.ben, "/privacy view")).split("`")[-2]

    assert line == "/privacy view page:2"
    assert "remark 0" in await answer(cloud, family, cloud.ben, line)


async def test_two_groups_with_the_same_people_share_nothing(cloud, stage, family):
    office = await enabled(cloud, "Office")
    await cloud.say(family, cloud.ben, "/memory add Ben is job hunting")
    await cloud.say(family, cloud.ben, "the job interview is on Monday")
    for chat in (family, office):
        await cloud.say(chat, cloud.ben, "@bot what about my job?")

    at_home, at_work = (request.text for request in stage.model.requests)
    assert [(word in at_home, word in at_work) for word in ("hunting", "interview")] == [(True, False)] * 2


async def test_the_owner_lists_maps_and_unmaps_chats_from_the_command_line(cloud, stage):
    chat = cloud.group("Family")
    await cloud.say(chat, cloud.ben, "before")
    [listed] = json.loads((await kith(stage, "groups", "--unmapped", "--json")).out)
    assert listed == {"id": f"whatsapp-cloud:{chat.id}", "name": "Family", "direct": False}

    assert "Family" in (await kith(stage, "groups", "--map", "family")).out
    [welcome] = await eventually(lambda: chat.shown)
    assert ("I remember" in welcome, "/privacy optout" in welcome) == (True, True)
    await stage.start()
    stage.clock.advance(DAY // 24)  # past the other process's clock
    await cloud.say(chat, cloud.ben, "@bot hi")
    assert chat.shown == [welcome, "Okay."]

    assert "archived" in (await kith(stage, "groups", "--unmap", listed["id"])).out
    await stage.storage.directory.refresh()
    await cloud.say(chat, cloud.ben, "@bot hi again")
    assert timeline(stage) == ["@Kith hi", "Okay."]


async def test_a_welcome_waits_for_a_closed_window_to_open(cloud, stage, caplog):
    ben = cloud.ben
    await cloud.say(ben.dm, ben, "hello", age=2 * 24 * 3600)
    await kith(stage, "groups", "--map", "Ben", "--group", "Ben's own")
    await eventually(lambda: "welcome_not_sent" in caplog.messages)
    stage.clock.advance(DAY // 24)
    await cloud.say(ben.dm, ben, "hello")

    await eventually(lambda: len(ben.dm.shown) == 2)
    assert sum("I remember" in each for each in ben.dm.shown) == 1


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["--map", "Twin"], "Give the id"), (["--map", "x"], "--unmapped"), (["--unmap", "x"], "no mapped conversation")],
)
async def test_an_unclear_chat_changes_nothing(cloud, stage, arguments, advice):
    for _ in range(2):
        await cloud.say(cloud.group("Twin"), cloud.ben, "hi")
    result = await kith(stage, "groups", *arguments)

    assert (result.status, advice in result.err, stage.query("SELECT * FROM groups")) == (1, True, [])
