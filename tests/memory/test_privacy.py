import re

from bot.core.clock import DAY
from tests.support.database import columns
from tests.support.discord_objects import File
from tests.support.model import Calls


async def leave_traces(world, person, word, channel=None):
    """Something of each kind that is kept."""
    world.model.will(Calls("remember", {"text": f"{word} by tool"}))
    message = await world.say(person, f"@bot {word}", channel)
    await world.command(person, "notes set", channel, key=person.id, value=word)
    await world.command(person, "notes jot", channel, part=person.id, value=word)
    await world.command(person, "docs add", channel, file=File(f"{word}.txt", word.encode()))
    await world.command(person, "memory search", channel, query=word)
    return message


async def test_view_shows_a_member_all_of_theirs_and_nothing_of_others(world):
    await leave_traces(world, world.ben, "benword")
    await leave_traces(world, world.cleo, "cleoword")
    await world.command(world.cleo, "memory add", text="He snores", about="Ben")
    await world.say(world.ben, "hiddenword", world.discord.channel(world.server, "hidden", is_hidden=True))
    view = await world.command(world.ben, "privacy view")

    kinds = re.findall(r"\d, ([a-z ]+):", view.text)
    assert sorted(kinds) == ["document", "fact", "fact", "message", "my message to you", "note", "working memory"]
    assert view.is_private
    assert "In other conversations, where this command shows them: 1" in view.text
    assert not re.search("cleoword|hiddenword", view.text)


async def test_opting_out_stops_storing_and_showing_in_that_group_alone(world):
    elsewhere = world.discord.channel(world.discord.server("Uplands"), "lobby")
    await leave_traces(world, world.cleo, "earlierword")
    await world.command(world.cleo, "privacy optout")
    meanwhile = await world.say(world.cleo, "@bot meanwhileword")
    await world.say(world.ben, "as you say", reply_to=meanwhile)

    assert len(world.general.replies) == 1
    assert not re.search("earlierword|meanwhileword", await world.prompt())
    assert "OPTED_OUT" in (await world.command(world.cleo, "why")).text
    assert "opted out" in (await world.command(world.cleo, "memory add", text="meanwhileword")).text
    assert "hello" in await world.prompt(elsewhere, author=world.cleo)

    await world.command(world.cleo, "privacy optin")
    await world.start()
    assert "earlierword" in await world.prompt()
    assert b"meanwhileword" not in world.stored_bytes()


async def test_erasure_needs_confirming_and_then_leaves_no_byte_and_cannot_be_undone(world):
    zed = world.discord.user("Zedekiah")
    message = await leave_traces(world, zed, "zedword")
    await leave_traces(world, world.ben, "benword")
    await world.command(world.ben, "memory add", text="aboutword", about="Zedekiah")
    for number in range(300):
        world.discord.say(
            world.general, zed if number % 2 else world.ben, ("zedword " if number % 2 else "x ") * (number % 50 + 1)
        )
    await world.command(world.ben, "memory search", query="zedword")
    warning = await world.command(zed, "privacy erase")
    assert b"zedword" in world.stored_bytes()

    await world.click(warning, "Erase me")
    assert not re.search(b"zedword|aboutword|zedekiah", world.stored_bytes(), re.IGNORECASE)
    assert "benword by tool" in await world.prompt()

    await world.start()
    world.discord.announce(message)
    await world.say(world.ben, "still there?", reply_to=message)
    assert not re.search(b"zedword|zedekiah", world.stored_bytes(), re.IGNORECASE)
    assert "Zedekiah: @Kith afresh" in await world.prompt(text="afresh", author=zed)


async def test_every_table_that_names_a_member_is_covered_by_erasure(world):
    await leave_traces(world, world.ben, "benword")
    await world.command(
        world.ben, "memory forget", id=next(iter(await world.suggest(world.ben, "memory forget", id="")))
    )
    await world.command(world.ada, "memory add", text="alpha")
    await world.command(world.ben, "privacy erase", confirm=True)

    naming = {
        table
        for table, column in columns(world.data_dir)
        if world.query(f"SELECT 1 FROM {table} WHERE CAST({column} AS TEXT) = 'discord:{world.ben.id}'")
    }
    assert naming == {"members"}  # the tombstone


async def test_retention_deletes_old_messages_for_good_and_keeps_facts(world):
    world.model.will(Calls("remember", {"text": "alpha"}))
    await world.prompt(text="bravo")
    world.clock.advance(10 * DAY)
    await world.say(world.ben, "charlie")
    await world.run_periodic_task("housekeeping")
    assert "bravo" in await world.prompt()

    await world.configure(retention_days=7)
    await world.run_periodic_task("housekeeping")
    await world.start()
    assert set(re.findall("alpha|bravo|charlie", await world.prompt())) == {"alpha", "charlie"}

    await world.command(world.ben, "privacy erase", confirm=True)
    assert "alpha" not in await world.prompt()


async def test_erasure_says_truly_whether_new_messages_are_kept(world):
    assert "I will keep" in (await world.command(world.ben, "privacy erase", confirm=True)).text
    await world.command(world.ben, "privacy optout")
    assert "still opted out" in (await world.command(world.ben, "privacy erase", confirm=True)).text
    world.clock.advance(DAY)
    await world.say(world.ben, "a new word")
    assert world.query("SELECT text FROM messages") == []


async def test_an_opt_out_moves_with_its_channel(world):
    await world.command(world.cleo, "privacy optout")
    await world.command(world.ada, "group create", name="Table")
    await world.say(world.cleo, "cleoword")

    assert b"cleoword" not in world.stored_bytes()


async def test_someone_who_has_left_can_erase_from_their_dm(world):
    dm = world.discord.dm(world.cleo)
    await world.say(world.cleo, "cleoword")
    assert list((await world.suggest(world.cleo, "privacy erase", dm, group="")).values()) == ["Harbour"]
    assert (
        "no data of yours"
        in (await world.command(world.ben, "privacy erase", world.discord.dm(world.ben), group="Harbour")).text
    )

    await world.click(await world.command(world.cleo, "privacy erase", dm, group="harbour"), "Erase me")
    assert b"cleoword" not in world.stored_bytes()


async def test_every_column_that_names_a_member_follows_them_to_a_new_id(world):
    await leave_traces(world, world.ben, "benword")
    await world.command(world.ben, "memory add", text="alpha", about="me")
    await world.command(
        world.ben, "memory forget", id=next(iter(await world.suggest(world.ben, "memory forget", id="")))
    )
    [(group_id,)] = world.query("SELECT id FROM groups")
    await world.storage.group(group_id).identities.merge(f"discord:{world.ben.id}", "discord:new")
    await world.storage.scrub()

    assert f"discord:{world.ben.id}".encode() not in world.stored_bytes()
