import asyncio
from dataclasses import replace

import pytest

from bot.chat.delivery import sink
from bot.platforms.discord import platform, rest
from tests.support.loopback import eventually
from tests.support.model import Cut, Finishes, Gate, Refuses


async def begin(world, *steps):
    """Ask, and let the model get as far as the gate among `steps`."""
    world.model.will(*steps)
    question = world.discord.say(world.general, world.ben, "@bot hi")
    await next(step for step in steps if isinstance(step, Gate)).reached.wait()
    return question


async def test_the_first_words_show_at_once_and_the_message_then_grows(world):
    await begin(world, "Once upon", gate := Gate(), " a time.")
    assert await eventually(lambda: world.general.shown) == ["Once upon"]

    gate.opened.set()
    await world.settle()
    assert world.general.shown == ["Once upon a time."]


async def test_edits_keep_to_the_platforms_pace(stage):
    stage.traits = replace(stage.traits, edit_interval=3600)
    await stage.start()
    await begin(stage, "one", first := Gate(), " two", second := Gate(), " three")
    await eventually(lambda: stage.general.shown)
    first.opened.set()
    await second.reached.wait()
    await asyncio.sleep(0.05)
    second.opened.set()
    await stage.settle()

    assert stage.general.replies[0].versions == ["one", "one two three"]


async def test_with_streaming_off_the_reply_is_sent_whole(world):
    await world.configure(streaming="off")
    await begin(world, "Once upon", gate := Gate(), " a time.")
    await eventually(lambda: world.general.typing)
    gate.opened.set()
    await world.settle()

    assert world.general.replies[0].versions == ["Once upon a time."]


@pytest.mark.parametrize("ending", [["Done."], [Cut()], [], "stop"], ids=["success", "error", "silence", "stop"])
async def test_typing_shows_while_it_waits_and_ends_with_the_turn(stage, ending):
    stage.traits = replace(stage.traits, typing_interval=0.01)
    await stage.start()
    await begin(stage, gate := Gate(), *([] if ending == "stop" else ending))
    await eventually(lambda: stage.general.typing >= 2)
    if ending == "stop":
        await stage.command(stage.ben, "stop")
    gate.opened.set()
    await stage.settle()
    calls = list(stage.discord.api.calls)
    await asyncio.sleep(0.05)

    assert stage.discord.api.calls == calls
    assert "send" not in calls or "typing" not in calls[calls.index("send") :]


async def test_a_long_code_block_is_split_with_its_fences(world):
    code = [f"print({number})  # line {number}" for number in range(300)]
    world.model.will("Here:\n```python\n", *(f"{line}\n" for line in code), "```")
    await world.prompt()

    parts = world.general.shown
    assert len(parts) > 2
    assert all(part.count("```") == 2 and "```python\n" in part for part in parts)
    assert [line for part in parts for line in part.split("\n") if line.startswith("print")] == code
    assert [bool(reply.reply_to) for reply in world.general.replies] == [True] + [False] * (len(parts) - 1)


async def test_a_table_is_made_readable_but_remembered_as_written(world):
    world.model.will(table := "| Ship | Crew |\n|---|---|\n| Gull | 12 |")
    await world.prompt()

    assert world.general.shown == ["```\nShip  Crew\n----  ----\nGull  12\n```"]
    assert table in await world.prompt()


async def test_reasoning_name_tags_and_invented_lines_never_show(world):
    world.model.will({"reasoning_content": "secret"}, *"<think>secret</think>Kith: Hello.\nBen: thanks, secret!")
    await world.prompt()

    assert world.general.shown == ["Hello."]
    assert all("Hello.".startswith(version) for version in world.general.replies[0].versions)
    assert "secret" not in await world.prompt()


async def test_messages_that_turn_out_to_be_reasoning_are_taken_back(world):
    await begin(world, "pondering " * 300, gate := Gate(), "</think>Forty-two.")
    await eventually(lambda: len(world.general.replies) == 2)
    gate.opened.set()
    await world.settle()

    assert world.general.shown == ["Forty-two."]
    assert "Forty-two." in await world.prompt()


async def test_no_send_or_edit_can_ping(world):
    await begin(world, "@everyone", gate := Gate(), f" <@&{world.server.roles['players']}>")
    await eventually(lambda: world.general.shown)
    gate.opened.set()
    await world.settle()

    assert {"send", "edit"} <= set(world.discord.api.calls)
    assert world.discord.api.violations == []


@pytest.mark.parametrize(
    ("steps", "notice"),
    [
        ([Refuses(500, "secret trace")], "having trouble"),
        ([Refuses(401, "secret key")], "rejected the API key"),
        ([Refuses(429)], "too busy"),
        ([Refuses(400, "prompt is too long")], "too long for my model"),
        ([Cut()], "cut off"),
        ([], "gave an empty reply"),
        ([{"reasoning_content": "secret"}, Finishes("length")], "length limit"),
        ([Finishes("content_filter")], "blocked"),
    ],
)
async def test_a_failed_turn_says_so_in_one_line_and_leaves_no_trace_in_the_next(world, steps, notice):
    world.model.responder = lambda request: steps
    await world.prompt()
    [shown] = world.general.shown
    assert notice in shown
    assert "secret" not in shown
    assert "\n" not in shown

    world.model.responder = lambda request: ["Better."]
    await world.prompt()
    assert world.general.shown[1] == "Better."
    assert [message["role"] for message in world.model.last.messages] == ["system", "user"]


