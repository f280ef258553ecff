import base64
import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from bot.chat.rooms import own_group_id
from bot.core.messages import ChatWorkspace
from bot.transfer import importer
from repositories.audience.predicate import SharingMode
from tests.support.database import columns
from tests.support.discord_objects import PUBLIC_THREAD
from tests.support.process import kith
from tests.transfer.exports import encode, export, import_into, message, user


def of_channel(channel, messages, **more):
    return export(messages, guild_id=channel.server.id, id=channel.id, name=channel.name, **more)


def dump(world):
    tables = {table for table, _ in columns(world.data_dir)} - {"group_revisions", "last_revision", "sqlite_sequence"}
    return {name: Counter(world.query(f"SELECT * FROM {name}")) for name in tables}


async def run_import(world, data, *arguments, **variables):
    path = world.data_dir.parent / "export.txt"
    path.write_bytes(data)
    return await kith(world, "import", path, *arguments, **variables)


@pytest.fixture
async def store(world):
    await world.say(world.ada, "morning")
    return world.storage.group(own_group_id(ChatWorkspace(f"discord:{world.server.id}", "Harbour")))


async def test_the_report_and_importing_twice(stage):
    later = message(2, author=user("8", "Rui"), timestamp="2021-03-05T00:00:00Z")
    data = encode(export([message(1), later, message(3)]))

    report = json.loads((await run_import(stage, data, "--group", "family", "--json")).out)
    once = dump(stage)
    again = await run_import(stage, data, "--group", "family")

    expected = {
        "format": "discord-chat-exporter",
        "messages": 3,
        "authors": {"Ines": 2, "Rui": 1},
        "first": "2021-03-04T09:00:00.000+00:00",
        "last": "2021-03-05T00:00:00.000+00:00",
        "facts": 0,
        "personas": [],
        "lore": 0,
        "added": 3,
    }
    assert {key: report[key] for key in expected} == expected
    assert "No live conversation uses this group" in report["warnings"][0]
    assert (len(once["messages"]), len(once["mappings"])) == (3, 0)
    assert "Added 0 of 3" in again.out
    assert dump(stage) == once


async def test_a_dry_run_and_a_file_that_goes_bad_at_its_end_change_nothing(world):
    data, before = encode(export([message(number) for number in range(2500)])), dump(world)

    trial = await run_import(world, data, "--group", "new", "--dry-run")
    cut = await run_import(world, data[:-40], "--group", "new", "--json")
    missing = await kith(world, "import", "nowhere.json", "--group", "new")

    assert "2500 of 2500 messages" in trial.out
    assert (cut.status, cut.out) == (1, "")
    assert "export.txt: The file is cut off at line" in cut.err
    assert "nowhere.json cannot be read" in missing.err
    assert dump(world) == before


async def test_a_server_imported_before_the_bot_arrives_is_its_memory(stage):
    ours = message(2, "Noted.", user(stage.discord.bot.id, "kithbot", isBot=True, discriminator="1234"))
    data = encode(of_channel(stage.general, [message(1, "the boat is called Petrel"), ours]))
    token = base64.b64encode(stage.discord.bot.id.encode()).decode().rstrip("=") + ".x.y"
    await run_import(stage, data, "--group", "Harbour", DISCORD_TOKEN=token)

    await stage.start()

    assert "Ines: the boat is called Petrel" in await stage.prompt()
    assert stage.query("SELECT author_id FROM messages WHERE platform_id = '2'") == [("self",)]
    assert "imported file" in (await stage.command(stage.ben, "why", message="1")).text


async def test_a_message_is_stored_as_the_live_bot_stores_it(world, store):
    embed = {"title": "Tides", "description": "High at six", "fields": [{"name": "Port", "value": "Leixões"}]}
    text = f"look <@{world.ada.id}> <:wave:123>"
    attachment = {"id": "1", "filename": "chart.png", "size": 1, "url": "", "proxy_url": ""}
    sticker = {"id": "1", "name": "Gull", "format_type": 1}
    await world.say(world.ben, text, embeds=[embed], attachments=[attachment], sticker_items=[sticker])
    extras = {"embeds": [embed], "attachments": [{"fileName": "chart.png"}], "stickers": [sticker]}
    twin = message(1, text, user(world.ben.id, "Ben"), mentions=[user(world.ada.id, "Ada")], **extras)

    await import_into(world, store, of_channel(world.general, [twin]))

    _, live, imported = world.query("SELECT conversation_id, author_id, text, sharing FROM messages ORDER BY seq")
    assert imported == live
    assert "[sticker] Gull" in live[2]


async def test_what_the_bot_has_seen_deleted_or_sent_in_parts_is_not_added_again(world, store):
    world.model.will("word " * 500)
    await world.say(world.ben, "@bot talk")
    regret = await world.say(world.ben, "regret")
    ids = [each.id for each in world.general.messages]
    world.discord.delete(regret)
    await world.settle()

    imported = await import_into(world, store, of_channel(world.general, [message(each) for each in ids]))

    assert len(world.general.replies) == 2
    assert imported.added["messages"] == 0


