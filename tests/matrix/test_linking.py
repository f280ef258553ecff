"""Building and ending a bridge."""

import pytest

from bot.core.clock import DAY
from tests.support.homeserver import BOT


async def test_it_takes_an_admin_on_each_side_and_a_code_for_that_very_room(sides, stage):
    matrix, room, other = sides.matrix, sides.room, await sides.matrix.enter("Other")
    await sides.say_here("Ben", "before")
    assert f"/bridge link room:{room.id}" in await matrix.command(room, "Olga", "bridge link")
    assert "admin" in await sides.near.command(sides.chat, "Ben", "bridge link", room=room.id)
    assert "begins with `!`" in await sides.near.command(sides.chat, "Olga", "bridge link", room="Annex")
    code = await sides.offer()

    assert "admin" in await matrix.command(room, "Ben", "bridge link", code=code)
    assert "another room" in await matrix.command(other, "Olga", "bridge link", code=code)
    assert "now bridged with **general** in **Harbour**" in await matrix.command(room, "Olga", f"bridge link {code}")

    assert "now bridged with the Matrix room **Annex**" in sides.chat.shown[-1]
    assert "already" in await sides.near.command(sides.chat, "Olga", "bridge link", room=other.id)
    await sides.restart()
    assert (sides.here, sides.there) == ([], [])
    await matrix.command(room, "Olga", "bridge unlink")
    assert "used" in await matrix.command(room, "Olga", "bridge link", code=code)


async def test_what_cannot_be_bridged_is_told_why(sides, stage):
    matrix, code = sides.matrix, await sides.offer()
    stage.clock.advance(DAY)
    assert "expired" in await matrix.command(sides.room, "Olga", "bridge link", code=code)
    assert "direct chat" in await sides.near.command(stage.discord.dm(stage.ben), "Ben", "bridge link", room="!a:b")
    assert "already belongs to a group" in await matrix.command(await matrix.open("Den"), "Olga", "bridge link")
    assert "no bridge" in await matrix.command(sides.room, "Olga", "bridge unlink")

    stage.discord.api.fail("send", 403, 50013)
    assert "cannot post" in await matrix.command(sides.room, "Olga", "bridge link", code=await sides.offer())
    assert stage.query("SELECT * FROM bridges") == []


async def test_without_matrix_the_command_says_so(world):
    assert "not set up" in (await world.typed(world.ada, "/bridge link room:!a:b")).text


@pytest.mark.parametrize("cause", ["unlinked here", "unlinked there", "moved", "encrypted", "kicked"])
async def test_when_it_ends_the_other_side_is_told_and_nothing_crosses(bridge, stage, cause):
    far, room = bridge.matrix.far, bridge.room
    match cause:
        case "unlinked here":
            await bridge.near.command(bridge.chat, "Olga", "bridge unlink")
        case "unlinked there":
            assert "admin" in await bridge.matrix.command(room, "Ben", "bridge unlink")
            await bridge.matrix.command(room, "Olga", "bridge unlink")
        case "moved":
            await stage.command(stage.ada, "group create", name="Another")
        case "encrypted":
            far.set_state(room, "m.room.encryption", {"algorithm": "m.megolm.v1.aes-sha2"})
        case "kicked":
            far.set_member(room, BOT, "leave")
    await bridge.settle()
    await bridge.say_here("Ben", "laterword")
    await bridge.say_there("Cleo", "laterword")

    assert "has ended" in (bridge.there if cause == "unlinked here" else bridge.here)[-1]
    assert "laterword" not in str(bridge.here + bridge.there)
