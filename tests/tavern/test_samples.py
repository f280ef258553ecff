"""Real files, against the results that the samples' README states."""

import json
import zipfile

from tests.tavern.files import bring, card_in, exported, in_order, rows

CARDS = {  # name, length of the description, alternate greetings, book entries
    "seraphina-chara-and-ccv3.png": ("Seraphina", 2851, 0, 4),
    "skynet-v1.png": ("Skynet", 116, 0, 0),
    "default-chan-ccv3-only.png": ("Default-chan", 1949, 2, 0),
    "ccv3-wins-over-chara.png": ("V3", 0, 0, 0),
    "v3-in-chara-chunk.png": ("Synthetic V3 Character", 27, 1, 2),
    "with-lorebook.charx": ("Lorebook Test Character", 43, 2, 2),
    "aurora-v2.json": ("Aurora", 53, 2, 1),
    "diana-v3.json": ("Diana", 42, 2, 1),
}


def original(path):
    if path.suffix == ".png":
        return card_in(path.read_bytes(), "ccv3" if b"tEXtccv3" in path.read_bytes() else "chara")
    return json.loads(zipfile.Path(path, "card.json").read_bytes() if path.suffix == ".charx" else path.read_bytes())


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


async def test_every_card_imports_and_survives_a_round_trip(world, shared_data):
    folder = shared_data / "samples" / "cards"
    assert {path.name for path in folder.iterdir()} == CARDS.keys()
    for file_name, expected in CARDS.items():
        await bring(world, (folder / file_name).read_bytes())
        picture, given = await exported(world, expected[0]), original(folder / file_name)
        data = (found := card_in(picture))["data"]

        entries = data.get("character_book", {}).get("entries", ())
        assert (data["name"], len(data["description"]), len(data["alternate_greetings"]), len(entries)) == expected
        assert holds(found, {key: value for key, value in given.items() if not key.startswith("spec")}), file_name
        await world.command(world.ada, "persona remove", name=expected[0], confirm=True)
        assert not rows(world)["personas"]
        await bring(world, picture)
        assert card_in(await exported(world, expected[0])) == found
        await world.command(world.ada, "persona remove", name=expected[0], confirm=True)


async def test_the_lorebooks_and_the_preset(world, shared_data):
    paths = ["lorebooks/eldoria.json", "lorebooks/st-1.15-fields.json", "presets/sillytavern-default.json"]
    files = {path: (shared_data / "samples" / path).read_bytes() for path in paths}
    reports = [await bring(world, data, path) for path, data in files.items()]
    before = rows(world)
    again = [await bring(world, data) for data in files.values()]

    assert rows(world) == before
    assert all(map(str.__contains__, reports, ["4 of 4 lore", "8 of 8 lore", "impersonation_prompt"]))
    assert all(map(str.__contains__, again, ["0 of 4 lore", "0 of 8 lore", "0 of 1 presets"]))
    assert (
        "eldoria, wood, forest, magical forest" in (await world.command(world.ada, "lore list", search="eldoria")).text
    )
    prompt = await world.prompt(text="the forest? Alice only, not for Bob, continue or impersonate, probability test")
    assert in_order(prompt, "Write Kith's next reply in a fictional chat between Kith and Ben", "What is Eldoria?")
    seen = [each in prompt for each in ("with Alice", "except Bob", "for continue", "ignores probability")]
    assert seen == [False, True, False, True]
    assert [world.model.requests[-1].body[name] for name in ("temperature", "max_tokens")] == [1, 300]
