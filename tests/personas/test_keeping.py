"""Making personas, and what each knows."""

from tests.memory.test_extraction import extract
from tests.personas.troupe import answered_by, own_lines, picture, posts
from tests.support.discord_objects import File
from tests.support.model import Calls
from tests.tavern.files import bring, card, preset


async def prompt_of(world, name, text="hello", channel=None):
    return await world.prompt(channel, f"{name}, {text}")


async def test_every_field_reaches_the_prompt_and_a_dash_clears_one(world):
    fields = {"attributes": "one eye | owes {{user}} gold", "sample_dialogues": "{{char}}: Arr --- {{char}}: Avast"}
    await world.command(world.ada, "persona edit", name="Mira", post_history="Rhyme.", **fields)

    prompt = await prompt_of(world, "Mira")

    assert all(words in prompt for words in ("- one eye\n- owes Ben gold", "- Mira: Arr\n- Mira: Avast"))
    assert prompt.endswith("Rhyme.]")
    assert "one eye" in (await world.command(world.ada, "persona list", name="Mira")).text
    assert "one eye" not in (await world.command(world.ben, "persona list", name="Mira")).text
    await world.command(world.ada, "persona edit", name="Mira", attributes="-")
    assert "one eye" not in await prompt_of(world, "Mira")


async def test_the_form_begins_with_what_there_is(world):
    form = await world.command(world.ada, "persona write", name="Otto")
    assert form.fields["prompt"] == "A gloomy cook."

    await world.submit(form, attributes="tall\nhates soup")

    assert "A gloomy cook.\n- tall\n- hates soup" in await prompt_of(world, "Otto")


async def test_bad_input_changes_nothing(world):
    before = world.query("SELECT * FROM personas")
    for user, options, words in (
        (world.ben, {"prompt": "Mine."}, "admin"),
        (world.ada, {"prompt": "New.", "avatar": File("a.png", b"no picture")}, "must be a PNG"),
        (world.ada, {"avatar_url": "file:///etc/passwd"}, "https://"),
        (world.ada, {"image_tags": "x" * 1001}, "1,000"),
        (world.ada, {"name": "Nobody", "prompt": "Hm."}, "no persona called"),
        (world.ada, {"name": "Kith", "prompt": "Hm."}, "the bot itself"),
    ):
        assert words in (await world.command(user, "persona edit", **{"name": "Mira"} | options)).text
    assert world.query("SELECT * FROM personas") == before


async def test_removal_asks_first_and_leaves_only_its_messages(world):
    await world.command(world.ada, "persona edit", name="Mira", avatar=File("m.jpg", picture("red")))
    await world.command(world.ada, "persona default", name="Mira")
    await world.command(world.ada, "access deny", member=world.cleo, persona="Mira")
    await world.command(world.ben, "memory add", text="The gold is buried", persona="Mira")
    await world.command(world.ben, "persona reward", reason="bold")
    await world.command(world.ben, "persona spotlight", names="Mira")
    assert await answered_by(world, "@bot hello") == ["Mira"]

    await world.click(await world.command(world.ada, "persona remove", name="Mira"), "Remove")

    for table in ("facts", "conditioning", "spotlights", "access_rules", "settings", "persona_avatars"):
        assert world.query(f"SELECT * FROM {table}") == [], table
    assert not list(world.data_dir.rglob("avatars/*"))
    assert "removed" in (await world.click(world.general.replies[0], "↻", world.ben)).text
    assert await answered_by(world, "oh?", reply_to=world.general.replies[0]) == ["Kith"]
    assert "Mira: Okay." in world.model.last.text


async def test_a_greeting_is_the_personas_own_first_line(world):
    await world.command(world.ada, "persona edit", name="Mira", greetings="Ahoy. --- Well met, {{user}}.")
    assert "from 1 to 2" in (await world.command(world.ben, "persona greet", name="Mira", number=3)).text
    assert "from 1 to 2" in (await world.command(world.ben, "persona greet", name="Mira 3")).text  # as it is typed

    await world.command(world.ben, "persona greet", name="Mira", number=2)

    assert posts(world.general) == [("Mira", "Well met, Ben.")]
    assert await answered_by(world, "and you", reply_to=world.general.replies[0]) == ["Mira"]
    assert own_lines(world.model.last) == ["Well met, Ben."]


async def test_a_personas_fact_is_known_to_no_other_even_after_an_edit(world):
    await world.command(world.ben, "memory add", text="The gold is under the oak", persona="Mira")
    [(fact_id,)] = world.query("SELECT id FROM facts")
    await world.command(world.ben, "memory edit", id=fact_id, text="The gold is under the elm")
    world.model.will(Calls("search_memory", {"query": "gold"}), Calls("update_memory", {"id": fact_id}))

    await world.say(world.ben, "Otto, where is the gold?")

    assert "under the" not in world.model.last.text + await world.prompt()
    assert "under the elm" in await prompt_of(world, "Mira")
    assert "known only to Mira" in (await world.command(world.ben, "memory list")).text


