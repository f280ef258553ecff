"""With nothing set, the bill has a limit, and the owners hear of it."""

import pytest

from bot.core.clock import DAY, HOUR, system_clock
from tests.contract.conftest import start  # noqa: F401
from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Matrix, Telegram
from tests.money.test_budgets import _early_in_a_month, ask  # noqa: F401
from tests.support.model import Reports
from tests.support.process import kith


@pytest.fixture
def stage(stage):
    """Each response costs $1 at the prices that are assumed."""
    stage.model.responder = lambda request: ["Okay.", Reports(450_000, 10_000)]
    return stage


async def alerts(world, owner=None):
    await world.run_periodic_task("budget_alerts")
    return world.discord.dm(owner or world.discord.owner).shown


async def doctors_line(world, **variables):
    world.model.responder = lambda request: ["Okay."]
    [line] = [line for line in (await kith(world, "doctor", **variables)).out.splitlines() if "Budget:" in line]
    return line


async def test_questions_in_a_row_stop_at_five_dollars_a_day_and_fifty_a_month(world):
    *answers, notice = await ask(world, 8)
    assert (answers, "today's budget for all my chats" in notice) == (["Okay."] * 5, True)

    for _ in range(10):
        world.clock.advance(DAY)
        said = await ask(world, 5)
    assert len(world.model.requests) == 50
    assert ["this month's budget" in each for each in said] == [True]
    assert "This month's budget for all groups is used up: $50.00 of $50.00" in (await alerts(world))[-1]


@pytest.mark.parametrize("program", ["llamacpp", "vllm", "sglang", "koboldcpp", "tabbyAPI"])
async def test_a_server_of_ones_own_is_not_bound(stage, program):
    stage.model.program = program
    await stage.start()

    assert await ask(stage, 7) == ["Okay."] * 7
    assert await alerts(stage) == []


async def test_a_free_fallback_that_has_not_been_used_yet_answers_at_the_limit(stage):
    stage.model.program = "llamacpp"
    paid = {"LLM_PROVIDER": "groq", "LLM_MORE_URLS": f"openai={stage.model.url}", "LLM_FALLBACKS": "openai/mine"}
    await stage.start(**paid)

    assert await ask(stage, 6) == ["Okay."] * 6
    assert stage.model.last.body["model"] == "mine"


async def test_an_unknown_model_is_no_longer_bound_once_it_is_registered_as_free(world):
    await ask(world, 6)
    await world.command(
        world.discord.owner, "model register", model="openai/test-model", input_price="0", output_price="0"
    )

    assert await ask(world) == ["Okay."]


async def test_each_owner_is_told_privately_once_at_four_dollars_and_once_at_five(stage):
    await stage.start(OWNER_IDS=stage.cleo.id)
    await ask(stage, 3)
    assert await alerts(stage) == []

    await ask(stage)
    [near] = await alerts(stage)
    for part in ("$4.00 of $5.00", "BUDGET_INSTALLATION=", "kith setup", "assumed price"):
        assert part in near
    await ask(stage, 3)
    await alerts(stage)
    await stage.start(OWNER_IDS=stage.cleo.id)

    [_, reached] = await alerts(stage)
    assert "used up: $5.00 of $5.00" in reached
    assert await alerts(stage, stage.cleo) == [near, reached]
    assert not any("$" in each for each in stage.general.shown)

    stage.clock.advance(DAY)
    await ask(stage, 4)
    assert await alerts(stage) == [near, reached, near]


async def test_an_alert_that_cannot_be_sent_is_logged_and_tried_again_later(world, caplog):
    world.discord.api.fail("open_dm", 403, 50007)
    await ask(world, 4)
    assert await alerts(world) == await alerts(world) == []
    assert [record.message for record in caplog.records if "budget" in record.message] == [
        "budget_near",
        "budget_alert_not_sent",
    ]

    world.clock.advance(HOUR)
    assert len(await alerts(world)) == 1


@pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram])
async def test_on_every_platform_the_owner_hears_in_private_and_each_asker_in_the_chat(stage, start, kind):  # noqa: F811
    stage.more_variables["BUDGET_INSTALLATION"] = "$1/day"
    [on] = await start(kind)
    chat = await on.open("Family")
    await on.command(chat, "Olga", "status")  # on the Cloud API, this opens the window for writing to her
    for who in ("Ben", "Ben", "Cleo", "Ben", "Cleo"):
        await on.say(chat, who, "Kith, hello")
    await stage.run_periodic_task("budget_alerts")

    assert ["used up" in each for each in on.replies(chat)] == [False, True, True]
    assert "used up: $1.00 of $1.00" in on.private_texts("Olga")[-1]


async def test_status_shows_the_limits_to_all_and_what_is_spent_to_an_owner(world):
    await ask(world, 4)

    owners, bens = [(await world.command(who, "status")).text for who in (world.discord.owner, world.ben)]
    assert "today: $4.00 of $5.00 (the operator's cap), **nearly used up**" in owners
    assert "this month: $4.00 of $50.00" in owners
    assert ("$5.00, shared" in bens, "$50.00, shared" in bens, "$4.00" in bens) == (True, True, False)

    await world.start(BUDGET_INSTALLATION="none")
    assert "Budget: no limit" in (await world.command(world.ben, "status")).text


async def test_doctor_shows_the_budget_and_how_the_model_counts_and_fails_at_the_limit(world):
    world.clock.advance(system_clock() - world.clock())  # the doctor runs on the real clock
    await ask(world, 5)

    line = await doctors_line(world)
    assert line.startswith("FAIL  Budget: BUDGET_INSTALLATION is $5/day, $50/month, and it is used up. Today: $5.00 of")
    assert "test-model has no known price" in line
    assert "nothing limits" in await doctors_line(world, BUDGET_INSTALLATION="none")

    await world.command(
        world.discord.owner, "model register", model="openai/test-model", input_price="0", output_price="0"
    )
    line = await doctors_line(world)
    assert (line[:2], "test-model is free" in line) == ("ok", True)
