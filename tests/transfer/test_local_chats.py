"""A group's web chats and its terminal chat go on in the group that its archive is imported into."""

import json

import aiohttp
import pytest

from bot.platforms.terminal.session import terminal_channel
from tests.support.api import ApiClient
from tests.transfer.archives import edited, entries, export_of, import_archive, lines, zipped
from tests.transfer.command_line import run


@pytest.fixture
async def api(stage):
    async with aiohttp.ClientSession() as http:
        client = ApiClient.of_the_owner(stage, http)
        await stage.start()
        yield client


async def group_of(stage, api):
    return await stage.storage.group(api.group).profile.get()


async def chats(api):
    return sorted(each["name"] for each in await api.get("conversations"))


def said(stage, group_id):
    rows = stage.query(
        f"SELECT conversation_id, text FROM messages WHERE group_id = '{group_id}' ORDER BY sent_at, seq"
    )
    return [(key.replace(group_id, "own"), text) for key, text in rows if key.startswith(("web", "terminal"))]


async def archive_of_a_story(stage, api):
    """A web chat with a finished scene, its recap and a setting, and a fact that was added over the API."""
    stage.model.will("The gate creaks.")
    await api.say("Ana", "I open the gate")
    for line in (
        "/scene end",
        "/scene edit 1 Ana found the brass key",
        "/config set key:instructions value:Speak softly scope:conversation",
    ):
        await stage.settle()
        events = await api.say("Ana", line)
        assert "'error': True" not in str(events), events
    await api.ok("POST", "facts", {"text": "The moat is dry"})
    await stage.settle()
    return await export_of(stage.storage, await group_of(stage, api))


def in_format_1(data):
    found = entries(data)
    for name in (each for each in found if each.endswith(".jsonl")):
        rows = [json.loads(each) for each in found[name].splitlines()]
        for row in (each for each in rows if "sharing" in each):
            row["was_open"] = int(row.pop("sharing") >= 0)
        found[name] = "\n".join(map(json.dumps, rows))
    return zipped(found | {"manifest.json": json.dumps(json.loads(found["manifest.json"]) | {"version": 1})})


@pytest.mark.parametrize("written", [bytes, in_format_1])
async def test_a_web_chat_goes_on_and_nothing_is_doubled_there_or_back(stage, api, written):
    source, target = await api.in_new_group("Old"), await api.in_new_group("New")
    archive = written(await archive_of_a_story(stage, source))
    before = said(stage, source.group)
    for _ in range(2):
        result = await import_archive(stage.storage, await group_of(stage, target), archive)
        assert (said(stage, target.group), await chats(target)) == (before, ["lobby"])
        assert [each.line["name"] for each in result.conversations] == ["lobby"]

    stage.model.will("You still hold it.")
    await target.say("Ana", "What do I carry?")
    for part in ("Ana found the brass key", "Speak softly", "The moat is dry"):
        assert stage.model.last.text.count(part) == 1
    assert await chats(target) == ["lobby"]

    await stage.settle()
    for data in (archive, await export_of(stage.storage, await group_of(stage, target))):
        await import_archive(stage.storage, await group_of(stage, source), data)
    assert (said(stage, source.group), await chats(source)) == (said(stage, target.group), ["lobby"])


async def test_a_namesake_keeps_its_own_story_and_a_restricted_chat_stays_so(stage, api):
    target = await api.in_new_group("New")
    await target.say("Ben", "A different tale", to_bot=False)
    await stage.say(stage.ben, "Hello")
    await api.say("Ana", "The vault code is zebra", to_bot=False)  # in a Discord server's group, so restricted
    archive = await export_of(stage.storage, await group_of(stage, api))
    for _ in range(2):
        await import_archive(stage.storage, await group_of(stage, target), archive)
    await target.say("Ana", "I changed the zebra code", "lobby-2", to_bot=False)

    assert await chats(target) == ["general", "lobby", "lobby-2"]
    assert sorted(key for key, _ in said(stage, target.group)) == ["web:own:lobby", *["web:own:lobby-2"] * 2]
    await target.say("Ben", "What is the zebra vault code?")
    assert "Ana" not in stage.model.last.text
    assert await chats(await target.with_new_token(read_only=True)) == ["general", "lobby"]


async def test_a_copy_beside_its_source_has_its_own_home_and_terminal_chat(stage, api, tmp_path):
    source = await api.in_new_group("Old")
    await source.say("Ana", "Typed in a terminal", to_bot=False)
    archive, terminal = (
        await export_of(stage.storage, await group_of(stage, source)),
        terminal_channel(source.group, "Old"),
    )
    [chat], [message] = lines(archive, "conversations"), lines(archive, "messages")
    (file := tmp_path / "old.zip").write_bytes(
        edited(
            archive,
            conversations=[chat | {"id": terminal.id, "name": terminal.name, "home_id": terminal.workspace.id}],
            access_rules=[{"feature": "chat", "kind": "channel", "subject_id": terminal.id, "allows": 1}],
            messages=[message | {"conversation_id": terminal.id}],
        )
    )
    for _ in range(2):
        copy_id = json.loads(await run(stage, "import", file, "--group", "Copy", "--json"))["group"]["id"]

    assert said(stage, copy_id) == [(terminal_channel("own", "Copy").id, "Typed in a terminal")]
    assert stage.query("SELECT subject_id FROM access_rules") == [(terminal_channel(copy_id, "Copy").id,)]
    assert stage.query(f"SELECT home_id FROM groups WHERE id = '{copy_id}'") == [(f"web:{copy_id}",)]


async def test_a_moved_reply_can_be_redone(stage, api):
    source, target = await api.in_new_group("Old"), await api.in_new_group("New")
    stage.model.will("The gate creaks.")
    await source.say("Ana", "I open the gate")
    await stage.settle()
    archive = await export_of(stage.storage, await group_of(stage, source))
    await import_archive(stage.storage, await group_of(stage, target), archive)

    stage.model.will("The gate sticks.")
    await target.say("Ana", "/retry")
    await stage.settle()
    assert [text for _, text in said(stage, target.group)] == ["I open the gate", "The gate sticks."]


async def test_two_stories_that_have_to_share_a_chat_both_go_on(stage, api):
    source, target = await api.in_new_group("Old"), await api.in_new_group("New")
    archive, _ = await archive_of_a_story(stage, source), await archive_of_a_story(stage, target)
    for _ in range(2):
        await import_archive(stage.storage, await group_of(stage, target), archive, remapping=["lobby=lobby"])

    assert sorted(said(stage, target.group)) == sorted(said(stage, source.group) * 2)
    await target.say("Ana", "What do I carry?")
    assert "Ana found the brass key" in stage.model.last.text
