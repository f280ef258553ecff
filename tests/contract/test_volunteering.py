"""Answers to questions that were not put to the bot."""

import pytest

from bot.core.clock import DAY
from tests.contract.test_conversations import on_chat_services
from tests.contract.test_sources import answers


@on_chat_services  # a terminal is a direct chat, where everything is answered
@pytest.mark.parametrize("mode", ["helpdesk", "sometimes"])
async def test_a_question_that_was_solved_before_is_answered_with_its_source(on, chat, model, mode):
    await on.say(chat, "Ben", "my printer won't start")
    await on.say(chat, "Cleo", "hold the green button")
    await on.say(chat, "Ben", "thanks, that worked")
    on.world.clock.advance(DAY)
    await on.command(chat, "Olga", "config set", key="open_question_seconds", value="0")
    await on.command(chat, "Olga", "config set", key="reply_mode", value=mode)
    answers(model, "Hold the button REF.", about="green")

    await on.say(chat, "Cleo", "when does the ferry leave?")
    assert not model.requests
    await on.say(chat, "Olga", "why won't the printer start?")

    assert on.replies(chat)[-1].startswith("Hold the button (Cleo, ")
