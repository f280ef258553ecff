from dataclasses import replace

import pytest

from bot.commands.framework.call import Reply
from tests.actions.support import PICTURE, PNG, Look, Share, answer_status_with
from tests.support.discord_objects import ATTACH_FILES, EVERYDAY_PERMISSIONS, SUPPRESS_EMBEDS, UPLOAD_LIMIT
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate

TOO_LARGE = replace(PICTURE, data=bytes(21 << 20))


async def test_pictures_are_fetched_from_the_question_and_from_what_it_replies_to(stage):
    await stage.start(tools=[Share(), look := Look()])
    stage.model.will(Calls("share", {"caption": "@everyone, a cat"}))
    await stage.prompt()
    picture = stage.general.replies[0]
    assert (picture.text, picture.files) == ("@everyone, a cat", {"cat.png": PNG})
    assert not {"fetch", "member"} & set(stage.discord.api.calls)

    stage.model.will(Calls("look"))
    await stage.say(stage.ben, "like this", reply_to=picture, files={"dog.jpg": b"a dog", "notes.txt": b"words"})

    assert look.seen == [b"a dog", PNG]


async def test_the_picture_of_someone_who_opted_out_is_not_fetched(stage):
    await stage.start(tools=[look := Look()])
    await stage.command(stage.cleo, "privacy optout")
    hers = await stage.say(stage.cleo, "me", files={"me.png": PNG})
    stage.model.will(Calls("look"))
    await stage.say(stage.ben, "@bot edit this", reply_to=hers)

    assert look.seen == []


@pytest.mark.parametrize(
    ("file", "everyone_may", "status", "reason"),
    [
        (TOO_LARGE, EVERYDAY_PERMISSIONS, None, "larger than the 20 MB"),
        (PICTURE, EVERYDAY_PERMISSIONS & ~ATTACH_FILES, None, "lacks the permission"),
        (PICTURE, EVERYDAY_PERMISSIONS, 403, "rejected that request"),
    ],
)
async def test_the_model_is_told_why_a_file_was_not_sent(stage, file, everyone_may, status, reason):
    stage.server.everyone_may = everyone_may
    await stage.start(tools=[Share(file)])
    if status:
        stage.discord.api.fail("send", status, 50013)
    stage.model.will(Calls("share"))
    await stage.prompt()

    assert reason in stage.model.last.results[0]
    assert (stage.general.files, stage.general.shown) == ([], ["Okay."])


@pytest.mark.parametrize("is_direct", [True, False])
async def test_a_file_as_large_as_discord_allows_is_sent(stage, is_direct):
    channel = stage.discord.dm(stage.ben) if is_direct else stage.general
    await stage.start(tools=[Share(replace(PICTURE, data=bytes(UPLOAD_LIMIT)))])
    stage.model.will(Calls("share"))
    await stage.prompt(channel)

    assert [len(data) for _, data in channel.files] == [UPLOAD_LIMIT]


async def test_a_send_that_fails_after_it_took_effect_is_not_doubled(stage):
    await stage.start(tools=[Share()])
    stage.discord.api.fail("send", 503, takes_effect=True)
    stage.model.will(Calls("share"))
    await stage.prompt()

    assert (stage.model.last.results, stage.general.files) == (["Sent."], [("cat.png", PNG)])


async def test_a_picture_that_was_not_written_down_is_neither_doubled_nor_taken_for_the_reply(stage):
    await stage.start(tools=[Share()])
    stage.discord.api.fail("send", 503, takes_effect=True, times=3)
    stage.model.will(Calls("share", {"caption": "A cat"}))
    stage.model.will(gate := Gate())
    stage.discord.say(stage.general, stage.ben, "@bot draw a cat")
    await gate.reached.wait()
    stage.model.will(Calls("share", {"caption": "A cat"}))
    stage.model.will("There.")
    await stage.start(tools=[Share(replace(PICTURE, data=b"drawn anew"))])

    assert (stage.general.files, stage.general.shown) == ([("cat.png", PNG)], ["A cat", "There."])


async def test_two_different_pictures_of_one_name_are_both_sent(stage):
    second = Share(replace(PICTURE, data=b"another"))
    second.spec = replace(second.spec, name="share_another")
    await stage.start(tools=[Share(), second])
    stage.model.will(Calls("share"), Calls("share_another"))
    await stage.prompt()

    assert {data for _, data in stage.general.files} == {PNG, b"another"}


@pytest.mark.parametrize("is_private", [True, False])
async def test_a_slow_commands_answer_is_as_public_as_it_asks(stage, monkeypatch, is_private):
    def deferred():
        return eventually(lambda: "respond" in stage.discord.api.calls)

    monkeypatch.setattr("bot.platforms.discord.interactions.DEFER_AFTER_SECONDS", 0)
    answer_status_with(monkeypatch, Reply("A cat", is_private, file=PICTURE), wait=deferred)
    await stage.start()
    answer = await stage.command(stage.ben, "status")

    assert (answer.is_private, answer.files, answer.text) == (is_private, {"cat.png": PNG}, "A cat")
    assert stage.general.files == ([] if is_private else [("cat.png", PNG)])


async def test_a_long_deferred_answer_begins_in_the_original_response_and_has_no_link_previews(stage, monkeypatch):
    answer_status_with(monkeypatch, Reply("word " * 500, file=PICTURE))
    await stage.start()
    answer = await stage.command(stage.ben, "status")

    assert stage.discord.api.calls[-3:] == ["respond", "edit_original", "follow_up"]
    assert (answer.is_private, answer.text.count("word"), answer.files) == (True, 500, {"cat.png": PNG})
    assert all(each["flags"] & SUPPRESS_EMBEDS for each in answer.responses)


@pytest.mark.parametrize(("file", "faults", "reason"), [(TOO_LARGE, 0, "20 MB"), (PICTURE, 1, "could not send")])
async def test_a_caller_is_told_why_a_file_was_not_sent(stage, monkeypatch, file, faults, reason):
    answer_status_with(monkeypatch, Reply("Here", file=file))
    await stage.start()
    stage.discord.api.fail("edit_original", 413, 40005, times=faults)

    assert reason in (await stage.command(stage.ben, "status")).text