async def test_consent_is_respected(world, store):
    await world.say(world.ben, "hi")
    await world.execute("UPDATE members SET opted_out = 1 WHERE name = 'Ada'")
    erased_at = int(datetime(2022, 1, 1, tzinfo=UTC).timestamp() * 1000)
    await world.execute(f"UPDATE members SET erased_at = {erased_at} WHERE name = 'Ben'")
    ada, ben = user(world.ada.id, "Ada"), user(world.ben.id, "Ben")
    messages = [message(1, "out", ada), message(2, "erased", ben), message(3, "since", ben, timestamp="2023-01-01T00Z")]

    imported = await import_into(world, store, of_channel(world.general, messages))

    assert world.query("SELECT text FROM messages WHERE rule = 'imported'") == [("since",)]
    assert [(each.key, each.values) for each in imported.notices] == [("opted_out", {"count": 2})]


async def test_an_import_that_fails_half_way_leaves_nothing(world, store, monkeypatch):
    def fail(count):
        if len(world.query("SELECT 1 FROM messages")) > 3:
            raise InterruptedError

    monkeypatch.setattr(importer, "BATCH", 2)
    document, before = export([message(number) for number in range(5)]), dump(world)
    with pytest.raises(InterruptedError):
        await import_into(world, store, document, on_progress=fail)

    after = dump(world)
    assert all(after[name] == before[name] for name in ("messages", "members", "conversations", "import_steps"))
    assert (await import_into(world, store, document)).added["messages"] == 5


@pytest.mark.parametrize(
    ("kind", "restricted", "reach"),
    [
        ("GuildTextChat", False, "unshared"),
        ("GuildPublicThread", False, "unshared"),
        ("GuildTextChat", True, "restricted"),
        ("DirectTextChat", False, "restricted"),
        ("DirectGroupTextChat", False, "restricted"),
        ("GuildPrivateThread", False, "restricted"),
        ("SomethingNew", False, "restricted"),
    ],
)
async def test_no_file_makes_a_conversation_of_another_server_show(world, store, kind, restricted, reach):
    file = export([message(1, "the boat is called Marigold")], type=kind)
    imported = await import_into(world, store, file, restricted=restricted)

    assert imported.conversations[0].reach == reach
    assert "Marigold" not in await world.prompt(text="what is the boat called?")


async def test_a_group_that_is_no_server_reads_a_channel_that_it_was_given(world):
    await world.say(world.ben, "hello", dm := world.discord.dm(world.ben))
    store = world.storage.group(world.storage.directory.mapping(f"discord:{dm.id}").group_id)

    imported = await import_into(world, store, export([message(1, "the boat is called Marigold")]))

    assert imported.conversations[0].reach == "open"
    assert "Marigold" in await world.prompt(dm, "what is the boat called?")


async def test_a_private_chat_is_open_in_a_group_of_its_own(world):
    store = world.storage.group("alone")
    await store.profile.ensure("alone", None, 0)

    await import_into(world, store, export([message(1)], type="DirectTextChat"))

    assert (await store.conversations.get("discord:2")).reach == "open"


async def test_a_hidden_channel_and_its_threads_stay_restricted(world, store):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    thread = world.discord.channel(world.server, "pay", PUBLIC_THREAD, parent=staff)
    await world.say(world.ada, "hi", staff)

    await import_into(world, store, of_channel(staff, [message(1, "the pay is Marigold")]))
    in_thread = [message(2, "the pay is Petrel")]
    await import_into(world, store, of_channel(thread, in_thread, type="GuildPublicThread", categoryId=staff.id))

    for channel, shows in ((world.general, False), (staff, True)):
        prompt = await world.prompt(channel, "what was the pay?")
        assert ["Marigold" in prompt, "Petrel" in prompt] == [shows, shows]


async def test_restricting_an_import_leaves_a_known_channel_open(world, store):
    await import_into(world, store, of_channel(world.general, [message(1)]), restricted=True)

    assert world.query("SELECT sharing FROM messages ORDER BY seq") == [(SharingMode.AUTO,), (SharingMode.RESTRICTED,)]
    assert (await store.conversations.get(f"discord:{world.general.id}")).reach == "open"


async def test_all_is_searchable_on_return_even_if_embedding_fails(stage):
    data = encode(export([message(1, "the boat is called Petrel"), message(2)]))
    no_such_model = {"EMBEDDINGS": "absent", "EMBEDDINGS_BASE_URL": f"{stage.discord.address}/v1"}

    finished = await run_import(stage, data, "--group", "family", **no_such_model)

    assert (finished.status, "embedding model failed" in finished.out) == (0, True)
    assert stage.query("SELECT * FROM unindexed_messages") == []
    found = await kith(stage, "recall", "boat", "--group", "family", "--json")
    assert json.loads(found.out)[0]["id"] == "1"
