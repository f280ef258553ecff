"""A server that hides its channels behind a role, as most do."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest

from bot.core.clock import DAY
from bot.plugins import Call, Plugin, Reply
from tests.history.support import backfill
from tests.support.discord import Session
from tests.support.discord_objects import (
    ADMINISTRATOR,
    EVERYDAY_PERMISSIONS,
    FORUM,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    READ_HISTORY,
    VOICE,
    File,
)
from tests.support.discord_permissions import EVERYONE, add_role, channel_for, set_access, set_role
from tests.support.process import kith

BAN_MEMBERS, CONNECT = 1 << 2, 1 << 20


@pytest.fixture
async def server(world):
    """Ada is an administrator, Ben a member, Cleo a member of staff, and Dan has just arrived."""
    discord, home = world.discord, world.server
    set_role(discord, home, "admins", ADMINISTRATOR)
    add_role(discord, home, "verified", holders=[world.ben, world.cleo])
    add_role(discord, home, "staff", BAN_MEMBERS, holders=[world.cleo])
    set_access(discord, world.general, allow=["verified"], deny=[EVERYONE])
    channels = {
        "help": channel_for(discord, home, "help", "verified"),
        "staff": channel_for(discord, home, "staff", "staff"),
    }
    found = SimpleNamespace(lobby=discord.channel(home, "lobby"), dan=discord.user("Dan"), **channels)
    await world.settle()
    return found


async def knows(world, channel, word, author=None):
    return word in await world.prompt(channel, "what is the boat called?", author or world.ada)


async def test_channels_behind_one_role_share_their_memory_and_the_lobby_gets_none(world, server):
    await world.say(world.ben, "the boat is called Marigold")
    await world.say(server.dan, "is the boat called Petrel?", server.lobby)
    await world.command(world.ada, "docs add", server.help, file=File("faq.txt", b"The boat is called Heron on paper."))
    threads = [world.discord.channel(world.server, "t", kind, server.help) for kind in (PUBLIC_THREAD, PRIVATE_THREAD)]

    for channel in (server.help, *threads):
        assert [await knows(world, channel, word) for word in ("Marigold", "Petrel", "Heron")] == [True] * 3
    assert [await knows(world, server.lobby, word) for word in ("Marigold", "Heron")] == [False] * 2


@pytest.mark.parametrize("way", ["denied", "no history", "no voice"])
async def test_a_channel_that_one_member_cannot_read_reaches_them_nowhere(world, server, way):
    plans = channel_for(world.discord, world.server, "plans", "verified", kind=VOICE if way == "no voice" else 0)
    set_role(world.discord, world.server, EVERYONE, EVERYDAY_PERMISSIONS | CONNECT)
    if way == "denied":
        set_access(world.discord, plans, allow=["verified"], deny=[EVERYONE, world.ben])
    else:
        set_access(world.discord, plans, deny=[world.ben], bits=READ_HISTORY if way == "no history" else CONNECT)
    await world.say(world.cleo, "the boat is called Marigold", plans)

    async def answers(person):
        await world.command(person, "group select", dm := world.discord.dm(person), group="Harbour")
        search = await world.command(person, "memory search", query="boat")
        catch_up = await world.command(person, "catchup", since="1h")
        return ["Marigold" in search.text, "Marigold" in catch_up.text, await knows(world, dm, "Marigold", person)]

    assert not await knows(world, world.general, "Marigold")
    assert await answers(world.ben) == [False] * 3
    assert await answers(world.cleo) == [True] * 3


async def test_a_channel_without_history_keeps_its_past_from_private_answers_there_too(world, server):
    await world.say(world.cleo, "the boat is called Marigold")
    set_access(world.discord, world.general, deny=[world.ben], bits=READ_HISTORY)

    assert "Marigold" not in (await world.command(world.ben, "memory search", query="boat")).text
    assert "Marigold" not in (await world.command(world.ben, "catchup", since="1h")).text


async def test_no_command_quotes_a_channels_past_to_someone_who_lacks_its_history(world, server):
    await world.configure(message_recaps="on")
    said = await world.say(world.cleo, "@bot the boat is called Marigold")
    await world.command(world.cleo, "recap edit", message=said.id, text="About Marigold")
    await world.command(world.cleo, "notes jot", part="Marigold", value="moored")
    await world.command(world.cleo, "scene rename", scene="1", name="Marigold sails")
    set_access(world.discord, world.general, deny=[world.ben], bits=READ_HISTORY)

    async def told(person):
        answers = [
            (await world.command(person, name, **options)).text
            for name, options in (
                ("why", {"message": said.id}),
                ("recap view", {}),
                ("recap view", {"message": "2"}),
                ("scene list", {}),
                ("notes view", {}),
            )
        ]
        for name, option in (("recap view", "message"), ("scene show", "scene"), ("notes jot", "part")):
            answers.append(str(await world.suggest(person, name, **{option: ""})))
        return {"Marigold" in each for each in answers}

    assert (await told(world.ben), await told(world.cleo)) == ({False}, {True})
    await world.say(world.ben, "my own words")
    assert "my own words" in (await world.command(world.ben, "why")).text


async def test_a_question_from_someone_who_lacks_the_history_draws_on_none_of_it(world, server):
    await world.say(world.cleo, "the boat is called Marigold")
    await world.command(world.cleo, "memory add", text="the boat was called Heron")
    await world.say(server.dan, "is the boat called Gannet?", server.lobby)
    set_access(world.discord, world.general, deny=[world.ben], bits=READ_HISTORY)
    await world.say(world.ben, "good morning")
    await world.say(world.cleo, "the dinghy is called Petrel")

    async def known_to(person):
        prompt = await world.prompt(text="what is the boat called?", author=person)
        return [word in prompt for word in ("Marigold", "Heron", "Petrel", "Gannet")]

    assert await known_to(world.ben) == [False, False, True, True]
    assert await known_to(world.cleo) == [True] * 4


@pytest.mark.parametrize("read_by", ["backfill", "first contact"])
async def test_declaring_a_channel_open_does_not_publish_a_past_that_is_read_later(world, server, read_by):
    world.discord.said(server.staff, world.cleo, "the boat is called Heron", world.clock() - DAY)
    await world.command(world.ada, "group audience", server.staff, audience="open")
    if read_by == "backfill":
        await backfill(world)
    await world.say(world.cleo, "the boat is called Marigold", server.staff)

    assert [await knows(world, server.lobby, word) for word in ("Heron", "Marigold")] == [False, True]
    await world.command(world.ada, "group audience", server.staff, audience="share", confirm=True)
    assert await knows(world, server.lobby, "Heron")


async def test_a_dm_waits_for_the_permissions_that_changed_while_the_bot_was_down(world, server, monkeypatch):
    await world.say(world.cleo, "the boat is called Marigold", server.help)
    await world.command(world.ben, "group select", dm := world.discord.dm(world.ben), group="Harbour")
    await world.say(world.ben, "hello", dm)
    await world.kill()
    set_access(world.discord, server.help, allow=["staff"], deny=[EVERYONE])
    world.discord.say(dm, world.ben, "what is the boat called?")
    send, held_back = Session.send, []

    def without_servers(session, *event):
        held_back.append(event) if event[0] == "GUILD_CREATE" else send(session, *event)

    monkeypatch.setattr(Session, "send", without_servers)
    await world.start(wait=False)
    await asyncio.sleep(0.3)  # long enough for an answer that does not wait
    send(world.discord.sessions[0], *held_back[0])
    await world.settle()

    assert "what is the boat called?" in world.model.last.text
    assert "Marigold" not in world.model.last.text


async def test_other_bots_and_their_roles_do_not_count(world, server):
    other = world.discord.user("Dyno", is_bot=True)
    world.server.bots["Dyno"] = other
    add_role(world.discord, world.server, "Dyno")
    set_access(world.discord, server.help, allow=["verified", "Dyno", other, world.discord.bot], deny=[EVERYONE])
    await world.say(world.ben, "the boat is called Marigold")

    assert await knows(world, server.help, "Marigold")


async def test_setup_suggests_the_members_role_which_lets_staff_and_linked_chats_draw_on_members(world, server):
    await world.say(world.ben, "the boat is called Marigold")
    await world.say(world.cleo, "the boat is called Heron, between us", server.staff)
    outside = world.discord.channel(world.discord.server("Uplands", admins=[world.ada]), "guests")
    invite = await world.command(world.ada, "group invite")
    await world.command(world.ada, "group link", outside, code=re.search(r"code:([\w-]+)", invite.text)[1])
    assert [await knows(world, each, "Marigold") for each in (server.staff, outside)] == [False, False]

    done = await world.command(world.ada, "setup", timezone="Lisbon")
    assert "need the role **verified**" in done.text
    assert "members' role is **verified**" in (await world.click(done, "Make it the members' role")).text
    assert [await knows(world, each, "Marigold") for each in (server.staff, outside, server.lobby)] == [
        True,
        True,
        False,
    ]
    assert [await knows(world, each, "Heron") for each in (world.general, outside)] == [False, False]

    await world.command(world.ada, "group audience", members_role=EVERYONE)
    assert not await knows(world, server.staff, "Marigold")


async def test_no_role_is_suggested_where_most_channels_are_public(world):
    add_role(world.discord, world.server, "patron")
    channel_for(world.discord, world.server, "patrons", "patron")
    world.discord.channel(world.server, "memes")

    assert "role" not in (await world.command(world.ada, "setup", timezone="Lisbon")).text


async def test_the_report_says_which_channels_share_and_why_one_does_not(world, server):
    for channel in (world.general, server.help, server.staff, server.lobby):
        await world.say(world.ada, "hello", channel)
    report = await world.command(world.ada, "group audience")

    assert report.is_private
    assert report.text.splitlines()[1:6] == [
        "- Shares its memory both ways with: help",
        "- Also draws on: lobby",
        "- Does not draw on staff: someone with only verified can see this one and cannot read those.",
        "- Does not show in lobby: someone with no role can see those and cannot read this one.",
        "- Does not show in staff: someone with only staff can see those and cannot read this one.",
    ]


async def test_the_report_covers_silent_channels_and_forums_but_not_those_that_left_the_group(world, server):
    channel_for(world.discord, world.server, "forum", "verified", kind=FORUM)
    await world.say(world.ada, "hello", server.help)
    await world.command(world.ada, "group create", server.help, name="Help desk")

    assert (await world.command(world.ada, "group audience")).text.splitlines()[1:3] == [
        "- Shares its memory both ways with: forum",
        "- Also draws on: lobby",
    ]


async def test_an_admin_is_not_told_of_a_channel_that_they_cannot_read(world, server):
    set_role(world.discord, world.server, "admins", 1 << 5)
    await world.say(world.cleo, "hello", server.staff)

    assert (
        "staff" not in (await world.command(world.ada, "group audience", server.lobby)).text.split("Most channels")[0]
    )
    for audience in ("open", "share"):
        refused = await world.command(
            world.ada, "group audience", server.lobby, audience=audience, channel=server.staff
        )
        assert "staff" not in refused.text
    assert world.query("SELECT 1 FROM conversations WHERE declared_open IS NOT NULL") == []


async def test_a_forum_can_be_declared_restricted_from_outside(world, server):
    forum = channel_for(world.discord, world.server, "forum", "verified", kind=FORUM)
    await world.say(
        world.ben, "the boat is called Marigold", world.discord.channel(world.server, "post", PUBLIC_THREAD, forum)
    )
    assert await knows(world, world.general, "Marigold")

    await world.command(world.ada, "group audience", audience="restricted", channel=forum)
    assert not await knows(world, world.general, "Marigold")


async def test_opening_a_channel_opens_its_messages_but_not_what_commands_added_until_it_is_shared(world, server):
    await world.say(world.cleo, "the boat is called Marigold", server.staff)
    await world.command(world.cleo, "memory add", server.staff, text="the boat was called Heron")
    await world.command(world.cleo, "notes set", server.staff, key="boat", value="Petrel")
    await world.command(world.ada, "docs add", server.staff, file=File("faq.txt", b"The boat is called Gannet."))
    set_access(world.discord, server.staff, allow=["verified", "staff"], deny=[EVERYONE])

    async def known_in(channel):
        return [await knows(world, channel, word) for word in ("Marigold", "Heron", "Petrel", "Gannet")]

    assert await known_in(world.general) == await known_in(server.staff) == [True, False, False, False]
    assert ["Heron" in (await world.command(each, "memory list")).text for each in (world.ben, world.cleo)] == [
        False,
        True,
    ]

    report = await world.command(world.ada, "group audience", server.staff)
    assert "0 messages, and 3 facts" in report.text
    assert "when they were added: 3." in (await world.command(world.ben, "status", server.staff)).text
    await world.click(await world.click(report, "Share them"), "Share")
    assert await known_in(world.general) == await known_in(server.staff) == [True] * 4
    assert await known_in(server.lobby) == [False] * 4


@pytest.mark.parametrize("is_opened", [False, True])
async def test_correcting_a_staff_fact_from_another_channel_does_not_publish_it(world, server, is_opened):
    added = await world.command(world.cleo, "memory add", server.staff, text="the boat is called Heron")
    if is_opened:
        set_access(world.discord, server.staff, allow=["verified", "staff"], deny=[EVERYONE])
    await world.command(world.cleo, "memory edit", id=re.search("`(.+?)`", added.text)[1], text="the boat is Heron II")

    assert "Heron II" in (await world.command(world.cleo, "memory list")).text
    assert not await knows(world, world.general, "Heron")
    assert "Heron" not in (await world.command(world.ben, "memory list")).text


async def test_a_fact_that_only_its_adder_could_see_elsewhere_is_added_again(world, server):
    for channel in (server.staff, world.general):
        await world.command(world.cleo, "memory add", channel, text="the boat is called Heron")

    assert await knows(world, server.help, "Heron")


async def test_a_channel_that_is_declared_open_draws_only_on_what_everyone_can_read(world, server):
    await world.say(world.ben, "the boat is called Marigold")
    await world.command(world.ada, "group audience", server.help, audience="open")
    await world.say(world.ben, "no, the boat is called Heron", server.help)

    assert await knows(world, server.lobby, "Heron")
    assert not await knows(world, server.help, "Marigold")


async def test_a_plugins_counter_does_not_fork_between_member_channels(world, server):
    plugin = Plugin("counter")

    @plugin.command("count")
    async def count(call: Call) -> Reply:
        """Count."""
        return Reply(str(await plugin.storage(call).update("count", lambda old: old + 1, 0)))

    await world.start(plugins=[plugin])
    channels = (world.general, server.help, world.general, server.lobby)

    assert [(await world.command(world.ada, "count", each)).text for each in channels] == ["1", "2", "3", "1"]
    assert world.query("SELECT COUNT(*) FROM plugin_data") == [(2,)]


def export_of(channel, text, parent=None):
    author = {"id": "5", "name": "Cleo", "nickname": "Cleo", "isBot": False}
    message = {
        "id": "1000",
        "type": "Default",
        "timestamp": "2024-01-01T00:00:00+00:00",
        "content": text,
        "author": author,
    }
    about = {"id": channel.id, "type": "GuildTextChat", "name": channel.name}
    about |= {"type": "GuildPublicThread", "categoryId": parent.id} if parent else {}
    guild = {"id": channel.server.id, "name": channel.server.name}
    return json.dumps({"guild": guild, "channel": about, "messages": [message]}).encode()


@pytest.mark.parametrize("by", ["operator", "admin"])
async def test_the_platform_says_at_once_who_reads_an_imported_channel(world, server, tmp_path, by):
    archived = SimpleNamespace(id="4242", name="old", server=world.server)
    gone = SimpleNamespace(id="4343", name="gone", server=world.server)
    await world.say(world.ben, "hello")
    for channel, word, parent in (
        (server.staff, "Heron", None),
        (server.help, "Marigold", None),
        (archived, "Petrel", server.help),
        (gone, "Gannet", None),
    ):
        data = export_of(channel, f"the boat is called {word}", parent)
        if by == "admin":
            await world.command(world.ada, "import", file=File("export.json", data), confirm=True)
        else:
            (file := tmp_path / "export.json").write_bytes(data)
            assert (await kith(world, "import", file, "--group", "Harbour")).status == 0
    await world.storage.directory.refresh()

    async def known_in(channel):
        return [await knows(world, channel, word) for word in ("Heron", "Marigold", "Petrel", "Gannet")]

    assert await known_in(world.general) == [False, True, True, False]
    assert await known_in(server.lobby) == [False] * 4
    assert (
        "until you use `share` on them with `imported:`: gone"
        in (await world.command(world.ada, "group audience")).text
    )
    await world.command(world.ada, "group audience", audience="share", imported="gone", confirm=True)
    assert await knows(world, server.lobby, "Gannet")


async def test_an_export_keeps_who_could_read_a_fact_when_it_was_added(world, server):
    await world.command(world.cleo, "memory add", server.staff, text="the boat was called Heron")
    await world.command(world.cleo, "memory add", text="the boat is called Marigold")
    set_access(world.discord, server.staff, allow=["verified", "staff"], deny=[EVERYONE])
    [archive] = (await world.command(world.ada, "export", what="everything")).files.values()
    await world.command(world.ada, "group purge", confirm=True)
    await world.run_periodic_task("housekeeping")
    await world.command(world.ada, "import", file=File("harbour.zip", archive), confirm=True)

    assert [await knows(world, server.help, word) for word in ("Heron", "Marigold")] == [False, True]
    assert "Heron" in (await world.command(world.cleo, "memory list")).text


async def test_a_bridged_staff_channel_draws_on_no_other_staff_channel(world):
    vault, staff = (world.discord.channel(world.server, name, is_hidden=True) for name in ("vault", "staff"))
    await world.say(world.ada, "the boat is called Marigold", vault)
    assert "Marigold" in await world.prompt(staff, "what is the boat called?")

    [group] = await world.storage.directory.groups()
    await world.storage.group(group.id).bridges.build(f"discord:{staff.id}", "matrix:!room:example.org", world.clock())
    assert "Marigold" not in await world.prompt(staff, "what is the boat called?")


async def test_setup_offers_to_read_the_servers_past_until_that_is_done(world, server):
    preview = await world.click(await world.command(world.ada, "setup", timezone="Lisbon"), "Read the past")
    await world.click(preview, next(iter(preview.buttons)))

    assert "backfill" not in (await world.command(world.ada, "setup", timezone="Lisbon")).text
