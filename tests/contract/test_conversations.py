"""What holds on every platform. To add one, write its driver and list it here."""

import asyncio
import re

import pytest

from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Matrix, Pigeon, Telegram, Terminal
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate, Refuses

everywhere = pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram, Pigeon, Terminal])
on_chat_services = pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram, Pigeon])
# Pigeon, the manual's example of a plugin's platform, has no files, reactions, topics or list of members.
on_built_in_platforms = pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram, Terminal])
on_built_in_services = pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram])


@everywhere
async def test_a_question_gets_one_answer_and_the_next_turn_sees_both(on, chat, model):
    model.will("<think>Hmm.</think>", "At ", "one.")

    await on.say(chat, "Ben", "@bot when is lunch?")

    assert on.replies(chat) == ["At one."]
    assert re.search(r"Ben: .*when is lunch\?.*At one\..*Cleo: .*where\?", await on.prompt(chat, "where?"), re.DOTALL)


@on_chat_services
async def test_chatter_is_not_answered_but_is_seen_later(on, chat, model):
    await on.say(chat, "Ben", "the ferry leaves at nine")

    assert (on.replies(chat), model.requests) == ([], [])
    assert "Ben: the ferry leaves at nine" in await on.prompt(chat)


@on_chat_services
async def test_a_follow_up_needs_no_mention(on, chat, model):
    await on.say(chat, "Ben", "@bot when does the museum open?")
    await on.say(chat, "Ben", "and on Sunday?")

    assert len(model.requests) == len(on.replies(chat)) == 2


@on_chat_services
async def test_its_name_and_a_reply_to_it_are_answered(on, chat):
    await on.say(chat, "Ben", "what do you think, Kith?")
    await on.reply_to_the_bot(chat, "Cleo", "really?")

    assert on.replies(chat) == ["Okay.", "Okay."]


@everywhere
async def test_a_long_reply_arrives_whole_in_as_few_messages_as_fit(on, chat, model):
    reply = " ".join(f"word{number}" for number in range(1000))
    model.will(reply)

    await on.say(chat, "Ben", "@bot go on")

    assert " ".join(on.replies(chat)) == reply
    assert max(map(len, on.replies(chat))) <= on.longest_message
    assert len(on.replies(chat)) == len(reply) // on.longest_message + 1


@everywhere
async def test_a_failure_gets_a_notice_without_the_raw_error_and_the_next_question_an_answer(on, chat, model):
    model.will(Refuses(401, "the key sk-123 is wrong"))

    await on.say(chat, "Ben", "@bot hello")
    await on.say(chat, "Ben", "@bot hello again")

    notice, answer = on.replies(chat)
    assert "Sorry" in notice
    assert "sk-123" not in notice
    assert answer == "Okay."


@on_chat_services
async def test_an_edit_replaces_the_old_words(on, chat):
    message = await on.say(chat, "Ben", "the ferry leaves at nine")

    await on.edit(chat, "Ben", message, "the ferry leaves at ten")

    prompt = await on.prompt(chat, "when is the ferry?")
    assert "leaves at ten" in prompt
    assert "leaves at nine" not in prompt


@on_chat_services
async def test_a_deleted_message_is_gone_even_if_it_is_delivered_again(on, chat):
    message = await on.say(chat, "Ben", "the door code is 4711")

    await on.delete(chat, "Ben", message)
    await on.redeliver(message)

    assert "code is 4711" not in await on.prompt(chat, "what is the door code?")


@on_chat_services
async def test_a_redelivered_question_is_not_answered_again(on, chat):
    question = await on.say(chat, "Ben", "@bot hello")

    await on.redeliver(question)
    await on.restart()
    await on.redeliver(question)

    assert on.replies(chat) == ["Okay."]


@everywhere
async def test_a_restart_forgets_nothing_and_repeats_nothing(on, chat):
    await on.say(chat, "Ben", "@bot the ferry leaves at nine")
    await on.command(chat, "Ben", "memory add", text="Sunday lunch is at one")

    await on.restart()

    assert on.replies(chat) == ["Okay."]
    prompt = await on.prompt(chat)
    assert "the ferry leaves at nine" in prompt
    assert "Sunday lunch is at one" in prompt


@on_chat_services
async def test_a_turn_that_a_restart_cut_short_is_answered_once(on, chat, model):
    model.will(gate := Gate(), "Never said.")
    asking = asyncio.create_task(on.say(chat, "Ben", "@bot hello"))
    await gate.reached.wait()
    asking.cancel()

    await on.restart()

    await eventually(lambda: on.replies(chat))
    await on.settle()
    assert on.replies(chat) == ["Okay."]


