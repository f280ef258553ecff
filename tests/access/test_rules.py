import pytest

from bot.chat.admission.access.rules import EVERYONE, FeatureRules
from bot.core.clock import HOUR
from bot.core.messages import CommandCaller
from bot.platforms.discord.identity import to_channel_info
from repositories.db.sqlite.engine import SqliteDatabase
from repositories.groups.configuration import AccessRule, AccessSubject, AccessSubjectKind
from repositories.records import Member, Role
from repositories.turns.queue import MOST_OF_ONE_MEMBER
from tests.support.discord_objects import CATEGORY, PRIVATE_THREAD
from tests.support.loopback import eventually
from tests.support.model import Gate


@pytest.mark.parametrize(
    ("written", "allowed"),
    [
        ("", "ann bob cy"),
        ("+players", "ann bob"),
        ("-muted", "ann cy"),
        ("+players -muted", "ann"),
        ("+cy", "cy"),
        ("-muted +bob", "ann bob cy"),
        ("+players -ann +cy", "bob cy"),
        ("-everyone +players", "ann bob"),
        ("+everyone +players", "ann bob cy"),
    ],
)
def test_the_nearest_rule_wins_and_a_denied_role_beats_an_allowed_one(written, allowed):
    people = {"ann": ["players"], "bob": ["players", "muted"], "cy": []}
    kinds = dict.fromkeys(people, AccessSubjectKind.MEMBER) | dict.fromkeys(
        ["players", "muted", EVERYONE], AccessSubjectKind.ROLE
    )
    rules = FeatureRules(
        [AccessRule(AccessSubject(kinds[each[1:]], each[1:]), each[0] == "+") for each in written.split()]
    )

    assert [name for name, roles in people.items() if rules.allow_person(name, roles)] == allowed.split()


async def test_channels_are_listed_with_their_threads_and_categories(world, club):
    games = world.discord.channel(world.server, "games", CATEGORY)
    dice = world.discord.channel(world.server, "dice")
    dice.category = games
    world.discord.set_hidden(dice, False)
    whisper = world.discord.channel(world.server, "whisper", PRIVATE_THREAD, dice)

    assert "allowed: #games; anywhere else is denied" in await club.access("allow", channel=games)
    assert await club.verdict(world.ada) == "NOT_ALLOWED: chat_not_here"
    assert await club.verdict(world.ben, whisper) == "RUN: mention"
    assert "chat_not_here" in (await world.command(world.ben, "catchup")).text

    await club.access("deny", channel=dice)
    assert await club.verdict(world.ben, whisper) == "NOT_ALLOWED: chat_not_here"
    assert "everywhere" in await club.access("clear", every=True)
    assert await club.verdict(world.ben) == "RUN: mention"


async def test_roles_bind_messages_retries_and_what_is_found_after_downtime(world, club):
    world.server.holders["players"] = {world.ben}
    await world.say(world.cleo, "@bot before the rule")
    await club.access("allow", role="players")

    assert "NOT_ALLOWED: chat_not_for_you" in (await world.command(world.cleo, "retry")).text
    assert "NOT_ALLOWED: chat_not_for_you" in (await world.command(world.cleo, "why")).text
    assert await club.verdict(world.cleo) == "NOT_ALLOWED: chat_not_for_you"

    await world.kill()
    missed = [world.discord.say(world.general, each, "@bot anyone?") for each in (world.ben, world.cleo, world.ada)]
    await world.start()
    assert [await club.why(each) for each in missed] == [
        "RUN: mention",
        "NOT_ALLOWED: chat_not_for_you",
        "RUN: mention",
    ]

    await club.access("deny", member=world.ben, persona="Kith")
    assert await club.verdict(world.ben) == "NOT_ALLOWED: persona_not_for_you"
    shown = await club.access("view")
    assert "allowed: @players; anyone else but admins is denied" in shown
    assert "**Persona `default`**\n- Where: everywhere\n- Who: denied: Ben" in shown


async def test_a_blocked_member_is_not_read_and_keeps_only_their_privacy(world, club):
    earlier = await world.say(world.ben, "harmless")
    await club.access("block", member=world.ben)

    assert await club.verdict(world.ben, text="@bot alphaword") == "BLOCKED: blocked"
    world.discord.edit(earlier, "bravoword")
    await world.say(world.cleo, "what?", reply_to=world.general.messages[-1])
    prompt = await world.prompt(author=world.cleo, text="alphaword or bravoword?")
    assert (prompt.count("alphaword"), prompt.count("bravoword")) == (1, 1)

    assert "BLOCKED" in (await world.command(world.ben, "memory list")).text
    assert "access rule" in (await world.command(world.ben, "privacy view")).text
    assert "Erased" in (await world.command(world.ben, "privacy erase", confirm=True)).text
    assert await club.verdict(world.ben) == "BLOCKED: blocked"
    await club.access("unblock", member=world.ben)
    assert await club.verdict(world.ben) == "RUN: mention"


