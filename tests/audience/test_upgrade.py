"""A database of schema 25 knew only open and restricted conversations."""

from unittest.mock import patch

import pytest

from bot.chat.rooms import own_group_id
from bot.core.clock import DAY
from bot.core.messages import ChatWorkspace
from repositories.db import migrations
from repositories.db.engines import open_engine
from tests.history.support import backfill
from tests.support.database import database_url
from tests.support.discord_permissions import EVERYONE, add_role, channel_for, set_access

WORDS = ("Marigold", "Gannet", "Petrel", "Osprey", "Puffin", "Heron", "Skua", "Tern")


@pytest.fixture
async def upgraded(stage):
    """`general` and `help` were restricted, and `party` was open though Ben is shut out of it."""
    discord, server = stage.discord, stage.server
    add_role(discord, server, "verified", holders=[stage.ada, stage.ben])
    set_access(discord, stage.general, allow=["verified"], deny=[EVERYONE])
    channels = {"general": stage.general, "help": channel_for(discord, server, "help", "verified")}
    channels |= {name: discord.channel(server, name) for name in ("party", "lobby", "vent")}
    channels["news"] = channel_for(discord, server, "news", "verified")
    set_access(discord, channels["party"], deny=[stage.ben])
    home, now = f"discord:{server.id}", stage.clock()
    group = own_group_id(ChatWorkspace(home, ""))
    released = {number: path for number, path in migrations._scripts().items() if number <= 25}
    stage.data_dir.mkdir()
    with patch.object(migrations, "_scripts", lambda: released):
        async with open_engine(stage.data_dir, database_url(stage.data_dir)) as database:
            await migrations.migrate(database, stage.data_dir)

    def insert(table, **row):
        values = ", ".join("NULL" if each is None else repr(each) for each in row.values())
        stage.query(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({values})")

    insert("groups", id=group, name="Harbour", home_id=home, created_at=now)
    insert("members", group_id=group, id="discord:5", name="Cleo", named_at=now, kind="person")
    for name, channel in channels.items():
        key, is_open, declared = (
            f"discord:{channel.id}",
            int(name not in ("general", "help", "vent")),
            {"news": 1, "vent": 0}.get(name),
        )
        about = {"name": name, "home_id": home, "home_name": "Harbour", "is_direct": 0}
        insert("conversations", group_id=group, id=key, is_open=is_open, declared_open=declared, **about)
        mapped = {"group_name": "Harbour", "group_home_id": home, "mapped_at": now, "history_from": 0}
        insert("mappings", conversation_id=key, group_id=group, **mapped)
    for name, word, was_open, rule in (
        ("general", "Marigold", 0, "none"),
        ("general", "Gannet", 0, "imported"),
        ("party", "Petrel", 1, "none"),
        ("vent", "Skua", 0, "none"),
        ("news", "Osprey", 0, "none"),
        ("news", "Puffin", 1, "none"),
    ):
        said = discord.say(channels[name], stage.cleo, text := f"the boat is called {word}")
        where = {"group_id": group, "conversation_id": f"discord:{channels[name].id}", "platform_id": said.id}
        about = {"author_id": "discord:5", "sent_at": stage.clock(), "disposition": "NOT_ADDRESSED", "rule": rule}
        insert("messages", text=text, was_open=was_open, **where, **about)
    discord.said(old := channels["news"], stage.cleo, "the boat is called Fulmar", now - DAY)
    old.messages.sort(key=lambda message: int(message.id))
    gone = {"name": "gone", "home_id": home, "home_name": "Harbour", "is_direct": 0}
    insert("conversations", group_id=group, id="discord:4343", is_open=0, **gone)
    where = {"group_id": group, "conversation_id": "discord:4343", "platform_id": "1000", "author_id": "discord:5"}
    insert(
        "messages", text="the boat is Tern", was_open=1, sent_at=now, disposition="TOO_OLD", rule="imported", **where
    )
    origin = {"group_id": group, "conversation_id": f"discord:{stage.general.id}"}
    insert("provenance", was_open=0, author_id="discord:5", created_at=now, **origin)
    insert("provenance_sources", group_id=group, provenance_seq=1, author_id="discord:5", revision=0)
    fact = {"id": "abc123", "text": "the boat was Heron", "speaker_id": "discord:5", "is_extracted": 0, "is_pending": 0}
    insert("facts", provenance_seq=1, group_id=group, **fact)
    await stage.start()
    await stage.run_periodic_task("indexing")
    return channels


async def known_in(stage, channel):
    prompt = await stage.prompt(channel, "what is the boat called?")
    return {word for word in WORDS if word in prompt}


async def test_messages_follow_discord_and_what_was_kept_in_a_channel_stays_until_it_is_shared(stage, upgraded):
    assert await known_in(stage, upgraded["lobby"]) == {"Puffin"}
    assert await known_in(stage, upgraded["help"]) == {"Marigold", "Osprey", "Puffin"}
    assert await known_in(stage, upgraded["general"]) == {"Marigold", "Osprey", "Puffin", "Gannet", "Heron"}

    await stage.command(stage.ada, "group audience", audience="share", confirm=True)
    assert await known_in(stage, upgraded["help"]) == {"Marigold", "Osprey", "Puffin", "Gannet", "Heron"}
    assert await known_in(stage, upgraded["lobby"]) == {"Puffin"}


async def test_what_was_said_under_a_restriction_stays_there_when_that_is_lifted(stage, upgraded):
    await stage.command(stage.ada, "group audience", upgraded["vent"], audience="auto")

    assert "Skua" not in await known_in(stage, upgraded["lobby"])


async def test_the_import_of_a_channel_that_is_gone_can_be_shared(stage, upgraded):
    await stage.command(stage.ada, "group audience", audience="share", imported="gone", confirm=True)

    assert "Tern" in await known_in(stage, upgraded["lobby"])


async def test_a_backfill_does_not_publish_the_past_of_a_channel_that_was_declared_open(stage, upgraded):
    await backfill(stage)

    assert stage.query("SELECT 1 FROM messages WHERE text LIKE '%Fulmar'")
    assert "Fulmar" not in await stage.prompt(upgraded["lobby"], "is the boat called anything?")
