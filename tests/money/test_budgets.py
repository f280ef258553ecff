"""Budgets hold, and tell each member so once."""

import asyncio
import contextlib

import pytest

from bot.chat.rooms import own_group_id
from bot.config.budgets import parse_budget
from bot.core.clock import DAY, HOUR, MINUTE, system_clock
from bot.core.messages import ChatWorkspace
from bot.providers.errors import OverBudget
from bot.providers.spending import enforcement
from init.environment import Environment, load_environment
from init.wiring.spending import make_meter
from locales import SetupError
from repositories.spending.records import DOLLAR, Payer, Period, UsageFigures, Whose
from tests.story.conftest import Tale
from tests.support.database import open_storage
from tests.support.discord_objects import File
from tests.support.loopback import eventually
from tests.support.model import Calls, FakeModel, Gate, Refuses, Reports
from tests.transfer.archives import edited, export_of, import_archive, lines
from tools.context import BillingRate


@pytest.fixture(autouse=True)
def _early_in_a_month(stage):
    now = stage.clock()
    stage.clock.advance(Period.MONTH.around(now // DAY).stop * DAY + HOUR - now)


async def ask(world, times=1, who=None, channel=None):
    """What the bot has said meanwhile."""
    channel = channel or world.general
    before = len(channel.replies)
    for _ in range(times):
        await world.say(who or world.ben, "@bot hello", channel)
    return [reply.text for reply in channel.replies[before:]]


async def test_a_hundred_turns_at_once_pass_the_budget_by_less_than_one_and_none_is_refused_early(stage):
    servers = [stage.discord.server(f"Server {number}") for number in range(4)]
    channels = [stage.discord.channel(servers[number % 4], f"room-{number}") for number in range(100)]
    await stage.start(BUDGET_INSTALLATION="$0.10/day")

    for channel in channels:
        stage.discord.say(channel, stage.ben, "@bot hello")
    await stage.settle()

    assert len(stage.model.requests) == 34  # $0.102, and 37,400 tokens
    assert stage.query("SELECT cost, tokens FROM spending_days WHERE id = ''") == [(102_000_000, 37_400)]
    assert sorted("budget" in reply.text for each in channels for reply in each.replies) == [False] * 34 + [True] * 66


async def test_processes_that_share_a_database_share_a_budget(tmp_path):
    environment, made = Environment(budget_installation="1000 tokens/month"), []

    async def call(tab):
        with contextlib.suppress(OverBudget):
            async with tab.holding("reply", "m", Payer.OPERATOR, UsageFigures(tokens=100)) as bill:
                made.append(await asyncio.sleep(0))
                bill.figures = UsageFigures(tokens=70)
            await tab.store.ledger.of_turn("")  # books it, as the end of a turn would

    async with open_storage(tmp_path) as one, open_storage(tmp_path) as other:
        await one.group("g").profile.ensure("G", None, 0)
        tabs = [make_meter(environment, system_clock).account_for(each.group("g")) for each in (one, other)]
        await asyncio.gather(*map(call, tabs * 50))

    assert len(made) == 15


async def test_groups_that_write_side_by_side_share_a_budget_even_across_midnight(tmp_path):
    """On PostgreSQL no lock orders these writes. One process has reached the next day, and each group has a key too."""
    midnight = (Period.MONTH.around(system_clock() // DAY).start + 1) * DAY

    async def call(tab, payer):
        with contextlib.suppress(OverBudget):
            async with tab.holding("reply", "m", payer, UsageFigures(tokens=100)):
                return payer

    async with open_storage(tmp_path) as one, open_storage(tmp_path) as other:
        for number in range(8):
            await one.group(f"g{number}").profile.ensure("G", None, 0)
        for calls in range(1, 6):  # each time, one more fits
            environment = Environment(budget_installation=f"{calls * 100} tokens/month")
            meters = {
                one: make_meter(environment, lambda: midnight - 1),
                other: make_meter(environment, lambda: midnight),
            }
            tabs = [meters[each].account_for(each.group(f"g{number}")) for number, each in enumerate([one, other] * 4)]
            calling = asyncio.gather(*(call(tab, payer) for payer in (Payer.GROUP, Payer.OPERATOR) for tab in tabs))
            while not (await asyncio.wait([calling], timeout=0.02))[0]:
                await asyncio.gather(one.ledger.charge_buffer.flush(), other.ledger.charge_buffer.flush())
            assert calling.result().count(Payer.OPERATOR) == 1


async def test_a_call_for_a_group_that_is_deleted_meanwhile_still_counts_for_the_installation(world):
    await ask(world)
    [group] = await world.storage.directory.groups()
    store = world.storage.group(group.id)
    async with (
        make_meter(Environment(), world.clock).account_for(store).paying(BillingRate("transcription", "ears", 0.001), 7)
    ):
        await world.execute("DELETE FROM groups")
    await world.run_periodic_task("charges")

    assert world.query("SELECT cost FROM spending_days WHERE id = ''") == [(10_000_000,)]


async def test_each_member_is_told_of_the_limit_once_and_it_shows_in_why_and_ends_with_the_day(world):
    await world.configure(budget="2000 tokens/day")

    *answers, notice = await ask(world, 5)
    assert answers == ["Okay."] * 2
    assert "Today's budget here is used up" in notice
    assert "`OVER_BUDGET: over_budget_group_day`" in (await world.command(world.ben, "why")).text
    await world.start()
    assert await ask(world) == []
    assert await ask(world, 3, world.cleo) == [notice]

    await world.configure(budget="3000 tokens/day")
    assert await ask(world, 2) == ["Okay.", notice]
    assert "`OVER_BUDGET" in (await world.command(world.ben, "why")).text
    world.clock.advance(DAY)
    assert await ask(world) == ["Okay."]


async def test_one_notice_serves_all_who_asked_together(world):
    await world.configure(budget="1000 tokens/day")
    world.model.will(gate := Gate(), "Okay.", Reports(1000, 100))
    world.discord.say(world.general, world.ada, "@bot hello")
    await gate.reached.wait()
    for member in (world.ben, world.cleo):
        world.discord.say(world.general, member, "@bot and me?")
    await eventually(lambda: len(world.query("SELECT 1 FROM triggers WHERE turn_id IS NULL")) == 2)
    gate.opened.set()
    await world.settle()

    assert ["used up" in each for each in world.general.shown] == [False, True]
    assert await ask(world, who=world.ben) == await ask(world, who=world.cleo) == []
    assert "used up" in (await ask(world, who=world.ada))[0]


async def test_a_member_at_their_limit_does_not_stop_those_who_asked_with_them(world):
    await world.configure(member_budget="1000 tokens/day")
    world.model.will("Okay.", gate := Gate(), Reports(1000, 100))
    world.discord.say(world.general, world.ben, "@bot hello")
    await eventually(lambda: world.general.shown)
    for member in (world.cleo, world.ben):
        world.discord.say(world.general, member, "@bot and me?")
    await eventually(lambda: len(world.query("SELECT 1 FROM triggers WHERE turn_id IS NULL")) == 2)
    gate.opened.set()
    await world.settle()

    assert world.general.shown == ["Okay.", "Okay."]
    assert "You have used up" in (await ask(world, who=world.ben))[0]


async def test_a_members_budget_binds_them_alone_and_erasing_does_not_free_it(world):
    await world.configure(member_budget="$0.003/month")
    assert "You have used up" in (await ask(world, 2))[1]
    assert await ask(world, who=world.cleo) == ["Okay."]

    await world.command(world.ben, "privacy erase", confirm=True)
    for table in ("charges", "limit_notices", "spending_days"):
        assert world.ben.id not in str(world.query(f"SELECT * FROM {table}"))
    world.clock.advance(DAY)
    await world.run_periodic_task("housekeeping")
    [reminder] = await ask(world, 2)  # on each new day
    assert "You have used up" in reminder

    world.clock.advance(31 * DAY)
    await world.run_periodic_task("housekeeping")
    assert world.query("SELECT * FROM spending_days WHERE member <> ''") == []
    assert await ask(world) == ["Okay."]


async def test_spending_follows_a_member_to_a_new_id_and_a_running_call_does_not_undo_their_erasure(world):
    await world.configure(member_budget="$1/day")
    await ask(world)
    [group] = await world.storage.directory.groups()
    store, ben = world.storage.group(group.id), f"discord:{world.ben.id}"
    async with (
        make_meter(Environment(), world.clock)
        .account_for(store, ben)
        .holding("x", "m", Payer.OPERATOR, UsageFigures(1))
    ):
        await world.command(world.ben, "privacy erase", confirm=True)
    await world.run_periodic_task("charges")
    assert world.query("SELECT member_id FROM charges") == [("",), ("",)]

    await store.identities.merge(ben, f"discord:{world.cleo.id}")
    assert "$0.0030 of $1.00" in (await world.command(world.cleo, "usage")).text


async def test_a_members_own_key_goes_on_past_every_budget_and_uses_up_none(stage):
    theirs = FakeModel()
    await theirs.start()
    theirs.responder = stage.model.responder
    await stage.start(BUDGET_INSTALLATION="1000 tokens/day", ALLOWED_HOSTS=theirs.url.split("/")[2])
    await stage.configure(member_keys="endpoints", budget="1000 tokens/day", member_budget="1000 tokens/day")
    form = await stage.command(stage.ben, "model mykey", provider="openai")
    await stage.submit(form, model="test-model", key="a-key-of-bens", url=theirs.url)

    assert await ask(stage, 2) == ["Okay."] * 2
    assert (await ask(stage, 3, stage.cleo)).count("Okay.") == 1
    assert await ask(stage) == ["Okay."]
    theirs.will(Refuses(401))
    assert "Okay." not in await ask(stage)  # its fallback is the operator's key, which is at the limit

    assert len(stage.model.requests) == 1
    assert stage.query("SELECT payer FROM charges WHERE tokens > 0 ORDER BY id") == [
        (payer,) for payer in ("member", "member", "operator", "member")
    ]
    await theirs.runner.cleanup()


@pytest.mark.parametrize("cap", ["BUDGET_GROUP", "BUDGET_MEMBER"])
async def test_no_admin_gets_past_the_operators_cap(stage, cap):
    await stage.start(**{cap: "$0.003/day"})
    await stage.configure(budget="$100/day")
    await ask(stage, 2, stage.ada)
    [group] = await stage.storage.directory.groups()
    await stage.bot.services.eraser.purge(group.id, stage.clock())

    assert "used up" in (await ask(stage, who=stage.ada))[0]
    await stage.command(stage.ada, "group create", name="Afresh")
    assert "used up" in (await ask(stage, who=stage.ada))[0]
    assert len(stage.model.requests) == 1


async def test_groups_of_one_server_have_budgets_of_their_own(world):
    await ask(world)
    await world.command(world.ada, "group create", name="Table")
    await world.configure(budget="$0.003/day")

    assert (await ask(world, 2)).count("Okay.") == 1


async def test_only_the_operator_can_lift_the_cap_of_a_personal_group(stage):
    dm, caps = stage.discord.dm(stage.ben), {"BUDGET_PERSONAL": "$0.003/day", "BUDGET_INSTALLATION": "$0.009/day"}
    await stage.start(**caps)
    await ask(stage, channel=dm)
    await stage.command(stage.ben, "group create", dm, name="Afresh")
    assert "used up" in (await ask(stage, channel=dm))[0]

    [(group_id,)] = stage.query("SELECT id FROM groups WHERE name = 'Afresh'")
    await stage.start(**caps, BUDGET_EXEMPT_GROUPS=group_id)
    assert (await ask(stage, 3, channel=dm)).count("Okay.") == 2


async def test_a_direct_chat_takes_its_cap_and_what_it_has_spent_into_any_server_and_back(stage):
    dm, elsewhere = stage.discord.dm(stage.ben), stage.discord.channel(stage.discord.server("Mill"), "hall")
    await stage.start(BUDGET_PERSONAL="$0.009/day")
    for channel in (stage.general, elsewhere, dm):
        await ask(stage, channel=channel)

    for server in ("Harbour", "Mill"):
        await stage.command(stage.ben, "group select", dm, group=server)
        assert await ask(stage, channel=dm) == ["Okay."]
    [notice] = await ask(stage, 2, channel=dm)
    assert "budget for this direct chat is used up" in notice
    assert "This direct chat, today: $0.0090 of $0.0090" in (await stage.command(stage.ben, "usage", dm)).text
    assert "OVER_BUDGET" in (await stage.command(stage.ben, "why", dm)).text
    assert await ask(stage, channel=elsewhere) == ["Okay."]

    await stage.command(stage.ben, "group create", dm, name="Afresh")
    assert "used up" in (await ask(stage, channel=dm))[0]
    assert stage.query("SELECT DISTINCT held_for FROM charges") == [("",)]


async def test_a_direct_chat_whose_own_group_is_exempt_stays_so_in_a_server(stage):
    dm = stage.discord.dm(stage.ben)
    await stage.start(
        BUDGET_PERSONAL="$0/day", BUDGET_EXEMPT_GROUPS=own_group_id(ChatWorkspace(f"discord:{dm.id}", ""))
    )
    await ask(stage)
    await stage.command(stage.ben, "group select", dm, group="Harbour")

    assert await ask(stage, channel=dm) == ["Okay."]


async def test_calls_that_run_at_once_for_a_direct_chat_cannot_pass_its_cap(tmp_path):
    made = []

    async def call(tab):
        with contextlib.suppress(OverBudget):
            async with tab.holding(
                "reply", "m", Payer.OPERATOR, UsageFigures(tokens=100), likely=UsageFigures(tokens=1)
            ):
                made.append(await asyncio.sleep(0))

    async with open_storage(tmp_path) as storage:
        await storage.group("g").profile.ensure("G", None, 0)
        meter = make_meter(Environment(budget_personal="300 tokens/day"), system_clock)
        await asyncio.gather(*map(call, [meter.account_for(storage.group("g"), "ben", direct_home_id="dm")] * 10))

    assert len(made) == 3


async def test_the_bill_is_exported_and_no_import_changes_a_budget(world):
    await world.configure(budget="$0.003/day")
    await ask(world)
    [group] = await world.storage.directory.groups()
    archive, sums = await export_of(world.storage, group), world.query("SELECT * FROM spending_days")
    [charge] = lines(archive, "charges")
    assert (charge["member_id"], charge["cost"]) == (f"discord:{world.ben.id}", 3_000_000)
    assert lines(await export_of(world.storage, group, member_id=f"discord:{world.cleo.id}"), "charges") == []

    forged = edited(archive, charges=[charge | {"id": "refund", "cost": -3_000_000}])
    answer = await world.command(world.ada, "import", file=File("harbour.zip", forged))
    assert "Ben" in answer.text
    assert world.query("SELECT cost FROM charges") == [(3_000_000,)]
    await import_archive(world.storage, group, forged, replaces=True)
    assert world.query("SELECT cost FROM charges ORDER BY 1") == [(-3_000_000,), (3_000_000,)]
    assert world.query("SELECT * FROM spending_days") == sums


@pytest.mark.parametrize("provider", ["openai", "ollama"])
async def test_a_personal_group_is_capped_out_of_the_box_whatever_the_price(stage, provider):
    await stage.start(LLM_PROVIDER=provider)
    stage.model.responder = lambda request: ["Okay.", Reports(260_000, 100)]

    assert (await ask(stage, 4, channel=stage.discord.dm(stage.ben))).count("Okay.") == (1, 2)[provider == "ollama"]
    assert await ask(stage, 4) == ["Okay."] * 4


async def test_near_the_limit_a_cheaper_model_answers_and_the_usual_one_stands_behind_it(stage):
    await stage.start(LLM_CHEAPER_MODEL="small", BUDGET_GROUP="11k tokens/day")
    await ask(stage, 9)
    stage.model.will(Refuses(404))
    *_, notice = await ask(stage, 3)

    asked = [request.body["model"] for request in stage.model.requests]
    assert asked == ["test-model"] * 8 + ["small", "small", "test-model"]
    assert "used up" in notice


async def test_a_groups_key_goes_on_past_the_operators_cap_but_not_past_its_own_budget(stage):
    theirs = FakeModel()
    await theirs.start()
    theirs.responder = stage.model.responder
    await stage.start(BUDGET_GROUP="1000 tokens/day", ALLOWED_HOSTS=theirs.url.split("/")[2])
    form = await stage.command(stage.ada, "model key", provider="openai", name="ours")
    await stage.submit(form, model="test-model", key="a-key-of-the-group", url=theirs.url)
    await stage.command(stage.ada, "model set", model="default", fallbacks="ours/test-model")
    await stage.configure(budget="3000 tokens/day")

    assert (await ask(stage, 5)).count("Okay.") == 3
    assert stage.query("SELECT payer FROM charges ORDER BY id") == [("operator",), ("group",), ("group",)]
    await theirs.runner.cleanup()


async def test_a_persona_on_a_free_model_still_answers_at_the_limit(stage):
    await stage.start(LLM_MORE_URLS=f"ollama={stage.model.url}", LLM_GROUP_MODELS="ollama/*", BUDGET_GROUP="$0.003/day")
    await stage.command(stage.ada, "persona create", name="Mira", prompt="A pilot.")
    await stage.command(stage.ada, "model set", model="ollama/small", persona="Mira")
    assert "used up" in (await ask(stage, 2))[1]

    await stage.say(stage.ben, "Mira, hello")
    assert stage.model.last.body["model"] == "small"


async def test_a_turn_that_meets_the_limit_between_rounds_keeps_its_words(world):
    await world.configure(budget="1000 tokens/day")
    world.model.will("Let me roll.", Calls("roll_dice", {"dice": "1d6"}), Reports(1000, 100))

    [reply] = [each for each in await ask(world) if "1d6" not in each]
    assert reply.startswith("Let me roll.")
    assert "used up" in reply
    assert len(world.model.requests) == 1


async def test_the_hold_of_a_process_that_died_lapses_and_leaves_an_estimate(world):
    await world.configure(budget="5000 tokens/day")
    world.model.will(gate := Gate())
    world.discord.say(world.general, world.ben, "@bot hello")
    await gate.reached.wait()
    [(held, likely)] = world.query("SELECT held_tokens, tokens FROM charges WHERE held_until > 0")
    world.storage.ledger.charge_buffer.add = lambda *_: None  # it gets no chance to settle
    assert likely < 5000 < held

    await world.start(wait=False)
    world.clock.advance(3 * MINUTE)
    await eventually(lambda: world.general.replies)
    await world.settle()
    assert world.general.shown == ["Okay."]
    assert world.query("SELECT DISTINCT tokens FROM spending_days") == [(likely + 1100,)]


async def test_a_slow_call_keeps_its_hold(world, monkeypatch):
    monkeypatch.setattr(enforcement, "RENEWAL_SECONDS", 0.01)
    await world.configure(budget="5000 tokens/day")
    world.model.will(gate := Gate())
    world.discord.say(world.general, world.ben, "@bot hello")
    await gate.reached.wait()
    world.clock.advance(3 * MINUTE)

    await eventually(lambda: world.query(f"SELECT 1 FROM charges WHERE held_until > {world.clock()}"))


async def test_a_scene_recap_waits_for_the_budget_and_one_that_is_asked_for_is_the_askers(world):
    tale = Tale(world)
    await world.configure(budget="0 tokens/month")
    await tale.scene("the HERON landed", "and stayed")
    for _ in range(10):  # more often than a failing one is tried
        world.clock.advance(HOUR)
        await tale.work()
    assert (tale.calls, tale.stored) == ([], "")

    await world.configure(budget="none", member_budget="0 tokens/day")
    world.clock.advance(HOUR)
    await tale.work()
    assert "HERON" in tale.stored
    assert "You have used up" in await tale.command("scene redo", scene="1")
    assert tale.calls == ["passage"]


async def test_background_work_waits_for_the_budget_however_long_that_takes(world):
    await world.configure(budget="0 tokens/month", extraction="on", message_recaps="on")
    await world.say(world.ben, "I keep bees on the roof. " * 150)
    for _ in range(10):
        world.clock.advance(HOUR)
        for task in ("extraction", "message_recaps"):
            await world.run_periodic_task(task)
    assert not world.model.requests

    await world.configure(budget="none")
    world.clock.advance(HOUR)
    for task in ("extraction", "message_recaps", "charges"):
        await world.run_periodic_task(task)
    assert all("I keep bees" in request.text for request in world.model.requests)
    assert world.query("SELECT purpose, member_id FROM charges ORDER BY id") == [("extraction", ""), ("recap", "")]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("$5/month", [("month", "cost", 5 * DOLLAR)]),
        ("0.25 USD a day and 1.5M tokens per month", [("day", "cost", DOLLAR // 4), ("month", "tokens", 1_500_000)]),
        ("200,000 tokens daily", [("day", "tokens", 200_000)]),
        ("None", []),
    ],
)
def test_budgets_are_read_as_people_write_them(typed, expected):
    assert [(each.period, each.unit, each.amount) for each in parse_budget(typed, Whose.GROUP)] == expected


@pytest.mark.parametrize("typed", ["5", "$5", "5/day", "$-1/day", "$1,50/day", "$1/day $2/day", "€5/day", "$5/week"])
def test_what_is_unclear_is_not_guessed(typed, monkeypatch, tmp_path):
    monkeypatch.setenv("BUDGET_GROUP", typed)
    with pytest.raises(SetupError) as raised:
        load_environment(tmp_path / ".env")
    assert raised.value.values["name"] == "BUDGET_GROUP"