async def test_with_the_setting_a_persona_recalls_only_its_own_scenes(world):
    deck = world.discord.channel(world.server, "deck")
    await world.configure(persona_own_scenes=True, persona_other_conversations=True)
    await world.say(world.cleo, "the password is swordfish")
    world.model.will(Calls("remember", {"text": "Cleo knows about swordfish"}))
    await world.say(world.ben, "Mira, listen")
    await world.command(world.ada, "scene end")
    await world.command(world.ada, "scene edit", scene="1", text="They spoke of swordfish.")

    for channel in (deck, world.general):
        world.model.will(Calls("search_memory", {"query": "password"}), Calls("read_history", {"after": "2020"}))
        await prompt_of(world, "Otto", "what is the password?", channel)
        assert "swordfish" not in world.model.last.text
        assert "password is swordfish" in await prompt_of(world, "Mira", "what is the password?", channel)
    assert "swordfish" not in await prompt_of(world, "Otto", "what happened in the last 2 days?")
    await world.configure(persona_own_scenes=False)
    assert "swordfish" in await prompt_of(world, "Otto")


async def test_the_recap_tells_a_persona_only_of_its_own_scenes(world):
    await world.configure(persona_own_scenes=True, history_messages=10)
    for number, name in enumerate(("Mira", "Otto"), 1):
        await world.say(world.ben, f"{name}?")
        await world.command(world.ada, "scene end")
        await world.command(world.ada, "scene edit", scene=str(number), text=f"{name}'s tale.")
    for number in range(12):
        await world.say(world.cleo, f"chatter {number}")

    prompt = await prompt_of(world, "Otto")

    assert ("Otto's tale" in prompt, "Mira's tale" in prompt) == (True, False)


async def test_conditioning_is_bounded_reviewed_and_erased(world):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    await world.say(world.ben, "Otto?")
    reward = await world.command(world.cleo, "persona reward", reason="lovely gloom")
    assert ("Cleo" in reward.text, reward.is_private) == (True, False)
    await world.command(world.ada, "persona correct", staff, name="Otto", reason="staffword")
    for number in range(7):
        await world.command(world.ben, "persona correct", reason=f"less salt {number}")

    prompt = await prompt_of(world, "Otto")
    assert (prompt.count("Ben corrected you"), "salt 1" in prompt, "staffword" in prompt) == (5, False, False)
    assert "Cleo liked this: lovely gloom" in prompt
    assert "salt" not in await prompt_of(world, "Mira")
    assert "admin" in (await world.command(world.ben, "persona review")).text
    last_line = (await world.command(world.ada, "persona review")).text.splitlines()[-1]
    await world.command(world.ada, "persona review", remove=int(last_line.split("`")[1]))
    assert "less salt" in (await world.command(world.ben, "privacy view")).text
    await world.command(world.ben, "privacy erase", confirm=True)
    assert world.query("SELECT reason FROM conditioning") == [("staffword",)]


async def test_with_the_setting_an_extracted_fact_is_known_to_those_who_were_there(world):
    await world.configure(persona_own_scenes=True, extraction="on")
    await world.say(world.ben, "Mira, I have moved")
    await extract(world, {"text": "Ben lives in Lisbon", "about": "Ben", "sources": [1]})
    await world.command(world.ada, "scene end")

    assert "Lisbon" in await prompt_of(world, "Mira")
    await world.command(world.ada, "scene end")
    world.model.will(Calls("search_memory", {"query": "where Ben lives"}))
    await prompt_of(world, "Otto")
    assert "Lisbon" not in world.model.last.text
    assert "Lisbon" in (await world.command(world.ben, "memory list")).text
    world.model.will(Calls("remember", {"text": "Ben lives in Lisbon", "about": "Ben"}))
    await prompt_of(world, "Otto")
    assert "Ben lives in Lisbon" in await prompt_of(world, "Otto")


async def test_the_groups_instructions_reach_everyone_who_speaks_once(world):
    await world.configure(instructions="No spoilers, {{char}}.")

    assert (await prompt_of(world, "Otto")).count("No spoilers, Otto.") == 1
    assert (await world.prompt()).count("No spoilers, Kith.") == 1
    await bring(world, preset("main", "-charDescription", "chatHistory"))
    assert "No spoilers, Otto." in await prompt_of(world, "Otto")
    assert "No spoilers, Kith." in await world.prompt()


async def test_lines_of_other_channels_reach_a_character_only_if_asked_for(world):
    tavern = world.discord.channel(world.server, "tavern")
    await world.say(world.cleo, "the treasure is buried under the elm", tavern)
    await world.command(world.ada, "reset", tavern)
    await world.say(world.cleo, "my treasure of a dentist is on Friday")

    prompt = await prompt_of(world, "Mira", "where is the treasure?", tavern)
    assert ("under the elm" in prompt, "dentist" in prompt) == (True, False)
    assert "dentist" in await world.prompt(tavern)

    world.model.will(Calls("search_memory", {"query": "dentist"}))
    await prompt_of(world, "Mira", "when is Cleo's appointment?", tavern)
    assert "on Friday" in world.model.last.results[0]
    await world.configure(persona_other_conversations=True)
    assert "dentist" in await prompt_of(world, "Mira", "and now?", tavern)


async def test_a_long_character_is_whole_unless_an_admin_has_limited_the_prompt(world):
    await bring(world, card("Nora", description="She has sailed far. " * 1500, scenario="THE LAST WORDS"))
    await world.say(world.cleo, "the tide is out")

    prompt = await prompt_of(world, "Nora")
    assert ("THE LAST WORDS" in prompt, "the tide is out" in prompt) == (True, True)
    await world.configure(context_tokens=8000)
    assert "THE LAST WORDS" not in await prompt_of(world, "Nora")
