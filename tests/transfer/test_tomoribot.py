"""TomoriBot's exports of memories and configuration."""

import json
from functools import partial

import pytest

from locales import Refusal
from tests.transfer.command_line import run
from tests.transfer.exports import TEXTS, checked
from tests.transfer.stories import bring, everything

HARBOUR, TEA = "The harbour closes at dusk.", "{user} takes no sugar."
CONFIG = {"system_prompt": "Speak like a sailor.", "llm_temperature": 1.2, "timezone_offset": 9, "humanizer_degree": 2}
TRIGGERS = {"deliberate_trigger_mode": True, "cooldown_type": 2, "cooldown_length": 30}


def export(version, kind, **data):
    return json.dumps({"version": version, "type": kind, "exported_at": "2024-01-01T00:00:00Z", "data": data}).encode()


def bucket(name, *memories, **more):
    return {"name": name, "label": name.title(), "memories": memories} | more


@pytest.mark.parametrize(
    "data",
    [
        export("2.0", "workspace_memories", buckets=[bucket("a", {"content": HARBOUR, "tags": []})]),
        export("1.0", "server_memories", server_memories=[HARBOUR, HARBOUR, " "]),
        export("1.0", "server", server_memories=[HARBOUR], config={}),
    ],
    ids=["2.0", "1.0", "legacy"],
)
async def test_a_servers_memories_become_facts_once(world, data):
    assert "1 of 1 facts" in await bring(world, data)
    before = everything(world)
    assert "0 of 1 facts" in await bring(world, data)
    assert everything(world) == before
    assert HARBOUR in await world.prompt()


@pytest.mark.parametrize(
    "data",
    [
        export("2.0", "personal_memories", buckets=[bucket("global", TEA)]),
        export("1.0", "personal_memories", personal_memories=[TEA]),
        export("1.0", "global_personal_memories", personal_memories=[TEA]),
        export("1.0", "personal", personal_memories=[TEA], user_nickname="B", language_pref="en"),
    ],
    ids=["2.0", "1.0", "global", "legacy"],
)
async def test_personal_memories_are_the_importers_and_stay_erased(world, data):
    await bring(world, data, user=world.ben)
    assert "Ben takes no sugar." in await world.prompt()

    await world.command(world.ben, "privacy erase", confirm=True)
    await bring(world, data, user=world.ben)

    assert not world.query("SELECT 1 FROM facts")


async def test_personal_memories_imported_in_private_stay_there(world):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    world.discord.set_viewer(staff, world.ada, True)

    await bring(world, export("1.0", "personal_memories", personal_memories=[TEA]), staff)

    assert "no sugar" in await world.prompt(staff, author=world.ada)
    assert "no sugar" not in await world.prompt(author=world.ada)


@pytest.mark.parametrize(
    "data",
    [
        export("2.0", "workspace_config", chat=CONFIG, triggers=TRIGGERS, capabilities={"web_search_enabled": False}),
        export("1.0", "server_config", config=CONFIG | TRIGGERS | {"web_search_enabled": False}),
    ],
    ids=["2.0", "1.0"],
)
async def test_an_admins_configuration_fills_the_settings_that_are_unset(world, data):
    await world.configure(temperature="0.5")
    await bring(world, data, user=world.ben)
    assert len(world.query("SELECT 1 FROM settings")) == 1

    assert "no equivalent: humanizer_degree." in await bring(world, data)

    assert {key: json.loads(value) for key, value in world.query("SELECT key, value FROM settings")} == {
        "instructions": "Speak like a sailor.",
        "temperature": 0.5,
        "timezone": "Etc/GMT-9",
        "reply_mode": "mentions",
        "conversation_cooldown": 30,
        "disabled_tools": ["web_search"],
    }


async def test_what_does_not_carry_over_is_reported(world):
    long = {"content": "word " * 400, "tags": ["lore"]}
    buckets = [bucket("narrator", long, lorebook_entries=[{}]), bucket("cook", "{bot} stirs.")]
    looks = {"physical_appearance_tags": ["red cap", "tall"]}

    memories = await bring(world, export("2.0", "workspace_memories", buckets=buckets))
    config = await bring(world, export("1.0", "server_config", config={"system_prompt": "x" * 5000}))
    own = await bring(world, export("2.0", "personal_config", privacy={"privacy_level": 2}, appearance=looks))

    for note in ("3 of 3 facts", "lorebook_entries", "Cook, Narrator", "have none: 1", "several: 1", "mend: 1"):
        assert note in memories
    assert "Left out system_prompt" in config
    assert "/privacy optout" in own
    assert world.query("SELECT tags FROM appearances") == [("red cap, tall",)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (export("3.0", "workspace_memories"), "version '3.0'"),
        (export("2.0", "workspace_memories"), "data.buckets is missing"),
        (export("2.0", "workspace_memories", buckets=[bucket("a", "b", 5)]), "data.buckets[0].memories[1] cannot be 5"),
        (export("2.0", "workspace_config", chat={"llm_temperature": "hot"}), "data.chat.llm_temperature cannot be"),
        (export("1.0", "personal_memories", personal_memories=[TEA]), "--member"),
        (export("1.0", "server_memories", server_memories=[HARBOUR])[:-9], "is cut off at line 1"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(data, cause):
    with pytest.raises(Refusal) as refusal, checked(data):
        pass
    assert cause in refusal.value.explain(TEXTS)


async def test_on_the_command_line_a_personal_export_needs_its_member(world, tmp_path):
    await world.say(world.ben, "morning")
    (path := tmp_path / "mine.json").write_bytes(export("1.0", "personal_memories", personal_memories=[TEA]))
    importing = partial(run, world, "import", path, "--group", "Harbour")

    assert "--member" in await importing()
    assert "discord:0" in await importing("--member", "discord:0")
    assert not world.query("SELECT 1 FROM facts")
    await importing("--member", ben := f"discord:{world.ben.id}")

    assert world.query("SELECT text, subject_id FROM facts") == [("Ben takes no sugar.", ben)]


async def test_member_is_refused_for_a_file_that_it_would_not_narrow(world, tmp_path):
    await world.say(world.ben, "morning")
    (path := tmp_path / "chat.txt").write_text("18/03/2022, 09:00 - Mum: the boat is called Marigold\n")

    assert "only for" in await run(world, "import", path, "--group", "Harbour", "--member", f"discord:{world.ben.id}")
    assert world.query("SELECT text FROM messages") == [("morning",)]
