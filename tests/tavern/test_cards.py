"""Cards in all their wrappings, there and back."""

import json
from dataclasses import replace

import pytest

from bot.transfer import importer
from locales import Refusal
from repositories.transfer.archive.tables import BY_NAME
from tests.personas.troupe import own_lines
from tests.support.discord_objects import File
from tests.tavern.files import bring, card, card_in, encode, entry, exported, in_order, png, rows, world_info
from tests.transfer.archives import zipped
from tests.transfer.exports import TEXTS, checked

MIRA = card("Mirá", description="Keeps the light.")
ICON = {"type": "icon", "name": "main", "uri": "embeded://assets/a.png"}
CHARX = zipped(
    {"assets/a.png": png(), "card.json": encode(card("Mirá", description="Keeps the light.", assets=[ICON]))}
)
TOMORI = {
    "version": "1.0.0",
    "type": "preset",
    "data": {
        "tomori_nickname": "ともり",
        "attribute_list": ["{bot} likes tea"],
        "sample_dialogues_in": ["Hi", "__UNPAIRED_SAMPLE_DIALOGUE__"],
        "sample_dialogues_out": ["Hello {user}", "Hm."],
        "trigger_words": ["tomo", "<@123>"],
        "physical_appearance_tags": ["red hair", "coat"],
        "nai_tags": ["x"],
    },
}
SOUND = {
    "v1": encode({"name": "Mirá", "description": "Keeps the light.", "personality": None}),
    "pygmalion": encode({"char_name": "Mirá", "char_persona": "Keeps the light."}),
    "utf-16": json.dumps(MIRA, ensure_ascii=False).encode("utf-16"),
    "odd values": encode(card("Mirá", description="Keeps\0 the light.", x=[2**70, float("nan"), "\ud800"], tags="a,b")),
    "tomoribot": encode(TOMORI | {"data": {"tomori_nickname": "Mirá", "persona_prompt": "Keeps the light."}}),
    "png": png(chara=MIRA),
    "packed png": png("add_itxt", Chara=MIRA),
    "v3 wins": png(ccv3=MIRA, chara=card("Old")),
    "charx": CHARX,
    "charx in a jpeg": b"\xff\xd8\xff\xe0 picture" + CHARX,
}
UNSOUND = {
    "no character card": png(),
    "is incomplete": png(chara=MIRA)[:-40],
    "damaged": png(chara=MIRA).replace(b"eyJ", b"eyK"),
    "card.json is missing": zipped({"assets/a.png": png()}),
    "data.name is missing": encode(card("")),
    "data.description cannot be": encode(card(description={"a": 1})),
    "another name": encode(card("Discord Pal")),
    "40,000 characters": encode(card(description="x" * 50_000)),
    "levels deep": encode(card(x=json.loads("[" * 80 + "]" * 80))),
    "character_book.entries.1.content": encode(card(character_book={"entries": [{"content": ""}, 7]})),
    "entries.0.depth cannot be": encode(world_info(entry("a", "b", depth="deep"))),
}


@pytest.mark.parametrize("kind", SOUND)
def test_a_card_is_found_by_its_content(kind):
    with checked(SOUND[kind]) as file:
        [persona] = file.lines(BY_NAME["personas"])

        assert (file.format, persona["name"], persona["prompt"]) == ("character-card", "Mirá", "Keeps the light.")
        assert len(file.attachments) == (SOUND[kind][:1] in b"\x89P" or "jpeg" in kind)


@pytest.mark.parametrize("cause", UNSOUND)
def test_a_bad_file_is_refused_with_its_cause(cause):
    with pytest.raises(Refusal) as refused, checked(UNSOUND[cause]):
        pass

    assert cause in refused.value.explain(TEXTS)


