from datetime import UTC, datetime
from pathlib import Path

PLUGIN = Path(__file__).parent.parent / "leaderboard.py"


async def test_the_ranking_is_posted_once_on_sunday_evening_and_then_begins_anew(kith):
    await kith.start(PLUGIN)
    await kith.configure(timezone="Asia/Tokyo")
    await kith.configure(kith.general, leaderboard_weekly=True)
    for person in (kith.ben, kith.cleo, kith.cleo):
        await person.say("Good morning")

    await kith.advance_to(datetime(2030, 1, 13, 10, 59, tzinfo=UTC))  # 19:59 in Tokyo
    assert kith.general.bot_texts == []
    await kith.advance(minutes=2)
    assert kith.general.bot_texts == ["**Most messages this week**\n🥇 Cleo: 2\n🥈 Ben: 1"]

    await kith.restart()
    await kith.advance(days=8)  # a week in which nobody writes has no post
    await kith.ben.say("Back from holiday")
    assert len(kith.general.bot_texts) == 1
    assert (await kith.cleo.command("/leaderboard")).text == "🥇 Ben: 1"


async def test_private_channels_other_groups_and_those_who_opted_out_do_not_show(kith):
    await kith.start(PLUGIN)
    await kith.ada.say("Just between us", kith.conversation("staff", is_private=True))
    await kith.ben.say("Hello, others", kith.conversation("lobby", group="Other"))
    await kith.ben.say("Hello")
    await kith.cleo.say("Hello")
    await kith.cleo.command("/privacy optout")

    assert (await kith.ben.command("/leaderboard")).text == "🥇 Ben: 1"
