"""Who may go on talking to the bot without a mention, and what still costs no model request."""

from dataclasses import replace

import pytest

from bot.chat.admission.follow_ups.rule import Exchange, follow_up_rule
from bot.chat.admission.recipients import ChatLine, MemberNames
from bot.chat.delivery import sink
from bot.core.clock import MINUTE
from repositories.search.language import ENGLISH
from tests.chat.test_pieces import stored
from tests.personas.troupe import PROMPTS, speaker
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate

NAMES = MemberNames({"ben": ["Ben"], "cleo": ["Cleo Park", "Clee"], "will": ["Will"], "yuki": ["ゆき"]})
STATES, ASKS = "The museum opens at ten on Saturday.", "Saturday is free. Shall I set a reminder?"


def rule(text, answer=STATES, *since):
    found = follow_up_rule(
        ChatLine("ben", text), Exchange(answer, [ChatLine("cleo", each) for each in since]), NAMES, ENGLISH
    )
    return found and found.removeprefix("follow_up_")


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (
            "question",
            "and on Sunday?|thanks! and on Sunday?|ok so how do i get there|Will it rain?|and Cleo?|日曜日は？",
        ),
        ("request", "shorter please|make it 7pm|in French|ok now make it 7pm|thanks, try again|más corto|kürzer"),
        ("request", "em francês|покороче|हिंदी में|もっと短く|英語で|7時にして"),
        ("objection", "no, I meant Friday|that didn’t work|nein, Freitag|違う、金曜日"),
        (None, "thanks!|ok cool|lol|what a great idea|no worries|can't wait|that's great|gracias|спасибо|ありがとう"),
        (None, "we had soup for lunch|see example.com/a?b=c|anyone up for it?|thanks, I didn't know that"),
        (None, "Cleo, coming?|hey clee are you in?|Will, coming?|coming, Cleo?|Cleo Park: coming?|ゆきさん、行く？"),
        (None, "are you in @Dan?|@everyone lunch?"),
        (None, "make sense|i don't know|can't believe it|no idea|not sure|nothing beats pizza"),
    ],
)
def test_the_wording_decides(expected, texts):
    assert {text: rule(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), expected)


def test_the_bots_own_question_takes_any_answer_but_thanks():
    assert [rule(text, ASKS) for text in ("yes thanks", "ok", "at nine", "thanks!")] == [*["answer"] * 3, None]
    for answer in ("Ten. Anything else?", "When it rains, it opens at ten.", "How to get there: take the ferry."):
        assert rule("we had soup", answer) is None


def test_what_others_say_meanwhile_may_be_what_is_answered():
    assert rule("when?", STATES, "I'm off to the park") is None
    assert rule("yes", ASKS, "pizza tonight?") is None
    assert rule("and on Sunday?", STATES, "good find, Ben") is None
    assert rule("is the museum free?", STATES, "I'm off to the park") == "question"
    assert rule("when?", STATES, "lol", "Will: your turn") == "question"


async def test_a_follow_up_outlasts_a_restart_and_is_answered_once(world):
    await world.say(world.ben, "morning")
    await world.say(world.ben, "@bot when does it open?")
    await world.say(world.ben, "thanks")
    await world.start()
    follow_up = await world.say(world.ben, "and on Sunday?")
    world.discord.announce(follow_up)
    await world.settle()
    await world.say(world.cleo, "and on Monday?")

    assert (len(world.model.requests), len(world.general.replies)) == (2, 2)
    assert "follow_up_question" in (await world.command(world.ben, "why")).text


async def test_an_exchange_ends_with_time_with_talk_between_people_and_in_mentions_mode(world):
    question = await world.say(world.ben, "@bot hi")
    await world.say(world.cleo, "good idea", reply_to=question)
    await world.say(world.ben, "really?")

    await world.say(world.ben, "@bot hi")
    await world.say(world.ben, "Cleo, coming?")
    await world.say(world.ben, "and on Sunday?")

    await world.say(world.ben, "@bot hi")
    world.clock.advance(4 * MINUTE)
    await world.say(world.ben, "and on Sunday?")

    await world.command(world.ada, "config set", key="reply_mode", value="mentions")
    await world.say(world.ben, "@bot hi")
    await world.say(world.ben, "and on Sunday?")

    assert len(world.model.requests) == 4


async def test_the_persona_who_answers_goes_on_even_before_it_has_finished(world):
    await world.command(world.ada, "persona create", name="Otto", prompt=PROMPTS["Otto"])
    world.model.will("Soup, ", gate := Gate(), "I fear.")
    world.discord.say(world.general, world.ben, "Otto, what is for dinner?")
    await gate.reached.wait()
    await eventually(lambda: world.general.replies)
    world.discord.say(world.general, world.ben, "and for lunch?")
    gate.opened.set()
    await world.settle()
    await world.say(world.ben, "shorter please")

    assert [speaker(request) for request in world.model.requests] == ["Otto"] * 3


async def test_a_follow_up_over_the_budget_gets_no_notice(stage):
    await stage.start(BUDGET_INSTALLATION="1 tokens/day")
    await stage.say(stage.ben, "@bot when does it open?")
    await stage.say(stage.ben, "and on Sunday?")

    assert stage.general.shown == ["Okay."]
    assert "OVER_BUDGET" in (await stage.command(stage.ben, "why")).text


@pytest.mark.parametrize("edit_interval", [0.005, None])
async def test_a_slow_model_that_declines_a_follow_up_shows_nothing(stage, monkeypatch, edit_interval):
    stage.traits = replace(stage.traits, edit_interval=edit_interval)
    await stage.start()
    await stage.say(stage.ben, "@bot when does it open?")
    monkeypatch.setattr(sink, "TYPING_DELAY", 0)
    typed = stage.general.typing
    stage.model.will("That is not for me.", gate := Gate(), Calls("stay_silent"))
    stage.discord.say(stage.general, stage.ben, "who is coming?")
    replies = stage.bot.pipeline.replies
    await eventually(lambda: (run := replies.in_progress(f"discord:{stage.general.id}")) and run.sink.text)
    await stage.command(stage.ben, "why")  # by now, anything that was to be shown has been
    gate.opened.set()
    await stage.settle()

    assert (stage.general.shown, stage.general.typing, len(stage.model.requests)) == (["Okay."], typed, 2)
    assert "probably meant for you" in stage.model.last.text


async def test_a_remark_that_may_get_no_answer_opens_no_exchange(world):
    world.model.will(gate := Gate(), Calls("stay_silent"))
    world.discord.say(world.general, world.ben, "I showed Kith to my sister")
    await gate.reached.wait()
    await stored(world, world.ben, "have you met her?")
    gate.opened.set()
    await world.settle()

    assert (world.general.shown, len(world.model.requests)) == ([], 1)
