"""Reminders as they are typed in a chat, with no option names. It is noon in UTC."""

import pytest

from bot.core.clock import DAY, HOUR
from tests.reminders.conftest import listed, only_pinged, remind, wait
from tests.support.process import kith

SET = {
    "19.11. renew the permit": ("19 Nov", "09:00", ": renew the permit"),
    "on 17.01 renew the permit": ("17 Jan", "09:00", ": renew the permit"),
    "every 3rd day water the fern": ("every 3rd day, next on", ": water the fern"),
    "1800 hrs lock the shed": ("18:00 (UTC)", ": lock the shed"),
    "tomorrow at seven thirty ring the garage": ("07:30 (UTC)", ": ring the garage"),
    "tomorrow 9am pacific join the call": ("09:00 (America/Los_Angeles)", ": join the call"),
    "every day at 9am for 7 days take the tablets": ("ending on", ": take the tablets"),
    "every monday biweekly put the bins out": ("every monday biweekly, next on Mon", ": put the bins out"),
    "in 1 hour a second coat of paint": (": a second coat of paint",),
    "tomorrow 5pm bring a towel who:everyone": ("17:00 (UTC)", ": bring a towel"),
    '"tomorrow 9am" weekly report': ("09:00 (UTC)", ": weekly report"),
}
ASKED = {
    "tomorrow at ten past six ring the garage": "6:10am or 6:10pm",
    "tomorrow at quarter to five ring the garage": "4:45am or 4:45pm",
    "tomorrow 09:00 EET join the call": "Europe/Athens",
    "at 6pm on Saterday feed the cat": "“on Saterday”",
    "at 11:55pm to feed the cat tomorrow": "“tomorrow”",
    "every 2 hours from 9am to 5pm drink water": "certain hours",
}


async def test_each_line_is_set_as_it_was_meant_or_asked_about(world):
    lines = {**SET, **{words: (question,) for words, question in ASKED.items()}}
    typed = "".join(f"/remind add {words}\n" for words in lines)
    answers = (await kith(world, "chat", "--group", "Mine", typed=typed)).out

    for words, expected in lines.items():
        assert any(all(each in answer for each in expected) for answer in answers.splitlines()), words
    assert world.query("SELECT COUNT(*) FROM schedules") == [(len(SET),)]


@pytest.mark.parametrize(
    ("when", "step"),
    [("every day at 1pm for 3 days", DAY), ("daily at 1pm, 3 times", DAY), ("every hour until 3pm", HOUR)],
)
async def test_one_with_an_end_comes_that_often_across_a_restart_and_is_then_gone(world, when, step):
    await remind(world, when)
    await wait(world, HOUR)
    assert "ending on" in await listed(world)
    await world.kill()
    await world.start()
    for _ in range(4):
        await wait(world, step)

    assert (len(world.general.shown), world.query("SELECT * FROM schedules")) == (3, [])
    assert only_pinged(world, world.ben)


async def test_looking_back_takes_the_same_phrases_and_asks_the_same_questions(world):
    async def catch_up(since):
        return (await world.command(world.ben, "catchup", since=since)).text

    assert "11:00" in await catch_up("an hour ago")
    assert "day or the month first" in await catch_up("3/4")
    assert "in the past" in await catch_up("tomorrow")
