from bot.core.clock import DAY, HOUR, MINUTE
from tests.cloud_api.conftest import answer
from tests.reminders.conftest import wait
from tests.support.graph import LOST, graph_error


async def test_one_beyond_the_window_is_warned_of_and_held_until_the_chat_writes(cloud, stage, family):
    for words in ("in 2 hours stretch", "in 30 hours to water the fern", "tomorrow at 5 run"):
        await cloud.say(family, cloud.ben, f"/remind add {words}")
    assert ["24 hours" in text for text in family.shown[:2]] == [False, True]
    assert "5am or 5pm" in family.shown[2]
    await wait(stage, 2 * HOUR)
    await wait(stage, 28 * HOUR)
    await wait(stage, DAY)
    assert [text[-7:] for text in family.shown if "⏰" in text] == ["stretch"]
    await cloud.say(family, cloud.cleo, "morning")
    await wait(stage, 0)
    await wait(stage, HOUR)

    assert ["This is late" in text for text in family.shown if "for Ben: water the fern" in text] == [True]


async def test_what_surely_failed_is_sent_again_and_what_may_have_gone_out_is_not(cloud, stage, family):
    await cloud.say(family, cloud.ben, "/remind add when:1h text:stretch")
    cloud.faults.extend([graph_error(130429, 429), LOST])
    for pause in (HOUR, MINUTE, MINUTE, HOUR):
        await wait(stage, pause)

    assert sum("for Ben: stretch" in text for text in family.shown) == 1
    assert "can't tell whether it arrived" in await answer(cloud, family, cloud.ben, "/remind list")
