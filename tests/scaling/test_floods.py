"""One member or one group takes all that it can get, and the others are served all the same."""

import asyncio

import pytest

from repositories.spending.ledger import SpendingLedger
from tests.support.loopback import eventually
from tests.support.model import Gate


def quiet_channel(world):
    return world.discord.channel(world.discord.server("Marina"), "deck")


async def test_a_members_flood_leaves_room_in_the_queue_for_another(world):
    world.model.will(gate := Gate(), "First.")
    world.discord.say(world.general, world.ben, "@bot go")
    await gate.reached.wait()
    for number in range(60):
        world.discord.say(world.general, world.ben, f"@bot spam {number}")
    question = world.discord.say(world.general, world.cleo, "@bot when do we sail?")
    await eventually(lambda: world.query(f"SELECT 1 FROM messages WHERE platform_id = '{question.id}'"))
    gate.opened.set()
    await world.settle()

    assert world.general.replies[-1].reply_to is question


@pytest.mark.parametrize("budget", ["", "$50/day"], ids=["for the default budget", "for a connection"])
async def test_a_group_with_very_many_hanging_turns_keeps_no_other_waiting(world, monkeypatch, budget):
    await world.start(BUDGET_INSTALLATION=budget)
    reserve, tried = SpendingLedger.reserve, set()

    async def noting(ledger, charge, *more):
        blocking = await reserve(ledger, charge, *more)
        tried.add(charge.turn_id)
        return blocking

    monkeypatch.setattr(SpendingLedger, "reserve", noting)
    world.model.responder = lambda request: [Gate()] if "spam" in request.text else ["Okay."]
    for number in range(110):
        world.discord.say(world.discord.channel(world.server, f"room{number}"), world.ben, "@bot spam")
    await eventually(lambda: len(world.model.requests if budget else tried) == 110)

    world.discord.say(quiet := quiet_channel(world), world.cleo, "@bot hello")
    await eventually(lambda: quiet.shown == ["Okay."])


async def test_a_question_overtakes_another_groups_backlog_of_writes(world):
    await world.say(world.cleo, "morning", quiet := quiet_channel(world))
    await world.say(world.ben, "morning")
    for number in range(300):
        world.discord.say(world.general, world.ben, f"spam {number}")
    await world.say(world.cleo, "@bot hello", quiet)

    stored = [text for (text,) in world.query("SELECT text FROM messages ORDER BY seq")]
    assert stored.index("Okay.") < stored.index("spam 299")


async def test_a_channel_that_discord_slows_down_keeps_no_other_waiting(world):
    world.discord.api.fail("send", 429, retry_after=60)
    world.discord.say(world.general, world.ben, "@bot spam")
    await eventually(lambda: "send" in world.discord.api.calls)

    world.discord.say(quiet := quiet_channel(world), world.cleo, "@bot hello")
    await eventually(lambda: quiet.shown == ["Okay."])
    assert world.general.shown == []


async def test_groups_take_turns_at_background_work_however_much_one_has(world):
    await world.say(world.ben, "morning")
    await world.say(world.cleo, "morning", quiet_channel(world))
    flooding, quiet = (group.id for group in await world.storage.directory.groups())
    await asyncio.gather(*(world.storage.group(flooding).jobs.request("chores", f"room{each}") for each in range(9)))
    await world.storage.group(quiet).jobs.request("chores", "deck")
    await world.execute(f"UPDATE jobs SET due_at = 5 WHERE group_id = '{quiet}'")

    claimed = [await world.storage.jobs.claim("chores", now=10, lease=1000) for _ in range(2)]
    assert {job.group_id for job in claimed} == {flooding, quiet}
