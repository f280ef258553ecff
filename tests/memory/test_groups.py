import json
import re
import shutil

import pytest

from bot.core.clock import DAY
from repositories.privacy.purge import OUTLIVES_A_PURGE
from tests.support.database import columns
from tests.support.discord_objects import PUBLIC_THREAD, File
from tests.support.model import Calls
from tests.support.process import kith


@pytest.fixture
async def abroad(world):
    """A channel of another server, in which Cleo is the admin."""
    return world.discord.channel(world.discord.server("Uplands", admins=[world.cleo]), "lobby")


async def invite(world, **options):
    return re.search(r"code:([\w-]+)", (await world.command(world.ada, "group invite", **options)).text)[1]


async def listed_groups(world):
    return {group["name"]: group for group in json.loads((await kith(world, "groups", "--json")).out)}


async def test_a_channel_can_have_a_group_of_its_own_and_its_threads_go_with_it(world):
    table = world.discord.channel(world.server, "table")
    await world.command(world.ben, "memory add", text="alpha")
    assert "Only an admin" in (await world.command(world.ben, "group create", table, name="Dragons")).text
    await world.command(world.ada, "group create", table, name="Dragons")
    await world.command(world.ben, "memory add", table, text="bravo")

    prompt = await world.prompt(world.discord.channel(world.server, "side quest", PUBLIC_THREAD, table))
    assert ("alpha" in prompt, "bravo" in prompt) == (False, True)
    assert "bravo" not in await world.prompt()
    assert "already" in (await world.command(world.ada, "group create", name="dragons")).text
    assert sorted((await world.suggest(world.ada, "group select", group="")).values()) == ["Dragons", "Harbour"]


async def test_what_was_said_before_a_mapping_was_made_by_hand_stays_out(stage):
    await stage.start(AUTO_MAP="none")
    await stage.say(stage.ben, "@bot alpha")
    await stage.command(stage.ada, "group select", group="harbour")

    assert "alpha" not in await stage.prompt()
    dm = stage.discord.dm(stage.ben)
    assert "Only the owner" in (await stage.command(stage.ben, "group create", dm, name="Mine")).text


async def test_unlinking_the_last_conversation_archives_and_selecting_brings_all_back(world):
    await world.say(world.cleo, "alpha")
    await world.command(world.ada, "group unlink")
    await world.start()
    await world.say(world.ben, "@bot bravo")
    assert world.model.requests == []
    assert (await listed_groups(world))["Harbour"] | {"id": ""} == {
        "id": "",
        "name": "Harbour",
        "archived": True,
        "conversations": [],
    }

    await world.command(world.ada, "group select", group="Harbour")
    prompt = await world.prompt()
    assert ("alpha" in prompt, "bravo" in prompt) == (True, False)
    group = (await listed_groups(world))["Harbour"]
    assert (group["archived"], group["conversations"]) == (False, [f"discord:{world.general.id}"])


@pytest.mark.parametrize("while_down", [False, True])
async def test_removing_the_bot_archives_and_inviting_it_again_brings_all_back(world, while_down):
    await world.say(world.cleo, "alpha")
    if while_down:
        await world.kill()
    world.discord.kick_bot(world.server)
    if while_down:
        await world.start()
        world.client.dispatch("shard_ready", 0)  # discord.py would, two seconds later
    await world.settle()
    assert world.query("SELECT is_archived FROM groups") == [(1,)]

    world.discord.join(world.server)
    await world.settle()
    assert world.query("SELECT is_archived FROM groups") == [(0,)]
    assert "alpha" in await world.prompt()