@everywhere
async def test_commands_are_answered_without_the_model_and_stay_out_of_the_conversation(on, chat, model):
    assert re.search(r"[/!]memory search query:.*[/!]privacy", await on.command(chat, "Ben", "help"), re.S)
    assert "nothing on that" in await on.command(chat, "Ben", "memory search", query="zeppelins")

    assert model.requests == []
    assert "zeppelins" not in await on.prompt(chat)


@on_chat_services
async def test_a_setting_takes_an_admin(on, chat):
    assert "admin" in await on.command(chat, "Ben", "config set", key="reply_mode", value="mentions")
    await on.say(chat, "Ben", "Kith, one")
    assert "is now" in await on.command(chat, "Olga", "config set", key="reply_mode", value="mentions")
    await on.say(chat, "Ben", "Kith, two")

    assert on.replies(chat) == ["Okay."]


@everywhere
async def test_a_fact_is_known_until_it_is_forgotten(on, chat):
    [fact_id] = re.findall("`(.+?)`", await on.command(chat, "Ben", "memory add", text="Sunday lunch is at one"))
    assert "Sunday lunch is at one" in await on.command(chat, "Cleo", "memory list")
    assert "Sunday lunch is at one" in await on.prompt(chat)

    await on.command(chat, "Ben", "memory forget", id=fact_id)

    assert "Sunday lunch is at one" not in await on.prompt(chat)


@everywhere
async def test_the_model_can_remember(on, chat, model):
    model.will(Calls("remember", {"text": "Ben is allergic to nuts"}))

    await on.say(chat, "Ben", "@bot remember my allergy")

    assert "Memory updated" in on.replies(chat)[-1]
    assert "allergic to nuts" in await on.command(chat, "Ben", "memory list")


@everywhere
async def test_nothing_is_kept_of_one_who_opted_out_until_they_opt_in(on, chat):
    await on.command(chat, "Ben", "privacy optout")
    await on.say(chat, "Ben", "@bot off the record")
    await on.command(chat, "Ben", "privacy optin")
    await on.say(chat, "Ben", "@bot back again")

    prompt = await on.prompt(chat)
    assert "off the record" not in prompt
    assert "back again" in prompt


@everywhere
async def test_erasure_takes_one_persons_words_and_facts_off_the_disk(on, chat):
    await on.say(chat, "Ben", "I am job hunting")
    await on.command(chat, "Ben", "memory add", text="My interview is on Friday")
    await on.say(chat, "Cleo", "the ferry leaves at nine")
    assert "job hunting" in await on.command(chat, "Ben", "privacy view")

    await on.command(chat, "Ben", "privacy erase", confirm=True)

    on_disk = b"".join(path.read_bytes() for path in on.world.data_dir.rglob("*") if path.is_file())
    assert b"job hunting" not in on_disk
    assert b"interview" not in on_disk
    assert "the ferry leaves at nine" in await on.prompt(chat)


@everywhere
async def test_two_groups_with_the_same_people_share_nothing(on, chat):
    office, question = await on.open("Office"), "what is Ben's news on the job and the interview?"
    await on.say(chat, "Ben", "I am job hunting")
    await on.command(chat, "Ben", "memory add", text="The interview is on Friday")
    await on.command(office, "Olga", "privacy optout")
    await on.say(chat, "Olga", "good luck with the job")

    at_home, at_work = await on.prompt(chat, question), await on.prompt(office, question)
    found_at_work = await on.command(office, "Ben", "memory search", query="job interview")

    for words in ("job hunting", "on Friday", "good luck"):
        assert words in at_home
        assert words not in at_work + found_at_work


@on_chat_services
async def test_it_may_stay_silent_when_its_name_only_comes_up(on, chat, model):
    model.will(Calls("stay_silent"))

    await on.say(chat, "Ben", "I showed Kith to my sister")

    assert (on.replies(chat), len(model.requests)) == ([], 1)


@on_chat_services
async def test_a_question_in_two_pieces_gets_one_answer(on, chat, model):
    model.will(gate := Gate(), "Never said.")
    asking = asyncio.create_task(on.say(chat, "Ben", "@bot how warm is it?"))
    await gate.reached.wait()

    await on.say(chat, "Ben", "in Oslo")
    await asking

    assert on.replies(chat) == ["Okay."]
    assert model.last.text.endswith("Ben: in Oslo")
