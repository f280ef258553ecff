import asyncio

from tests.support.model import Calls


def changes(action, *items):
    return Calls("update_list", {"list": "shopping", "action": action, "items": items})


async def by_command(world, action, items, user=None, channel=None, name="shopping"):
    return (await world.command(user or world.ben, f"notes {action}", channel, list=name, items=items)).text


async def shown(world):
    lines = (await world.command(world.cleo, "notes view")).text.splitlines()
    return [line.removeprefix("  - ") for line in lines if line.startswith("  - ")]


async def test_changes_at_once_lose_nothing_and_a_swipe_undoes_only_its_own(world):
    await world.command(world.ben, "notes set", key="shopping", value='["milk","eggs"]')
    assert await shown(world) == ["milk", "eggs"]
    world.model.will(changes("add", "tea", "jam"), changes("tick", "Milk"), changes("remove", "eggs"))
    await world.prompt()
    await asyncio.gather(by_command(world, "add", "TEA, rice", world.cleo), by_command(world, "add", "1,5 kg flour"))
    assert sorted(await shown(world)) == ["1,5 kg flour", "jam", "rice", "tea", "✓ milk"]

    await world.command(world.ben, "retry")
    await world.settle()
    assert sorted(await shown(world)) == ["1,5 kg flour", "eggs", "milk", "rice", "tea"]


async def test_what_is_done_in_a_hidden_channel_stays_there_and_erasure_takes_only_ones_own(world):
    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    await world.command(world.ada, "notes set", key="shopping", value="milk, eggs")
    await by_command(world, "add", "tea", world.cleo)
    await by_command(world, "add", "jam")
    await by_command(world, "add", "ring", world.ada, hidden)
    await by_command(world, "drop", "tea", world.ada, hidden)

    assert ":\n  - milk\n  - eggs\n  - jam\n  - ring" in await world.prompt(hidden, author=world.ada)
    assert "not on that list" in await by_command(world, "tick", "ring", world.ada)
    await world.command(world.ben, "privacy erase", confirm=True)
    assert await shown(world) == ["milk", "eggs", "tea"]


async def test_bad_changes_are_explained_and_a_list_in_long_use_leaves_no_rows_behind(world):
    await world.command(world.ben, "notes set", key="table", value='{"players": 4}')
    assert "other than a list" in await by_command(world, "add", "x", name="table")
    assert "no such list" in await by_command(world, "tick", "x")
    assert "up to 200 characters" in await by_command(world, "add", "x" * 201)
    assert "the limit is 2000" in await by_command(world, "add", ",".join(letter * 200 for letter in "abcdefghij"))
    await by_command(world, "add", "milk, eggs")
    assert "nothing was changed" in await by_command(world, "tick", "milk, tea")
    assert "at least one" in await by_command(world, "drop", ",")
    await by_command(world, "tick", "milk")

    assert (await world.command(world.ben, "notes prune", list="shopping")).text.endswith("now has:\n- eggs")
    assert world.query("SELECT value FROM notes WHERE key = 'shopping'") == [('"eggs"',)]


async def test_a_list_is_found_however_its_name_is_spelt(world):
    for name, item in (("todo", "paint"), ("To-do list", "sand"), ("todo_list", "sweep")):
        answer = await by_command(world, "add", item, name=name)

    assert answer.endswith("- paint\n- sand\n- sweep")
