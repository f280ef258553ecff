"""Who answers, and in what order."""

import pytest

from tests.personas.troupe import answered_by, own_lines, posts, speaker, swipe
from tests.support.loopback import eventually
from tests.support.model import Gate, Refuses


async def test_names_trigger_words_and_the_default(world):
    await world.command(world.ada, "persona edit", name="pia", trigger_words="cracker, Mira's bird")
    for text, expected in {
        "admiral mirage": [],
        "want a CRACKER, otto?": ["Pia", "Otto"],
        "where is Mira's bird": ["Pia"],
        "Otto and Kith and Otto": ["Otto", "Kith"],
        "@bot Otto?": ["Otto"],
        "@bot hello": ["Kith"],
    }.items():
        assert await answered_by(world, text) == expected, text

    await world.command(world.ada, "persona default", name="Mira")
    await world.command(world.ada, "persona edit", name="Mira", new_name="Captain Mira")
    await world.configure(reply_mode="mentions", persona_speakers=1)
    assert await answered_by(world, "Otto?") == []
    assert await answered_by(world, "@bot hello") == ["Captain Mira"]
    assert await answered_by(world, "@bot Pia, Otto") == ["Pia"]


async def test_a_reply_goes_by_the_id_of_any_part_even_after_a_change_of_name(world):
    world.model.will("word " * 600)
    await world.say(world.ben, "Otto, go on")
    second_part = world.general.replies[1]
    await world.command(world.ada, "persona edit", name="Otto", new_name="Chef")
    await world.command(world.ada, "persona create", name="Otto", prompt="An impostor.")

    assert await answered_by(world, "what does Pia think?", reply_to=second_part) == ["Chef", "Pia"]


async def test_row_3_personas_that_call_each_other_stop_at_the_limit(world):
    world.model.responder = lambda request: ["@Otto, you?" if speaker(request) == "Mira" else "@Mira, you?"]

    assert await answered_by(world, "Mira?") == ["Mira", "Otto", "Mira"]
    await world.configure(persona_hand_ons=0)
    assert await answered_by(world, "Mira?") == ["Mira"]


async def test_row_3_neither_a_bots_reply_nor_our_own_posts_start_a_loop(world):
    await world.configure(answer_bots=True, reply_mode="always", persona_hand_ons=0)
    other = world.discord.user("Robo", is_bot=True)
    world.model.responder = lambda request: ["Otto! @bot"]
    await world.say(world.ben, "Mira?")

    assert await answered_by(world, "Mira, no you", other, reply_to=world.general.replies[0]) == []
    assert [await answered_by(world, "@bot Pia", other) for _ in range(4)] == [["Pia"]] * 3 + [[]]
    await world.start()
    assert len(world.model.requests) == 4
    assert world.query("SELECT name FROM members WHERE kind = 'bot'") == [("Robo",)]


async def test_mere_talk_of_one_that_has_spoken_hands_nothing_on(world):
    world.model.will("Ask Otto.")
    world.model.will("Mira is right.")

    assert await answered_by(world, "Mira?") == ["Mira", "Otto"]


async def test_access_rules_hold_for_names_hand_ons_spotlights_and_swipes(world):
    galley = world.discord.channel(world.server, "galley")
    await world.command(world.ben, "persona spotlight", galley, names="Pia")
    await world.say(world.ben, "Pia?")
    rules = await world.command(world.ada, "access allow", channel=galley, persona="otto")
    await world.command(world.ada, "access deny", member=world.ben, persona="Pia")
    world.model.responder = lambda request: ["@Otto @Pia"] if speaker(request) == "Mira" else ["Hm."]

    assert "Otto" in rules.text
    assert "persona_not_for_you" in (await world.click(world.general.replies[0], "↻", world.ben)).text
    assert await answered_by(world, "Otto, Pia, Mira?") == ["Mira"]
    assert await answered_by(world, "Mira?", world.cleo, galley) == ["Mira", "Otto", "Pia"]
    assert await answered_by(world, "@bot hello", channel=galley) == []
    assert "persona_not_here" in (await world.command(world.ben, "persona spotlight", names="Otto")).text


