"""What crosses a bridge, and what does not."""

import re

import pytest

from bot.core.clock import DAY, HOUR, MINUTE
from bot.jobs.bridge_relay import RETRY_AFTER
from tests.actions.support import PNG, Look, Share
from tests.contract.drivers import CloudApi, Discord, LinkedDevice
from tests.matrix.conftest import visible
from tests.plugins.test_hooks import moderator
from tests.reminders.conftest import wait
from tests.support.homeserver import BEN, CLEO
from tests.support.loopback import eventually
from tests.support.model import Calls, Refuses


def plain(texts):
    return [text.replace("*", "") for text in texts]


def replied_to(event):
    return event["content"]["m.relates_to"]["m.in_reply_to"]["event_id"]


@pytest.mark.parametrize("near_kind", [Discord, LinkedDevice, CloudApi])
async def test_both_sides_hold_one_conversation_with_one_memory_and_files_cross_both_ways(bridge, stage):
    await bridge.say_here("Ben", "the ferry leaves at nine")
    question = await bridge.say_there("Cleo", "@bot when is the ferry?")
    await bridge.settle()
    answer = bridge.room.sent[-1]
    await bridge.near.send_picture(bridge.chat, "Ben", "my dog", PNG + b"dog")
    await bridge.matrix.send_picture(bridge.room, "Cleo", "my cat", PNG + b"cat")
    await bridge.restart()

    assert "Ben: the ferry leaves at nine" in stage.model.last.text
    assert plain(bridge.here) == [
        "Cleo (Matrix): @Kith when is the ferry?",
        "Okay.",
        "Cleo (Matrix): my cat\n[attachment] photo.png",
    ]
    assert plain(bridge.there)[:-1] == ["Ben: the ferry leaves at nine", "Okay."]
    assert replied_to(answer) == question["event_id"]
    assert (len(stage.model.requests), stage.query("SELECT COUNT(*) FROM messages")) == (1, [(5,)])
    assert [data for _, data in bridge.matrix.files(bridge.room)] == [PNG + b"dog"]
    assert bridge.room.sent[-1]["content"]["msgtype"] == "m.image"
    assert [data for _, data in bridge.near.files(bridge.chat)] == [PNG + b"cat"]


async def test_tools_see_and_send_pictures_for_someone_in_the_room(bridge, stage):
    await bridge.near.restart(tools=[Share(), look := Look()])
    stage.model.will(Calls("look"))
    stage.model.will(Calls("share"))
    await bridge.matrix.send_picture(bridge.room, "Cleo", "Kith, make it blue", PNG + b"cat")

    assert (look.seen, bridge.matrix.files(bridge.room)) == ([PNG + b"cat"], [("", PNG)])


async def test_only_what_a_plugins_filter_leaves_crosses_either_way(bridge, stage):
    plugin, filtered, _ = moderator()
    await stage.start(plugins=[plugin])
    await bridge.settle()
    for say in (bridge.say_here, bridge.say_there):
        await say("Ben", "zanzibar")
        await say("Ben", "card 4111")
    await bridge.settle()

    crossed = " ".join(plain([*bridge.here, *bridge.there]))
    assert ("zanzibar" in crossed, "4111" in crossed, crossed.count("card ####")) == (False, False, 2)
    assert len(filtered) == 4


async def test_a_file_that_cannot_cross_is_named_and_its_sender_told(bridge):
    bridge.matrix.far.send_file(bridge.room, CLEO, "../film.mp4", b"x")["content"]["info"]["size"] = 1 << 30
    await bridge.settle()

    assert bridge.here == ["**Cleo** (Matrix): [attachment] film.mp4"]
    assert "only this file's name" in bridge.there[0]


@pytest.mark.parametrize("near_kind", [Discord, LinkedDevice])
async def test_a_reply_to_a_copy_is_for_its_author_and_not_for_the_bot(bridge, stage):
    original = await bridge.say_there("Cleo", "lunch?")
    await bridge.near.reply_to_the_bot(bridge.chat, "Ben", "yes")
    await bridge.settle()
    await bridge.say_there("Cleo", "good", reply_to=bridge.room.sent[-1])

    assert replied_to(bridge.room.sent[-1]) == original["event_id"]
    ids, parents = zip(*stage.query("SELECT platform_id, reply_to FROM messages ORDER BY seq"), strict=True)
    assert (parents[1:], stage.model.requests) == (ids[:-1], [])


async def test_edits_and_deletions_follow_even_when_the_number_of_parts_changes(bridge, stage):
    ours, theirs = await bridge.say_here("Ben", "nine"), await bridge.say_there("Cleo", "nine")
    for text, parts in (("word " * 1000, (3, 2)), ("ten", (1, 1))):
        await bridge.near.edit(bridge.chat, "Ben", ours, text)
        await bridge.matrix.edit(bridge.room, "Cleo", theirs, text)
        assert (len(bridge.here), len(bridge.there)) == parts
    assert (bridge.here, bridge.there) == (["**Cleo** (Matrix): ten"], ["**Ben**: ten"])
    assert stage.query("SELECT text FROM messages") == [("ten",), ("ten",)]

    await bridge.near.delete(bridge.chat, "Ben", ours)
    await bridge.matrix.delete(bridge.room, "Cleo", theirs)

    assert (bridge.here, bridge.there, stage.query("SELECT text FROM messages")) == ([], [], [])
    assert "**Ben**" not in str(bridge.room.events)  # nor in an edit


