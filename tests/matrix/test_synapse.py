"""The bot between a real Synapse and the fake Discord. One test, since a Synapse takes seconds to start."""

import asyncio
import re
from dataclasses import dataclass

import httpx
import pytest

from bot.core.clock import system_clock
from tests.actions.support import PNG
from tests.matrix.conftest import visible
from tests.support.loopback import HANG_TIMEOUT, eventually
from tests.support.process import kith
from tests.support.synapse import Person, running_synapse


@dataclass
class Scene:
    world: object
    bot: Person
    olga: Person
    ben: Person

    async def until(self, ask):
        async with asyncio.timeout(HANG_TIMEOUT):
            while not (answer := await ask()):  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        return answer

    async def room(self, name, **more):
        room = await self.olga.create_room(name, self.bot, self.ben, **more)
        await self.ben.call("POST", f"/join/{room}", {})

        async def has_joined():
            return room in (await self.bot.call("GET", "/joined_rooms"))["joined_rooms"]

        await self.until(has_joined)
        return room

    async def posted(self, room, words):
        """The bot's messages with these words, once there is one."""

        async def found():
            return [each for each in await self.ben.messages(room, self.bot) if words in each["content"]["body"]]

        return await self.until(found)


@pytest.mark.timeout(400)
async def test_rooms_and_a_bridge_on_a_real_homeserver(stage, tmp_path):
    async with (
        running_synapse(tmp_path / "synapse") as address,
        httpx.AsyncClient(base_url=address, trust_env=False, timeout=30) as http,
    ):
        scene = Scene(stage, *[await Person(http).register(name) for name in ("Kith", "Olga", "Ben")])
        stage.clock = stage.discord._clock = system_clock  # Synapse keeps the real time
        stage.more_variables |= {"MATRIX_HOMESERVER": address, "MATRIX_TOKEN": scene.bot.token}
        stage.more_variables["OWNER_IDS"] = scene.olga.id
        await stage.start()
        await a_room_of_its_own(scene)
        await an_encrypted_room(scene)
        await a_bridge(scene)
        await stage.kill()


async def a_room_of_its_own(scene):
    world, ben, room = scene.world, scene.ben, await scene.room("Den")
    await scene.olga.say(room, "!group create Den")
    await scene.posted(room, "now belongs to")

    await world.kill()
    for number in range(60):  # more than one sync holds
        await ben.say(room, f"line {number}")
    question = await ben.say(room, "hello", **{"m.mentions": {"user_ids": [scene.bot.id]}})
    world.model.will("**Welcome** back.")
    await world.start()

    [reply] = await scene.posted(room, "Welcome")
    assert reply["content"]["formatted_body"] == "<strong>Welcome</strong> back."
    assert reply["content"]["m.relates_to"]["m.in_reply_to"]["event_id"] == question
    kept = world.query("SELECT text FROM messages WHERE text LIKE 'line %' ORDER BY seq")
    assert kept == [(f"line {number}",) for number in range(60)]

    await ben.say(room, "/privacy view")

    async def invitations():
        news = await ben.call("GET", "/sync", timeout=system_clock())  # Synapse caches the answers to equal requests
        return news.get("rooms", {}).get("invite")

    [direct] = await scene.until(invitations)
    await ben.call("POST", f"/join/{direct}", {})
    await scene.posted(direct, "line 59")


async def an_encrypted_room(scene):
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    room = await scene.room("Vault", initial_state=[encryption])

    await scene.posted(room, "end-to-end encrypted")
    assert f"Rooms joined: 3. Encrypted, and so ignored: {room}" in (await kith(scene.world, "doctor")).out


async def a_bridge(scene):
    world, ben, room = scene.world, scene.ben, await scene.room("Annex", room_version="12")
    general, discord = world.general, world.discord
    [code] = re.findall(r"code:([^`]+)", (await world.command(world.ada, "bridge link", room=room)).text)
    await scene.olga.say(room, f"/bridge link code:{code}")
    await scene.posted(room, "now bridged")

    ours = await world.say(world.cleo, "the ferry leaves at nine", files={"ferry.png": PNG})
    copy = await scene.posted(room, "ferry leaves")
    [picture] = await scene.until(lambda: _pictures(scene, room))
    assert await ben.download(picture["content"]["url"]) == PNG

    in_reply = {"m.relates_to": {"m.in_reply_to": {"event_id": copy[0]["event_id"]}}}
    theirs = await ben.say(room, "Kith, when?", **in_reply)
    await scene.posted(room, "Okay.")
    assert "the ferry leaves at nine" in world.model.last.text
    assert general.replies[1].reply_to is ours

    await world.kill()
    discord.edit(ours, "the ferry leaves at ten")
    await ben.edit(room, theirs, "Kith, where?")
    await ben.send_picture(room, "cat.png", PNG + b"cat")
    await world.start()
    [edit] = await scene.posted(room, "leaves at ten")
    assert edit["content"]["m.relates_to"]["event_id"] == copy[0]["event_id"]
    await eventually(lambda: ("cat.png", PNG + b"cat") in general.files and "where?" in general.shown[1])

    discord.delete(ours)
    await ben.redact(room, theirs)
    await eventually(lambda: "where?" not in str(general.shown))

    async def is_gone():
        return not await _pictures(scene, room)

    await scene.until(is_gone)
    assert visible(general.shown[1:]) == ["Okay.", "**Ben** (Matrix): [attachment] cat.png", ""]
    assert [each["content"]["body"] for each in (await ben.messages(room, scene.bot))[1:]] == ["Okay."]


async def _pictures(scene, room):
    return [each for each in await scene.ben.messages(room, scene.bot) if each["content"]["msgtype"] == "m.image"]