async def test_the_cause_of_a_failure_is_logged(world, caplog):
    world.model.will(Refuses(401, "bad key"))
    await world.prompt()

    [record] = [record for record in caplog.records if record.message == "turn_failed"]
    assert "LLM_API_KEY" in record.fields["advice"]
    assert "bad key" in record.fields["advice"]


async def test_a_reply_that_is_cut_keeps_its_words_and_is_not_written_twice(world):
    await begin(world, "```\nhalf", gate := Gate(), Cut())
    await eventually(lambda: world.general.shown)
    gate.opened.set()
    await world.settle()

    assert world.general.shown == ["```\nhalf\n```\n\n⚠️ Sorry, I was cut off. Please ask again."]
    assert len(world.model.requests) == 1
    assert "Sorry" not in await world.prompt()


async def test_a_passing_failure_is_retried_unseen(world):
    world.model.will(Refuses(503))
    await world.prompt()

    assert world.general.shown == ["Okay."]


@pytest.mark.parametrize("deadline", ["LLM_IDLE_SECONDS", "LLM_TURN_SECONDS"])
async def test_a_model_that_hangs_does_not_hold_the_conversation(stage, deadline):
    await stage.start(**{deadline: "0.5"})
    stage.model.will(Gate())
    await stage.prompt()
    await stage.prompt()

    assert stage.general.shown == ["⚠️ Sorry, my model took too long. Please ask again.", "Okay."]


async def test_deleting_a_reply_as_it_streams_ends_it(world):
    await begin(world, "regrettable", gate := Gate(), " words", Gate())
    await eventually(lambda: world.general.shown)
    world.discord.delete(world.general.replies[0])
    gate.opened.set()
    await world.settle()

    assert world.general.shown == []
    assert "regrettable" not in await world.prompt()


async def test_a_question_that_is_deleted_meanwhile_does_not_break_the_reply(world):
    question = await begin(world, gate := Gate(), "Too late.")
    world.discord.delete(question)
    gate.opened.set()
    await world.settle()

    assert world.general.shown == ["Too late."]


async def test_a_send_whose_answer_is_lost_does_not_double_the_reply(world):
    world.discord.api.fail("send", 503, takes_effect=True)
    await begin(world, "Once", gate := Gate(), " only.")
    await eventually(lambda: world.general.shown)
    gate.opened.set()
    await world.settle()

    assert world.general.shown == ["Once only."]


async def test_a_reply_outlasts_an_outage_without_being_paid_for_twice(world):
    world.discord.api.fail("send", 503, times=100)
    world.model.will("Patience.")
    await world.prompt()
    assert world.general.shown == []

    world.discord.api.mend()
    await world.prompt()
    assert world.general.shown == ["Patience.", "Okay."]
    assert len(world.model.requests) == 2


async def test_without_the_permission_to_post_it_stops_paying_and_can_say_why(world):
    world.discord.api.fail("send", 403, 50013, times=100)
    await begin(world, "Nobody will read this", Gate())
    await world.settle()

    await eventually(lambda: world.model.last.was_abandoned)
    assert "permission" in (await world.command(world.ben, "why")).text


@pytest.mark.parametrize("refused", ["send", "edit"])
async def test_words_that_a_filter_refuses_end_in_a_notice(world, refused):
    world.discord.api.fail(refused, 400, 200000)
    await begin(world, "Fine so far", gate := Gate(), " and then not", Gate())
    await eventually(lambda: world.general.shown)
    gate.opened.set()
    await world.settle()

    assert "A filter may have blocked it" in world.general.shown[-1]
    assert "failed" in (await world.command(world.ben, "why")).text


async def test_a_fault_of_ours_in_delivery_ends_that_turn_alone(world, monkeypatch, caplog):
    monkeypatch.setattr(platform, "flatten_tables", lambda text: 1 / 0 if "poison" in text else text)
    world.model.will("poison")
    await world.prompt()
    await world.prompt()

    assert world.general.shown == ["⚠️ Sorry, something went wrong on my side. Please ask again.", "Okay."]
    caplog.clear()


@pytest.mark.parametrize(
    ("module", "timeout_name", "call"), [(sink, "TYPING_TIMEOUT", "typing"), (rest, "REQUEST_SECONDS", "send")]
)
async def test_giving_up_on_a_call_during_a_global_rate_limit_does_not_silence_the_bot(
    world, monkeypatch, module, timeout_name, call
):
    await world.say(world.ben, "first contact")
    monkeypatch.setattr(module, timeout_name, 0.3)
    world.discord.api.fail(call, 429, retry_after=0.5, **{"global": True})
    await begin(world, gate := Gate(), "Still here.")
    await eventually(lambda: "typing" in world.discord.api.calls)
    gate.opened.set()
    await world.settle()

    assert await eventually(lambda: world.general.shown) == ["Still here."]


async def test_an_effect_that_fails_costs_nothing_else(stage, caplog):
    seen = []

    async def broken(outcome):
        raise RuntimeError

    async def working(outcome):
        seen.append(outcome.draft.text)

    await stage.start(effects=[broken, working])
    await stage.prompt()

    assert seen == stage.general.shown == ["Okay."]
    assert "effect_failed" in caplog.text
    caplog.clear()


async def test_rows_that_begin_with_a_members_name_are_posted_and_kept(world):
    await world.say(world.cleo, "I rolled 17")
    world.model.will(*(order := "Cleo: 17\nKith: 12\nGoblin: 9\nBen: 4"))
    await world.say(world.ben, "@bot what is the initiative order?")

    assert world.general.shown == [order]
    assert order in await world.prompt()
