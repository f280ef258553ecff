import re

from bot.core.clock import DAY, MINUTE
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate


async def add(world, user, text, channel=None, **options):
    return re.search(r"`(\w+)`", (await world.command(user, "memory add", channel, text=text, **options)).text)[1]


async def known(world, channel=None):
    return (await world.command(world.ben, "memory list", channel)).text


async def test_a_fact_is_known_throughout_its_group_with_who_and_when(world):
    fact_id = await add(world, world.cleo, "I am allergic\nto nuts", about="me")
    await world.start()
    await world.prompt(world.discord.channel(world.server, "other"))

    assert re.search(rf"\({fact_id}\) Cleo on Cleo, \d{{4}}-\d\d-\d\d: I am allergic to nuts", world.model.last.text)
    assert "nuts" not in await world.prompt(world.discord.dm(world.cleo), author=world.cleo)


async def test_the_same_fact_is_not_added_twice(world):
    assert await add(world, world.ben, "I like tea.") == await add(world, world.ben, "i like TEA")
    assert await add(world, world.cleo, "I like tea.") != await add(world, world.ben, "I like tea.")


async def test_the_model_remembers_with_a_mark_and_a_link_to_the_source(world):
    world.model.will(Calls("remember", {"text": "Ben's boat is Petrel"}))
    question = await world.say(world.ben, "@bot my boat is Petrel")

    assert world.general.shown == ["Okay.\n\n📝 *Memory updated*"]
    assert f"https://discord.com/channels/{world.server.id}/{world.general.id}/{question.id}" in await known(world)
    assert "Memory updated" not in await world.prompt()


async def test_what_the_model_saved_goes_when_its_source_is_edited_or_deleted(world):
    said = await world.say(world.cleo, "alpha")
    world.model.will(Calls("remember", {"text": "alpha"}))
    await world.say(world.ben, "@bot remember that", reply_to=said)
    world.model.will(Calls("remember", {"text": "bravo"}))
    question = await world.say(world.ben, "@bot bravo https://example.com")
    question.extra["embeds"] = [{"title": "A preview is no edit"}]
    world.discord.announce(question, "MESSAGE_UPDATE")
    await world.settle()
    assert "Facts: 2" in await known(world)

    world.discord.delete(said)
    world.discord.edit(question, "never mind")
    await world.settle()
    assert "no facts" in await known(world)


async def test_nothing_is_saved_from_a_message_that_was_deleted_meanwhile(world):
    world.model.will(gate := Gate(), Calls("remember", {"text": "alpha"}))
    question = world.discord.say(world.general, world.ben, "@bot alpha")
    await gate.reached.wait()
    await world.bot.intake.updater.delete(f"discord:{world.general.id}", [question.id])
    gate.opened.set()
    await world.settle()

    assert world.general.shown == ["Okay."]
    assert "no facts" in await known(world)


async def test_members_change_their_own_facts_and_admins_all_by_command_or_tool(world):
    await world.say(world.cleo, "hello")
    about_cleo, bens = await add(world, world.ben, "alpha", about="cleo"), await add(world, world.ben, "bravo")

    assert "Only the person who said" in (await world.command(world.cleo, "memory forget", id=bens)).text
    world.model.will(
        Calls("update_memory", {"id": bens}), Calls("update_memory", {"id": about_cleo, "text": "charlie"})
    )
    await world.prompt(author=world.cleo)
    assert "Only the person who said" in world.model.last.results[0]
    assert list(await world.suggest(world.cleo, "memory edit", id="")) == [about_cleo]
    await world.command(world.ada, "memory edit", id=bens, text="delta")

    assert re.findall(r"alpha|bravo|charlie|delta", await known(world)) == ["delta", "charlie"]


async def test_a_change_made_in_a_restricted_channel_holds_only_there(world):
    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    world.discord.set_viewer(hidden, world.ben, True)
    fact_id, secret_id = await add(world, world.ben, "alpha"), await add(world, world.ben, "charlie", hidden)
    answer = await world.command(world.ben, "memory edit", hidden, id=fact_id, text="bravo")

    assert "wherever everyone present can read this channel" in answer.text
    assert re.findall(r"alpha|bravo", await world.prompt() + await world.prompt(hidden)) == ["alpha", "bravo"]
    assert "no such fact" in (await world.command(world.ada, "memory forget", id=secret_id)).text