async def test_a_linked_chat_reads_the_open_memory_and_keeps_its_own(world, abroad):
    await world.command(world.ben, "memory add", text="alpha")
    code = await invite(world)
    assert "Only an admin" in (await world.command(world.ben, "group link", abroad, code=code)).text
    await world.command(world.cleo, "group link", abroad, code=code.lower().replace("-", " "))
    await world.command(world.cleo, "memory add", abroad, text="bravo")

    assert "alpha" in await world.prompt(abroad)
    assert "bravo" not in await world.prompt()
    assert "Only an admin" in (await world.command(world.cleo, "group purge", abroad, confirm=True)).text
    assert "Other conversations: 1" in (await world.command(world.ben, "group info")).text

    await world.click(await world.command(world.ada, "group evict"), "Unlink them")
    assert "no group" in (await world.command(world.cleo, "memory list", abroad)).text


async def test_an_invite_can_make_the_linked_chat_open(world, abroad):
    await world.command(world.cleo, "group link", abroad, code=await invite(world, audience="open"))
    await world.command(world.cleo, "memory add", abroad, text="bravo")

    assert "bravo" in await world.prompt()


async def test_a_code_works_once_and_for_a_day(world, abroad):
    used, expired = await invite(world), await invite(world)
    await world.command(world.cleo, "group link", abroad, code=used)
    assert "wrong, used or expired" in (await world.command(world.cleo, "group link", abroad, code=used)).text

    world.clock.advance(DAY)
    assert "wrong, used or expired" in (await world.command(world.cleo, "group link", abroad, code=expired)).text
    assert expired.encode() not in world.stored_bytes()


async def test_an_admin_cannot_select_another_servers_group(world, abroad):
    await world.prompt()

    assert "no such group" in (await world.command(world.cleo, "group select", abroad, group="Harbour")).text


async def test_a_member_may_ask_about_a_server_in_private_for_as_long_as_they_are_in_it(world):
    dm = world.discord.dm(world.ben)
    await world.command(world.ben, "memory add", text="alpha")
    await world.prompt(dm, "bravo")
    assert sorted((await world.suggest(world.ben, "group select", dm, group="")).values()) == ["Ben", "Harbour"]
    await world.command(world.ben, "group select", dm, group="Harbour")

    prompt = await world.prompt(dm, "charlie")
    assert ("alpha" in prompt, "bravo" in prompt) == (True, False)
    assert "charlie" not in await world.prompt(text="anything new?")
    assert "Only an admin" in (await world.command(world.ben, "config set", dm, key="streaming", value="off")).text

    world.server.outsiders.add(world.ben)
    asked = len(world.model.requests)
    await world.say(world.ben, "and now?", dm)
    assert len(world.model.requests) == asked
    assert "no group" in dm.shown[-1]
    assert "no such group" in (await world.command(world.ben, "group select", dm, group="Harbour")).text

    await world.command(world.ben, "group select", dm, group="Ben")
    prompt = await world.prompt(dm)
    assert ("alpha" in prompt, "bravo" in prompt, "charlie" in prompt) == (False, True, False)


async def test_an_admins_declaration_overrides_the_platform_from_then_on(world):
    hidden = world.discord.channel(world.server, "members", is_hidden=True)
    await world.command(world.ben, "memory add", hidden, text="alpha")
    await world.command(world.ada, "group audience", hidden, audience="open")
    await world.command(
        world.ben, "memory add", world.discord.channel(world.server, "t", PUBLIC_THREAD, hidden), text="bravo"
    )
    await world.start()

    prompt = await world.prompt()
    assert ("alpha" in prompt, "bravo" in prompt) == (False, True)
    await world.command(world.ada, "group audience", hidden, audience="auto")
    assert "bravo" not in await world.prompt()


async def test_a_mapping_whose_data_and_folder_are_missing_heals_to_an_empty_history(world):
    await world.command(world.ben, "docs add", file=File("a.txt", b"alpha"))
    await world.kill()
    await world.execute("DELETE FROM conversations")
    await world.execute("DELETE FROM groups")
    shutil.rmtree(world.data_dir / "groups")
    await world.start()

    assert "'Harbour'" in await world.prompt()
    assert "Added" in (await world.command(world.ben, "docs add", file=File("b.txt", b"bravo"))).text