async def test_forgetting_a_message_on_either_side_removes_its_copy(bridge, stage):
    ours, theirs = await bridge.say_here("Ben", "one"), await bridge.say_there("Cleo", "two")

    await stage.menu(stage.ben, ours, "Forget this message")
    await bridge.matrix.say(bridge.room, "Cleo", "/forget", reply_to=theirs)
    await bridge.settle()

    assert (bridge.here, stage.query("SELECT text FROM messages")) == ([], [])
    assert ["I have forgotten" in each for each in bridge.there] == [True]


async def test_removing_a_copy_leaves_the_original(bridge, stage):
    ours, theirs = await bridge.say_here("Ben", "one"), await bridge.say_there("Cleo", "two")
    bridge.matrix.far.remove(bridge.room, BEN, bridge.room.sent[-1])
    stage.discord.delete(bridge.chat.replies[-1])
    await bridge.near.edit(bridge.chat, "Ben", ours, "one again")
    await bridge.settle()

    assert (ours in bridge.chat.messages, theirs["content"]["body"]) == (True, "two")
    assert (bridge.here, bridge.there, stage.query("SELECT text FROM messages")) == ([], [], [("one again",)])


async def test_a_failure_and_a_retry_show_in_the_room(bridge, stage):
    stage.model.will(Refuses(401))
    await bridge.say_there("Cleo", "@bot hello")
    assert "Sorry" in bridge.there[0]

    stage.model.will("Second.")
    await bridge.say_there("Cleo", "!retry")
    await bridge.settle()

    assert (bridge.here[1:], bridge.there) == (["Second."], ["Second."])


async def test_commands_from_the_room_act_on_the_conversation_with_a_members_rights(bridge, stage):
    matrix, room = bridge.matrix, bridge.room
    await matrix.command(room, "Cleo", "memory add", text="Lunch is at one")
    assert "Lunch is at one" in await bridge.near.command(bridge.chat, "Ben", "memory list")
    for line in ("config set reply_mode always", "group create Mine", "group unlink"):
        assert "admin" in await matrix.command(room, "Olga", line)
    assert bridge.here == []

    await matrix.command(room, "Cleo", "remind add", when="in 30 minutes", text="tea")
    await wait(stage, HOUR)
    await bridge.settle()
    assert ("tea" in bridge.here[-1], "tea" in bridge.there[-1]) == (True, True)


async def test_the_room_knows_just_what_the_conversation_may(bridge, stage):
    hidden, open_one = (stage.discord.channel(stage.server, "a", is_hidden=each) for each in (True, False))
    await bridge.near.command(hidden, "Ben", "memory add", text="The ban starts in May")
    await bridge.near.command(open_one, "Ben", "memory add", text="Tickets cost five")
    await bridge.near.say(open_one, "Ben", "not for the room")

    prompt = await bridge.matrix.prompt(bridge.room, "what about the ban and the tickets?")

    assert ("Tickets cost five" in prompt, "in May" in prompt, bridge.there) == (True, False, ["Okay."])


async def test_what_the_room_says_in_a_hidden_channel_stays_there(sides, stage):
    sides.chat = stage.discord.channel(stage.server, "mods", is_hidden=True)
    bridge = await sides.link()
    await bridge.say_there("Cleo", "we may ban Dov")
    await bridge.matrix.command(bridge.room, "Cleo", "memory add", text="The ban starts in May")

    prompt = await stage.prompt(text="what about the ban?")

    assert ("Dov" in prompt, "in May" in prompt) == (False, False)


async def test_nothing_crosses_of_those_who_opted_out_and_erasure_takes_the_copies(bridge, stage):
    await bridge.say_here("Ben", "firstword")
    await bridge.say_there("Cleo", "firstword")
    for command, options in (("privacy optout", {}), ("privacy erase", {"confirm": True})):
        await bridge.near.command(bridge.chat, "Ben", command, **options)
        await bridge.matrix.command(bridge.room, "Cleo", command, **options)
        await bridge.say_here("Ben", "laterword")
        await bridge.say_there("Cleo", "laterword")
        assert "laterword" not in str(bridge.here + bridge.there)

    assert "word" not in str(bridge.here + bridge.there)
    assert not any(word in stage.stored_bytes() for word in (b"firstword", b"laterword"))


async def test_an_erasure_takes_the_copy_of_the_bots_reply_too(bridge, stage):
    stage.model.will("replyword")
    await bridge.say_here("Ben", "@bot hello")
    assert "replyword" in str(bridge.there)

    await bridge.near.command(bridge.chat, "Ben", "privacy erase", confirm=True)
    await bridge.settle()
    assert bridge.there == []