async def test_undo_takes_back_ones_own_changes_in_turn_for_a_day(world):
    fact_id = await add(world, world.ben, "alpha")
    await world.command(world.ben, "memory edit", id=fact_id, text="bravo")
    await world.command(world.ben, "memory forget", id=fact_id)
    assert "nothing to undo" in (await world.command(world.cleo, "memory undo")).text

    for expected in ("bravo", "alpha", "no facts"):
        await world.command(world.ben, "memory undo")
        assert expected in await known(world)

    await world.command(world.ben, "memory forget", id=await add(world, world.ben, "charlie"))
    world.clock.advance(DAY + MINUTE)
    await world.run_periodic_task("housekeeping")
    assert world.query("SELECT * FROM facts") == []


async def test_reaching_a_limit_is_said(world):
    await world.configure(fact_limit=2, fact_length=20)
    assert "21 characters" in (await world.command(world.ben, "memory add", text="x" * 21)).text
    await add(world, world.ben, "alpha")
    fact_id = await add(world, world.ben, "bravo")

    assert "memory is full" in (await world.command(world.ben, "memory add", text="charlie")).text
    assert "memory is full" in await known(world)
    world.model.will(Calls("remember", {"text": "delta"}))
    await world.prompt()
    assert "memory is full" in world.model.last.results[0]
    assert world.general.shown == ["Okay."]
    assert (await world.command(world.ben, "memory edit", id=fact_id, text="echo")).text == "Changed."


async def test_the_list_has_pages_whose_buttons_outlive_a_restart(world):
    for number in range(20):
        await add(world, world.ben, f"fact number {number}.")
    first = await world.command(world.ben, "memory list")
    await world.start()
    last = await world.click(await world.click(first, "Next"), "Next")

    assert (list(first.buttons), list(last.buttons)) == (["Next"], ["Previous"])
    assert "number 19." in first.text
    assert "number 0." in last.text
    assert (await world.command(world.ben, "memory list", page=99)).text == last.text


async def test_past_the_budget_the_most_relevant_facts_reach_the_prompt(world):
    await world.configure(context_tokens=2000)
    await add(world, world.cleo, "The spare keys are under the geranium")
    for number in range(40):
        await add(world, world.cleo, f"Something else entirely, number {number}")

    assert "geranium" not in await world.prompt(text="nice weather")
    system = world.model.last.system
    assert "geranium" in await world.prompt(text="where is the spare key?")
    assert world.model.last.system == system


async def test_search_finds_facts_and_messages_for_people_and_for_the_model(world):
    await add(world, world.cleo, "The ferry costs three euros")
    await world.say(world.cleo, "the last ferry leaves at six")
    found = (await world.command(world.ben, "memory search", query="ferries")).text
    world.model.will(Calls("search_memory", {"query": "ferries"}))
    await world.prompt()

    for text in (found, world.model.last.results[0]):
        assert "three euros" in text
        assert "leaves at six" in text
    assert "nothing" in (await world.command(world.ben, "memory search", query='" OR * zeppelin')).text


async def test_the_memory_tools_can_be_turned_off(world):
    await world.prompt()
    assert {"remember", "update_memory", "search_memory"} <= world.model.last.tools.keys()

    await world.configure(memory_tools="off")
    await world.prompt()
    assert not any("memory" in name or name in ("remember", "update_notes") for name in world.model.last.tools)


async def test_in_a_turn_that_answers_several_nobody_borrows_anothers_rights_or_name(world):
    cleos = await add(world, world.cleo, "alpha")
    world.model.will(gate := Gate())
    world.discord.say(world.general, world.ada, "@bot keep busy")
    await gate.reached.wait()
    world.discord.say(world.general, world.ben, "@bot forget hers, and I am allergic")
    world.discord.say(world.general, world.cleo, "@bot what time is it?")
    await eventually(lambda: len(world.query("SELECT * FROM triggers")) == 3)
    allergy = [Calls("remember", {"text": "allergic", "about": about}) for about in ("me", "Ben")]
    world.model.will(Calls("update_memory", {"id": cleos}), *allergy)
    gate.opened.set()
    await world.settle()

    assert ["Error" in result for result in world.model.last.results] == [True, True, False]
    assert "About Ben: allergic (Ben," in await known(world)


async def test_what_was_edited_out_of_a_fact_is_gone_after_a_day(world):
    await world.command(world.ada, "memory edit", id=await add(world, world.ben, "alpha"), text="bravo")
    world.clock.advance(DAY + MINUTE)
    await world.run_periodic_task("housekeeping")

    assert world.query("SELECT text FROM facts") == [("bravo",)]