async def test_tools_and_commands_have_lists_of_their_own(world, club):
    world.server.holders["players"] = {world.ben}
    await club.access("allow", role="players", tool="roll_dice")
    await club.access("deny", role="@everyone", command="/memory")
    await club.access("deny", channel=world.general, command="notes view")

    for member, is_offered in ((world.ben, True), (world.cleo, False)):
        await world.say(member, "@bot roll")
        assert ("roll_dice" in str(world.model.last.body["tools"])) == is_offered
    assert "access rules): `roll_dice`" in (await world.command(world.cleo, "status")).text
    assert "command_not_for_you" in (await world.command(world.ben, "memory add", text="x")).text
    assert "NOT_ALLOWED" not in (await world.command(world.ada, "memory list")).text
    assert "command_not_here" in (await world.command(world.ada, "notes view")).text

    for name in ("access", "privacy erase"):
        assert "cannot be restricted" in await club.access("deny", role="@everyone", command=name)
    assert "no such tool" in await club.access("deny", role="muted", tool="rol_dice")
    assert "Name a `member`" in await club.access("deny", tool="roll_dice")
    assert "admin" in (await world.command(world.ben, "access clear", every=True)).text


async def test_cooldowns_bind_all_that_costs_and_are_cleaned_up(world, club):
    await club.access("cooldown", per="member", seconds=60)
    assert "COOLDOWN" not in (await world.command(world.ben, "catchup", since="gibberish")).text
    assert await club.verdict(world.ben) == "RUN: mention"
    await world.start()

    assert await club.verdict(world.ben) == "COOLDOWN: member_cooldown"
    for name in ("retry", "compact", "catchup"):
        assert "Try again in 60 s" in (await world.command(world.ben, name)).text
    assert await club.verdict(world.cleo) == "RUN: mention"

    world.clock.advance(60_000)
    await world.run_periodic_task("housekeeping")
    assert world.query("SELECT * FROM cooldowns") == []
    await club.access("cooldown", per="group", seconds=30)
    assert await club.verdict(world.ben) == "RUN: mention"
    assert await club.verdict(world.cleo) == "COOLDOWN: group_cooldown"
    assert await club.verdict(world.ada) == "RUN: mention"
    await club.access("exempt", member=world.cleo)
    assert await club.verdict(world.cleo) == "RUN: mention"
    assert "from 0 to 86400" in await club.access("cooldown", per="member", seconds=-1)


async def test_reply_modes_are_per_conversation(world, club):
    other = world.discord.channel(world.server, "other")
    await club.access("replies", mode="words", words="oracle, old friend")
    assert await club.verdict(world.ben, text="Hello, Old Friend!") == "RUN: trigger_word"
    assert await club.verdict(world.ben, text="oracles lie") == "NOT_ADDRESSED: not_addressed"

    await club.access("replies", mode="always")
    assert await club.verdict(world.ben, text="lunch?") == "RUN: always"
    assert await club.verdict(world.ben, other, "oracle?") == "NOT_ADDRESSED: not_addressed"

    world.clock.advance(600_000)  # or the next question would be a follow-up
    await club.access("replies", mode="sometimes", chance=100)
    world.clock.advance(HOUR)  # it has had its share of the talk
    await club.access("cooldown", per="member", seconds=60)
    assert await club.verdict(world.ben, text="time for lunch") == "RUN: chance"
    assert await club.verdict(world.ben) == "RUN: mention"


async def test_typed_commands_name_people_and_chats_in_words(world):
    await world.say(world.discord.user("Ana Maria"), "hello")
    for _ in range(2):
        await world.say(world.discord.user("Twin"), "hello")
    place = to_channel_info(world.client.get_channel(int(world.general.id)))

    async def typed(line):
        caller = CommandCaller(place, Member("terminal:ines", "Ines"), Role.OWNER, world.clock())
        return (await world.bot.router.run_line(caller, line)).text

    assert "**Blocked**: Ana Maria" in await typed("/access block @ana maria")
    assert "more than one" in await typed("/access block Twin")
    assert "I can't find that `member`" in await typed("/access block Zed")
    assert "`whatsapp:1555@s.whatsapp.net`" in await typed("/access block member:whatsapp:1555@s.whatsapp.net")
    shown = await typed("/access deny role:everyone channel:here command:memory add")
    assert ("denied: #general" in shown, "Who: admins only" in shown) == (True, True)


async def test_a_flood_leaves_room_for_the_others(world, club):
    world.model.will(gate := Gate(), "First.")
    world.discord.say(world.general, world.ada, "@bot first")
    await gate.reached.wait()
    flood = [world.discord.say(world.general, world.ben, f"@bot {n}") for n in range(MOST_OF_ONE_MEMBER + 1)]
    question = world.discord.say(world.general, world.cleo, "@bot me too")
    await eventually(lambda: len(world.query("SELECT * FROM messages")) == len(flood) + 2)
    gate.opened.set()
    await world.settle()

    assert await club.why(flood[-1]) == "QUEUE_FULL: queue_share"
    assert world.general.replies[-1].reply_to is question


async def test_rules_come_with_the_settings_and_cost_no_read_of_their_own(world, club, monkeypatch):
    await club.access("deny", role="muted")
    await world.say(world.ben, "warming up")
    room = await world.bot.intake.rooms.find(f"discord:{world.general.id}")
    await room.store.settings.put("", "streaming", True)  # empties the cache
    await room.store.settings.all()
    monkeypatch.setattr(SqliteDatabase, "read", None)
    monkeypatch.setattr(SqliteDatabase, "fetch", None)

    assert list(await room.store.access.all()) == ["chat"]
    monkeypatch.undo()