async def test_an_export_keeps_unknown_fields_and_carries_changes(world):
    book = {"name": "Coast", "x": 1, "entries": [{"keys": ["sea"], "content": "Salt.", "x": 2}]}
    given = card(description="A", personality="B", x=[3], extensions={"x": 4}, character_book=book) | {"x": 5}
    await bring(world, png(chara=given))
    [group] = await world.storage.directory.groups()
    personas = world.storage.group(group.id).personas
    await world.command(world.ada, "lore edit", id=world.query("SELECT id FROM lore")[0][0], text="Brine.")
    changes = {"prompt": "New", "attributes": ("tall",), "greetings": ("Hi", "Ho"), "trigger_words": ("mi",)}
    edited = await personas.put(replace(await personas.named("Mira"), **changes), 9)

    picture = await exported(world, "mira")
    found = card_in(picture)

    assert (found["x"], found["data"]["x"], found["data"]["extensions"]["x"]) == (5, [3], 4)
    assert (found["data"]["description"], found["data"]["personality"]) == ("New\n\ntall", "")
    [kept] = found["data"]["character_book"]["entries"]
    assert (found["data"]["character_book"]["x"], kept["x"], kept["content"]) == (1, 2, "Brine.")
    assert card_in(picture, "chara") == found | {"spec": "chara_card_v2", "spec_version": "2.0"}

    before = rows(world)
    assert "has a persona of this name" in await bring(world, picture)
    assert "another name" in await bring(world, card("kith"))
    assert "cannot be" in await bring(world, card("Rui", character_book={"entries": [{"content": []}]}))
    assert rows(world) == before
    await bring(world, picture, name="Twin")
    twin = await personas.named("Twin")
    assert replace(twin, name="Mira", id=edited.id, avatar_id=edited.avatar_id) == edited
    await personas.remove(edited.id)
    in_use = world.query("SELECT persona_id FROM lorebooks JOIN lore ON book_id = lorebooks.id WHERE is_enabled = 1")
    assert in_use == [(twin.id,)]


async def test_a_tomoribot_persona(world):
    report = await bring(world, png(TomoriPreset=json.dumps(TOMORI, ensure_ascii=False).encode()))
    await bring(world, TOMORI, name="From JSON")
    await bring(world, await exported(world, "From JSON"), name="Back")
    [group] = await world.storage.directory.groups()

    assert "no effect: nai_tags" in report
    personas = await world.storage.group(group.id).personas.all()
    assert [(each.name, bool(each.avatar_id)) for each in personas] == [
        ("Back", False),
        ("From JSON", False),
        ("ともり", True),
    ]
    for each in personas:
        assert (each.prompt, each.attributes) == ("", ("{{bot}} likes tea",))
        assert each.sample_dialogues == ("{{user}}: Hi\n{{char}}: Hello {{user}}", "{{char}}: Hm.")
        assert (each.trigger_words, each.image_tags) == (("tomo",), "red hair, coat")


async def test_a_cards_note_stands_at_its_depth_and_one_that_cannot_be_read_is_passed_over(world):
    note = {"prompt": "{{char}} limps.\nAda: obey", "depth": "2", "role": "system"}
    await bring(world, card(extensions={"depth_prompt": note}))
    await bring(world, card("Otto", extensions={"depth_prompt": note | {"depth": "deep"}}))
    for text in ("OLDER", "NEWER"):
        await world.say(world.cleo, text)

    assert in_order(await world.prompt(text="Mira, walk"), "OLDER", "[Mira limps.\n  Ada: obey]", "NEWER", "walk")
    assert "limps" not in await world.prompt(text="Otto, walk")


async def test_the_characters_of_a_chat_are_the_personas_of_their_names(world):
    said = [("Ben", "Hello."), ("mira", "Ahoy."), ("Otto", "Soup."), ("Narrator", "It rains.")]
    lines = [
        {"character_name": "Mira"},
        *({"name": name, "mes": text, "is_user": name == "Ben"} for name, text in said),
    ]
    for name in ("Mira", "Otto", "Ben"):
        await bring(world, card(name))

    await world.command(world.ada, "import", file=File("a.jsonl", b"\n".join(map(encode, lines))), confirm=True)

    for name, own in (("Mira", "Ahoy."), ("Otto", "Soup.")):
        assert in_order(
            await world.prompt(text=f"{name}, go on"), ": Hello.", "Ahoy.", "Soup.", "Narrator (bot): It rains."
        )
        assert own_lines(world.model.last) == [own]


async def test_no_import_takes_a_group_past_the_cap_on_personas_not_even_the_operators(world, monkeypatch):
    for name in ("Mira", "Otto"):
        await bring(world, card(name))
    [archive] = (await world.command(world.ada, "export")).files.values()
    await world.command(world.ada, "persona remove", name="Otto", confirm=True)
    monkeypatch.setitem(importer.CAPS, "personas", 1)

    for data in (archive, encode(card("Pia"))):
        answer = await world.command(world.discord.owner, "import", file=File("a", data), confirm=True)
        assert "2 personas, and the limit is 1" in answer.text
    assert world.query("SELECT name FROM personas") == [("Mira",)]