async def test_only_a_confirmed_purge_deletes_and_then_from_every_table_and_file(world, abroad):
    await world.configure(extraction="on")
    for channel, word in ((world.general, "alphaword"), (abroad, "bravoword")):
        world.model.will(
            Calls("remember", {"text": word}), Calls("update_working_memory", {"part": "p", "value": word})
        )
        await world.prompt(channel, word)
        await world.command(world.ben, "notes set", channel, key="k", value=word)
        await world.command(world.ben, "docs add", channel, file=File("a.txt", word.encode()))
        await world.command(world.ben, "memory search", channel, query=word)
    await world.command(world.cleo, "privacy optout")
    [(group_id,)] = world.query("SELECT id FROM groups WHERE name = 'Harbour'")
    warning = await world.command(world.ada, "group purge")
    assert b"alphaword" in world.stored_bytes()

    await world.click(warning, "Delete everything")
    tables = [table for table, column in columns(world.data_dir) if column == "group_id"]
    left = {table for table in tables if world.query(f"SELECT 1 FROM {table} WHERE group_id = '{group_id}'")}
    assert left <= {"mappings", "purges", *OUTLIVES_A_PURGE}
    assert (b"alphaword" in world.stored_bytes(), b"bravoword" in world.stored_bytes()) == (False, True)

    await world.start()
    await world.say(world.cleo, "charlieword")
    assert "word" not in (await world.prompt()).partition("colon.")[2]


async def test_the_operator_can_purge_a_group_that_nobody_can_reach(stage):
    await kith(stage, "chat", "--group", "Old", typed="alphaword")
    assert "--yes" in (await kith(stage, "groups", "--purge", "old")).err
    assert "Old" in (await kith(stage, "groups")).out

    assert (await kith(stage, "groups", "--purge", "old", "--yes", "--json")).out == "[]\n"
    assert b"alphaword" not in stage.stored_bytes()


async def test_a_group_of_hidden_channels_cannot_be_selected_from_a_dm(world):
    staff, dm = world.discord.channel(world.server, "staff", is_hidden=True), world.discord.dm(world.ben)
    await world.command(world.ada, "group create", staff, name="Staff")
    await world.command(world.ada, "group audience", staff, audience="open")
    await world.command(world.ada, "group create", name="Table")

    assert "no such group" in (await world.command(world.ben, "group select", dm, group="Staff")).text
    assert "now belongs" in (await world.command(world.ben, "group select", dm, group="Table")).text


async def test_a_linked_chat_is_open_only_by_its_latest_invite_and_may_close_itself(world):
    dm = world.discord.dm(world.cleo)
    await world.command(world.cleo, "group link", dm, code=await invite(world, audience="open"))
    await world.command(world.cleo, "group unlink", dm)
    assert "It is restricted" in (await world.command(world.cleo, "group select", dm, group="Harbour")).text
    assert "Only an admin" in (await world.command(world.cleo, "group audience", dm, audience="open")).text

    await world.command(world.cleo, "group link", dm, code=await invite(world, audience="open"))
    assert "It is restricted" in (await world.command(world.cleo, "group audience", dm, audience="restricted")).text


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("while_down", [False, True])
async def test_a_deleted_channel_is_restricted(world, is_declared, while_down):
    room = world.discord.channel(world.server, "room", is_hidden=is_declared)
    await world.command(world.ada, "group audience", room, audience="open")
    await world.command(world.ben, "memory add", room, text="alpha")
    assert "alpha" in await world.prompt()

    world.server.channels.remove(room)
    if while_down:
        await world.start()
    world.discord.emit("CHANNEL_DELETE", room.json())
    await world.settle()
    assert "alpha" not in await world.prompt()


async def test_a_group_that_was_made_by_hand_heals_with_its_admins(world):
    await world.command(world.ada, "group create", name="Table")
    await world.kill()
    await world.execute("DELETE FROM conversations")
    await world.execute("DELETE FROM groups")
    await world.start()

    assert "is now" in (await world.command(world.ada, "config set", key="streaming", value="off")).text
