from dataclasses import replace
from datetime import UTC

import pytest

from bot.chat.intake import intake
from bot.core.clock import DAY, HOUR, to_datetime
from bot.platforms.discord.history import PAGE_SIZE
from tests.support.loopback import eventually
from tests.support.model import Gate


async def die_in_mid_reply(world, text="Half an"):
    world.model.will(text, Gate())
    question = world.discord.say(world.general, world.ben, "@bot hi")
    await eventually(lambda: world.query("SELECT * FROM reply_parts"))
    await world.kill()
    return question


async def test_an_interrupted_reply_is_finished_in_the_same_message(world):
    await die_in_mid_reply(world)
    world.model.will("A whole answer.")
    await world.start()
    await world.start()

    assert world.general.shown == ["A whole answer."]
    assert len(world.model.requests) == 2
    assert "Half an" not in await world.prompt()


async def test_a_message_that_went_out_but_was_not_written_down_is_not_sent_again(world):
    await die_in_mid_reply(world)
    await world.execute("DELETE FROM reply_parts")
    world.discord.api.nonces.clear()  # Discord keeps them for minutes only
    await world.start()

    assert world.general.shown == ["Okay."]


async def test_a_finished_text_is_delivered_without_asking_the_model_again(world):
    world.discord.api.fail("send", 503, times=100)
    world.model.will("Written once.")
    await world.prompt()
    world.discord.api.mend()
    await world.start()

    assert world.general.shown == ["Written once."]
    assert len(world.model.requests) == 1


async def test_where_a_repeat_would_show_a_send_of_unknown_fate_is_never_repeated(stage):
    stage.traits = replace(stage.traits, edit_interval=None, sends_once_per_key=False)
    await stage.start()
    stage.discord.api.fail("send", 503, takes_effect=True)
    stage.model.will("a" * 2000, " tail")
    await stage.prompt()

    assert stage.discord.api.calls.count("send") == 2
    assert stage.general.shown == ["a" * 2000, "tail"]


async def test_an_interrupted_turn_and_a_later_question_each_get_their_own_answer(world):
    await die_in_mid_reply(world)
    world.discord.say(world.general, world.cleo, "@bot meanwhile")
    world.model.will("For Ben.")
    world.model.will("For Cleo.")
    await world.start()

    assert world.general.shown == ["For Ben.", "For Cleo."]
    assert "meanwhile" not in world.model.requests[1].text
    assert world.model.last.messages[-2]["content"] == "For Ben."


async def test_a_turn_that_is_interrupted_again_and_again_is_given_up(world):
    await die_in_mid_reply(world)
    for _ in range(2):
        world.model.will(gate := Gate())
        await world.start(wait=False)
        await gate.reached.wait()
    await world.start()

    assert world.general.shown == ["⚠️ Sorry, I was interrupted before I could answer this. Please ask again."]


async def test_an_interrupted_reply_to_a_deleted_question_is_removed(world):
    world.discord.delete(await die_in_mid_reply(world))
    await world.start()

    assert world.general.shown == []


@pytest.mark.parametrize("where", ["known channel", "new channel", "dm"])
async def test_a_question_asked_during_downtime_is_answered_once(world, where):
    channel = world.discord.dm(world.ben) if where == "dm" else world.general
    await world.prompt(channel)
    await world.kill()
    if where == "new channel":
        channel = world.discord.channel(world.server, "new")
    question = world.discord.say(channel, world.ben, "@bot anyone there?")
    await world.start()
    await world.start()

    assert len([reply for reply in channel.replies if int(reply.id) > int(question.id)]) == 1


async def test_old_backlog_is_remembered_but_not_answered(world):
    await world.prompt()
    await world.kill()
    old = world.discord.say(world.general, world.ben, "@bot stale question")
    world.clock.advance(2 * DAY)
    await world.start()

    assert len(world.general.replies) == 1
    assert "TOO_OLD" in (await world.command(world.ben, "why", message=old.id)).text
    assert "stale question" in await world.prompt()


async def test_a_gap_longer_than_a_page_is_filled(world):
    await world.prompt()
    await world.kill()
    for number in range(250):
        world.discord.say(world.general, world.cleo, f"line {number}")
    await world.start()

    assert world.query("SELECT COUNT(*) FROM messages WHERE text LIKE 'line %'") == [(250,)]


async def test_edits_and_deletions_during_downtime_are_noticed(world):
    deleted, edited = await world.say(world.cleo, "alpha"), await world.say(world.cleo, "bravo")
    await world.kill()
    world.discord.delete(deleted)
    world.discord.edit(edited, "charlie")
    await world.start()

    prompt = await world.prompt()
    assert ("alpha" in prompt, "bravo" in prompt, "charlie" in prompt) == (False, False, True)


async def test_first_contact_reads_recent_history(stage):
    ancient, *_ = [stage.discord.say(stage.general, stage.cleo, f"line {number}.") for number in range(PAGE_SIZE * 2)]
    stage.clock.advance(2 * HOUR)
    await stage.start()
    assert "history" not in stage.discord.api.calls

    await stage.say(stage.ben, "@bot what was this?", reply_to=ancient)
    assert "line 199." in stage.model.last.text
    assert "line 1." not in stage.model.last.text
    assert "[Replying to Cleo: line 0.]" in stage.model.last.text


async def test_a_new_database_does_not_answer_what_was_answered_before(stage):
    question = stage.discord.say(stage.general, stage.ben, "@bot hi")
    stage.discord.say(stage.general, stage.discord.bot, "Hello from before.", reply_to=question)
    await stage.start()

    assert stage.model.requests == []
    assert "Hello from before." in await stage.prompt()


async def test_a_history_that_cannot_be_read_loses_nothing(world):
    await world.say(world.cleo, "alpha")
    world.discord.api.fail("history", 403, 50001, times=100)
    await world.start()

    assert "alpha" in await world.prompt()


@pytest.mark.parametrize("went_out", [False, True])
async def test_a_reply_that_an_outage_stranded_is_delivered_unasked_and_once(world, monkeypatch, went_out):
    monkeypatch.setattr(intake, "RETRY_SECONDS", 0.2)
    world.discord.api.fail("send", 503, times=100, takes_effect=went_out)
    await world.prompt()
    world.discord.api.nonces.clear()
    world.discord.api.mend()
    await eventually(lambda: world.query("SELECT 1 FROM turns WHERE state = 'done'"))

    assert world.general.shown == ["Okay."]
    assert len(world.model.requests) == 1


async def test_a_history_that_could_not_be_read_is_read_later(world, monkeypatch):
    monkeypatch.setattr(intake, "RETRY_SECONDS", 0.05)
    await world.say(world.ben, "first contact")
    await world.kill()
    world.discord.say(world.general, world.ben, "@bot anyone there?")
    world.discord.api.fail("history", 503)
    await world.start()

    assert await eventually(lambda: world.general.shown) == ["Okay."]


async def test_a_servers_turns_wait_until_this_process_has_the_server(world):
    await die_in_mid_reply(world)
    server = world.discord.servers.pop(world.server.id)  # it is on another shard, or slow to arrive
    await world.start()
    assert world.general.shown == ["Half an"]

    world.discord.join(server)
    await world.settle()
    assert world.general.shown == ["Okay."]


async def test_what_was_said_before_it_was_invited_is_not_answered(stage):
    stage.discord.say(stage.general, stage.ben, "shall we try that Kith bot?")
    stage.server.joined_at = to_datetime(stage.clock(), UTC).isoformat()
    await stage.start()

    assert stage.general.shown == []
    assert "that Kith bot" in await stage.prompt()