async def test_a_spotlight_is_one_members_in_one_conversation(world):
    assert "Pia, Otto" in (await world.command(world.ben, "persona spotlight", names="pia, otto")).text
    world.model.will("@Mira?")

    assert await answered_by(world, "@bot hello") == ["Pia", "Otto"]
    assert await answered_by(world, "Mira and Otto?") == ["Otto"]
    assert await answered_by(world, "Mira?") == []
    assert "spotlight" in (await world.command(world.ben, "why")).text
    assert await answered_by(world, "@bot hello", world.cleo) == ["Kith"]
    assert await answered_by(world, "Mira?", channel=world.discord.channel(world.server, "deck")) == ["Mira"]
    await world.command(world.ben, "persona spotlight", names="off")
    assert await answered_by(world, "Mira?") == ["Mira"]


async def test_questions_that_wait_get_the_personas_that_each_asked_for_once_the_round_is_over(world):
    world.model.will(gate := Gate(), "One.")
    world.discord.say(world.general, world.ben, "Mira and Otto?")
    await gate.reached.wait()
    for author, text in ((world.cleo, "Pia?"), (world.ada, "@bot hi"), (world.ben, "Pia!")):
        world.discord.say(world.general, author, text)
    await eventually(lambda: len(world.query("SELECT 1 FROM triggers")) == 4)
    gate.opened.set()
    await world.settle()

    assert [speaker(request) for request in world.model.requests] == ["Mira", "Otto", "Pia", "Kith"]


@pytest.mark.parametrize("ending", ["stop", "failure"])
async def test_a_stop_or_a_failure_ends_the_round(world, ending):
    world.model.will(*(("Well", gate := Gate()) if ending == "stop" else (Refuses(401),)))
    world.discord.say(world.general, world.ben, "Mira, Otto, Pia?")
    if ending == "stop":
        await gate.reached.wait()
        await world.command(world.ben, "stop")
    await world.settle()

    assert [speaker(request) for request in world.model.requests] == ["Mira"]
    assert world.query("SELECT id FROM turns WHERE finished_at IS NULL") == []


async def test_a_crash_between_two_turns_loses_neither(world):
    async def linger(outcome):
        gate.reached.set()
        await gate.opened.wait()

    gate = Gate()
    await world.start(effects=[linger])
    world.model.will("Over to Pia.")
    world.discord.say(world.general, world.ben, "Mira, Otto?")
    await gate.reached.wait()

    await world.start()

    assert posts(world.general) == [("Mira", "Over to Pia."), ("Otto", "Okay."), ("Pia", "Okay.")]


async def test_a_persona_that_is_removed_during_a_round_is_passed_over(world):
    world.model.will(gate := Gate(), "One.")
    world.discord.say(world.general, world.ben, "Mira, Otto, Pia?")
    await gate.reached.wait()
    await world.command(world.ada, "persona remove", name="Otto", confirm=True)
    gate.opened.set()
    await world.settle()

    assert [name for name, _ in posts(world.general)] == ["Mira", "Pia"]


async def test_a_retry_in_the_middle_of_a_round_sees_only_what_came_before(world):
    for words in ("Rum.", "Soup.", "Squawk.", "Stew, @Pia."):
        world.model.will(words)
    await world.say(world.ben, "Mira, Otto, Pia: dinner?")

    await swipe(world, world.general.replies[1], "↻")

    assert posts(world.general) == [("Mira", "Rum."), ("Otto", "Stew, @Pia."), ("Pia", "Squawk.")]
    assert (speaker(world.model.last), own_lines(world.model.last)) == ("Otto", [])
    assert "Mira: Rum." in world.model.last.text
    assert "Squawk" not in world.model.last.text


async def test_a_persona_has_its_own_model(world):
    await world.start(LLM_BACKGROUND_MODEL="other-model")
    listed = await world.suggest(world.ada, "model set", model="other")
    await world.command(world.ada, "model set", model=next(iter(listed)), persona="Otto")

    await world.say(world.ben, "Mira, Otto?")

    assert [request.body["model"] for request in world.model.requests] == ["test-model", "other-model"]
