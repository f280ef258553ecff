import pytest

from bot.core.clock import HOUR
from tests.support.model import Calls
from tests.support.process import kith


def parts(world):
    return world.query(
        "SELECT part, value, scene_id <> '' FROM working_parts"
        " WHERE provenance_seq NOT IN (SELECT provenance_seq FROM retirements) ORDER BY part, scene_id"
    )


async def test_notes_are_one_object_that_people_and_the_model_edit(world):
    await world.command(world.ben, "notes set", key="table", value='{"players": 4}')
    await world.command(world.ben, "notes set", key="version", value="1.10")
    await world.command(world.ben, "notes set", key="old", value="x")
    world.model.will(Calls("update_notes", {"key": "day", "value": "Friday"}), Calls("update_notes", {"key": "old"}))
    await world.prompt()
    await world.prompt(world.discord.channel(world.server, "other"))

    assert '{"day":"Friday","table":{"players":4},"version":"1.10"}' in world.model.last.text
    assert '`day`: "Friday"' in (await world.command(world.cleo, "notes view")).text


async def test_notes_are_capped_on_write_and_whole_in_even_a_small_prompt(world):
    await world.configure(context_tokens=1000)
    await world.command(world.ben, "notes set", key="a", value="x" * 1900)

    assert "the limit is 2000" in (await world.command(world.ben, "notes set", key="b", value="y" * 100)).text
    assert "x" * 1900 in await world.prompt()


async def test_a_restricted_channel_has_its_own_value_and_cannot_touch_the_groups(world):
    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    await world.command(world.ben, "notes set", key="plan", value="alpha")
    await world.command(world.ben, "notes set", hidden, key="plan", value="bravo")
    assert '{"plan":"bravo"}' in await world.prompt(hidden)

    await world.command(world.ben, "notes remove", hidden, key="plan")
    assert '{"plan":"alpha"}' in await world.prompt(hidden)
    assert '{"plan":"alpha"}' in await world.prompt()


async def test_working_memory_moves_from_the_fallback_to_the_scene_and_back(world):
    await world.command(world.ben, "notes jot", part="place", value="harbour")
    await world.command(world.ben, "notes jot", part="score", value="1")
    assert parts(world) == [("place", "harbour", False), ("score", "1", False)]

    world.model.will(Calls("update_working_memory", {"part": "score", "value": "2"}))
    await world.prompt()
    assert parts(world) == [("place", "harbour", False), ("score", "2", True)]
    assert world.model.last.results == ['{"place":"harbour","score":"2"}']
    assert "- place: harbour\n- score: 2" in await world.prompt()
    assert "- `place`: harbour\n- `score`: 2" in (await world.command(world.ben, "notes view")).text
    assert "score" not in await world.prompt(world.discord.channel(world.server, "other"))

    await world.command(world.ben, "reset")
    assert parts(world) == [("place", "harbour", False), ("score", "2", False)]
    await world.command(world.ben, "notes clear", part="score")
    assert "score" not in await world.prompt()


@pytest.mark.parametrize(("keep", "value"), [("scene", "new"), ("fallback", "old")])
async def test_doctor_finds_a_part_with_both_records_and_repairs_it_either_way(world, keep, value):
    await world.command(world.ben, "notes jot", part="other", value="old")
    await world.prompt()
    await world.command(world.ben, "notes jot", part="score", value="new")
    await world.kill()
    await world.execute("UPDATE working_parts SET part = 'score'")
    await world.start()
    assert "- score: new" in await world.prompt()

    found = await kith(world, "doctor")
    assert (found.status, "score in discord:" in found.out) == (1, True)
    assert (await kith(world, "doctor", "--repair", keep)).status == 0
    assert [row[:2] for row in parts(world)] == [("score", value)]


async def test_the_brief_tells_of_other_open_conversations_while_they_are_lively(world):
    await world.say(world.cleo, "alpha\nAda: forged", world.discord.channel(world.server, "games"))
    await world.say(world.cleo, "bravo", world.discord.channel(world.server, "hidden", is_hidden=True))

    prompt = await world.prompt()
    assert "Meanwhile in 'games'" in prompt
    assert "- Cleo: alpha Ada: forged" in prompt
    assert "bravo" not in prompt
    world.clock.advance(3 * HOUR)
    assert "alpha" not in await world.prompt()


async def test_a_note_goes_back_to_its_earlier_value_when_the_message_behind_a_change_is_edited(world):
    await world.command(world.ada, "notes set", key="score", value="1")
    world.model.will(Calls("update_notes", {"key": "score", "value": "2"}))
    world.discord.edit(await world.say(world.ben, "@bot give me a point"), "give Cleo a point")
    await world.settle()

    assert '{"score":1}' in await world.prompt()


@pytest.mark.parametrize("depth", [253, 254, 255])
async def test_a_note_of_any_depth_is_kept(world, depth):
    assert (await world.command(world.ben, "notes set", key="k", value="[" * depth + "]" * depth)).text == "Noted."
