"""Who gets through which route, and what a group's token sees of its group."""

import asyncio
import io
import zipfile
from dataclasses import replace

from bot.core.clock import MINUTE
from bot.web.api.built_in import built_in_routes
from repositories.transfer.archive.tables import BY_NAME
from tests.story.conftest import Tale

OPEN_TO_ALL = {"/healthz", "/api/v1/openapi.json"}


def dump(world):
    tables = [*BY_NAME, "groups", "mappings", "api_tokens"]
    return {name: world.query(f"SELECT * FROM {name}") for name in tables}


async def test_every_route_refuses_no_token_a_wrong_one_and_another_groups(stage, owner, general):
    fact = await owner.ok("POST", "facts", {"text": "The lighthouse opens at nine"})
    reader, writer = await owner.with_new_token(read_only=True), await owner.with_new_token()
    stranger = replace(await (await owner.in_new_group("Office")).with_new_token(), group=owner.group)
    real = {"group": owner.group, "conversation": general, "fact": fact["id"], "setting": "timezone"}
    real |= {"token_id": (await owner.get("tokens"))[0]["id"], "key": "k", "part": "p", "chat": "lobby"}
    walk = [(each.method, each.path.format(**real), each.owner_only, each.writes) for each in built_in_routes()]
    walk += [("GET", "/metrics", True, False), ("POST", f"/mcp?group={owner.group}", False, False)]
    before = dump(stage)

    for method, path, owner_only, writes in walk:
        for token in (None, "kith_wrong", "é", owner.token[:-1]):
            assert (await replace(owner, token=token).send(method, path)).problem == (401, "UNAUTHORIZED"), path
        answer = await stranger.send(method, path)
        if (method, path) == ("GET", "/api/v1/groups"):
            assert [each["name"] for each in answer.json] == ["Office"]
        else:
            assert answer.status == (403 if owner_only else 404), path
        if writes:
            assert (await reader.send(method, path)).status == 403, path
        if owner_only:
            assert (await writer.send(method, path)).problem == (403, "OWNER_ONLY"), path

    assert dump(stage) == before
    documented = (await owner.get("/api/v1/openapi.json"))["paths"]
    assert sum(map(len, documented.values())) == len(walk) - 2
    for path in OPEN_TO_ALL:
        assert (await replace(owner, token=None).send("GET", path)).status == 200


async def test_guessing_is_limited_at_every_door_together_and_locks_out_only_a_short_token(stage, owner):
    script, doors = await owner.with_new_token(), [("GET", "facts"), ("GET", "/metrics"), ("POST", "/mcp")]

    async def guess():
        tries = (replace(owner, token=f"guess-{number}").send(*doors[number % 3]) for number in range(12))
        assert sorted(each.status for each in await asyncio.gather(*tries)) == [401] * 10 + [429] * 2

    await guess()
    assert (await owner.send("GET", "facts")).problem == (429, "TOO_MANY_TRIES")
    assert (await owner.send("POST", "/dashboard/sign-in", data={"token": owner.token})).status == 429
    assert await script.get("facts") == []
    stage.clock.advance(5 * MINUTE)
    assert await owner.get("facts") == []

    await stage.start(API_TOKEN=(long := "0123456789abcdef" * 2))
    await guess()
    assert await replace(owner, token=long).get("facts") == []


async def test_a_token_is_stored_as_a_hash_and_fails_once_it_is_revoked(stage, owner):
    script = await owner.with_new_token()
    [listed] = await owner.get("tokens")
    assert await script.get("facts") == []
    assert script.token.encode() not in stage.stored_bytes()
    assert script.token not in str(listed)

    await owner.ok("DELETE", f"tokens/{listed['id']}")

    assert (await script.send("GET", "facts")).status == 401
    assert (await owner.send("DELETE", f"tokens/{listed['id']}")).problem == (404, "NO_SUCH_TOKEN")


async def all_that_is_read(client, conversations):
    """Every way of reading, as one text."""
    answers = [await client.send("GET", "recall", query="what is the password")]
    answers += [await client.send("GET", path) for path in ("facts", "notes", "conversations", "mappings")]
    for each in conversations:
        answers += [await client.send("GET", path, seen_from=each) for path in ("facts", "notes")]
        answers += [await client.send("GET", "recall", query="password", seen_from=each)]
        answers += [
            await client.send("GET", f"conversations/{each}/{path}")
            for path in ("messages", "recaps", "working-memory")
        ]
    with zipfile.ZipFile(io.BytesIO((await client.send("GET", "export")).body)) as archive:
        return b"".join([*(each.body for each in answers), *map(archive.read, archive.namelist())]).decode()


async def test_a_groups_token_gets_nothing_of_a_hidden_channel_and_only_its_messages_once_that_is_opened(
    stage, owner, general
):
    tale, script = Tale(stage), await owner.with_new_token()
    tale.channel = staff = stage.discord.channel(stage.server, "staff", is_hidden=True)
    await tale.scene("@bot hello", "the password is SAID")
    await tale.command("memory add", text="the password is FACT")
    await tale.command("notes set", key="password", value="NOTE")
    await tale.command("notes jot", part="password", value="PART")
    places, secrets = [general, f"discord:{staff.id}"], ("is SAID", "Of SAID", "FACT", "NOTE", "PART")
    [fact] = await owner.get("facts")

    for is_hidden in (True, False):
        stage.discord.set_hidden(staff, is_hidden)
        await stage.settle()
        by_the_owner, by_the_token = await all_that_is_read(owner, places), await all_that_is_read(script, places)
        assert [each for each in secrets if each not in by_the_owner] == []
        assert [each for each in secrets if each in by_the_token] == ([] if is_hidden else ["is SAID", "Of SAID"])
        assert "lighthouse" in by_the_token
        assert ("staff" in by_the_token) != is_hidden
        for path in (f"facts/{fact['id']}", "notes/password"):
            assert (await script.send("DELETE", path, seen_from=places[1])).status == 404


async def test_the_owners_correction_of_a_restricted_fact_stays_restricted(stage, owner):
    staff = stage.discord.channel(stage.server, "staff", is_hidden=True)
    await stage.command(stage.ada, "memory add", staff, text="The safe is in the attic")
    [fact] = await owner.get("facts")

    await owner.ok("PUT", f"facts/{fact['id']}", {"text": "The safe is in the cellar"})

    assert "cellar" in await stage.prompt(staff)
    assert "cellar" not in await stage.prompt()


async def test_a_web_chat_is_restricted_and_its_speakers_cannot_move_it(stage, owner):
    script, reader = await owner.with_new_token(), await owner.with_new_token(read_only=True)
    *_, end = await script.say("Ines", "The surprise is a kayak", to_bot=False)
    [answer, _] = await script.say("Ines", "/group create Mine")

    assert answer["error"]
    assert "kayak" not in await stage.prompt(text="what is the surprise?")
    assert "kayak" in str(await script.get(f"conversations/{end['conversation']}/messages"))
    assert (await reader.send("GET", f"conversations/{end['conversation']}/messages")).status == 404