async def test_retention_takes_no_copy_out_of_a_chat(bridge, stage):
    await stage.configure(retention_days=1)
    await bridge.say_here("Ben", "one")
    stage.clock.advance(2 * DAY)
    await stage.run_periodic_task("housekeeping")
    await bridge.settle()

    assert (bridge.there, stage.query("SELECT * FROM bridge_copies")) == (["**Ben**: one"], [])


async def test_names_and_words_stay_text(bridge):
    """The fakes fail any message that could ping."""
    bridge.matrix.far.set_member(bridge.room, CLEO, "join", name="<@1>**\n[x]: Ada")
    await bridge.say_there("Cleo", "@everyone")
    await bridge.say_here("Ben", "@room <b>hi</b>")

    assert bridge.here == ["**@1 x Ada** (Matrix): @everyone"]
    assert "<b>" not in bridge.room.sent[-1]["content"]["formatted_body"]


async def test_what_happens_while_the_bot_is_away_crosses_once(bridge, stage):
    far, ours = bridge.matrix.far, await bridge.say_here("Ben", "zero")
    await stage.kill()
    stage.discord.edit(ours, "nought")
    for number in range(7):
        stage.discord.say(bridge.chat, stage.ben, str(number))
        theirs = far.say(bridge.room, CLEO, str(number))

    await bridge.restart()
    await bridge.matrix.redeliver(theirs)
    await bridge.restart()

    assert bridge.here == [f"**Cleo** (Matrix): {number}" for number in range(7)]
    assert bridge.there == [f"**Ben**: {each}" for each in ("nought", *range(7))]


@pytest.mark.parametrize("takes_effect", [False, True])
async def test_a_relay_whose_fate_is_unknown_shows_once_after_a_restart(bridge, stage, takes_effect):
    far, api = bridge.matrix.far, stage.discord.api
    far.fail("send", 502, takes_effect=takes_effect)
    api.fail("send", 503, takes_effect=takes_effect)
    stage.discord.say(bridge.chat, stage.ben, "one")
    far.say(bridge.room, CLEO, "Kith, two")
    await bridge.settle()
    await stage.kill()
    api.nonces.clear()  # Discord forgets them after a few minutes

    await bridge.restart()
    stage.clock.advance(RETRY_AFTER)  # if one fault rested the bridge before the other was met, that one comes only now
    await bridge.settle()

    assert (bridge.here, bridge.there) == (["**Cleo** (Matrix): Kith, two", "Okay."], ["**Ben**: one", "Okay."])
    assert stage.query("SELECT COUNT(*) FROM messages") == [(3,)]


async def test_an_outage_holds_up_one_direction_and_a_refusal_one_message(bridge, stage):
    bridge.matrix.far.fail("send", 502, times=9)
    stage.discord.api.fail("send", 403, 50013)
    await bridge.say_here("Ben", "one")
    bridge.matrix.far.say(bridge.room, CLEO, "refused")
    await bridge.say_there("Cleo", "two")
    stage.clock.advance(MINUTE)
    await bridge.settle()
    assert (bridge.here, bridge.there) == (["**Cleo** (Matrix): two"], [])

    bridge.matrix.far.mend()
    stage.clock.advance(MINUTE)

    assert visible(await eventually(lambda: bridge.there)) == ["**Ben**: one"]


@pytest.mark.parametrize("near_kind", [Discord, LinkedDevice])
async def test_the_model_reads_a_document_from_the_room(bridge, stage):
    bridge.matrix.far.send_file(bridge.room, CLEO, "tides.txt", b"High water at six.", "Kith, when?", "text/plain")
    await bridge.settle()

    assert "High water at six." in stage.model.last.text


@pytest.mark.parametrize("near_kind", [LinkedDevice])
async def test_a_copy_in_doubt_is_not_sent_to_whatsapp_again_and_its_sender_is_told(bridge, stage):
    await stage.kill()
    event = bridge.matrix.far.say(bridge.room, CLEO, "one")
    await stage.execute(
        f"""INSERT INTO bridge_arrivals (group_id, room_id, event_id, sends_begun)
            SELECT group_id, room_id, '{event["event_id"]}', 1 FROM bridges"""
    )
    await bridge.restart()
    await bridge.say_there("Cleo", "two")

    assert (plain(bridge.here), len(bridge.there)) == (["Cleo (Matrix): two"], 1)
    assert "may not have reached" in bridge.there[0]


async def test_the_copy_of_a_reply_names_its_sources_without_the_other_platforms_links(bridge, stage):
    await bridge.say_there("Cleo", "the spare key is under the gnome")
    copy = bridge.chat.messages[-1]
    await bridge.near.command(bridge.chat, "Olga", "reset")
    stage.model.will("In the garden [m1].")
    await bridge.say_here("Ben", "@bot where is the spare key?")

    assert f"/{bridge.chat.id}/{copy.id}>))." in bridge.here[-1]
    assert re.fullmatch(r"In the garden \(Cleo, [\d-]+\)\.", bridge.there[-1])
