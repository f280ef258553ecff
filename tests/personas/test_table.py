"""An evening at a role-play table: who carries the story on, and what each persona is told about its turn."""

from tests.personas.troupe import answered_by, posts


def may_stay_silent(request):
    return any(tool["function"]["name"] == "stay_silent" for tool in request.body["tools"])


async def test_personas_that_are_called_must_answer_and_others_may_let_players_talk(world):
    await world.configure(persona_hand_ons=0)
    for text, is_a_call in {
        "Otto and Mira, what is for dinner?": True,
        "hey otto & pia: dinner": True,
        "what is for dinner, Otto and Mira?": True,
        '*bows low* "Mira, I am yours."': True,
        "*bows low to Mira*": False,
        "(( Otto and Mira are my favourites ))": False,
    }.items():
        count = len(await answered_by(world, text))
        assert count, text
        for request in world.model.requests[-count:]:
            assert may_stay_silent(request) is not is_a_call, text
            assert ("out of character" in request.text) is not is_a_call, text
            assert "Nobody addressed you" not in request.text


async def test_a_persona_knows_the_others_in_its_story_and_acts_for_no_player(world):
    await world.command(world.cleo, "persona play", name="Lyra", description="An elf.")
    world.model.will('The door opens.\n\nBen: "Who goes there?"\n\n**Lyra:** *draws her bow*')
    await world.say(world.ben, "Mira, open it")
    assert posts(world.general)[-1] == ("Mira", "The door opens.")
    assert "@Name" not in world.model.last.text

    await world.say(world.ben, "Mira and Otto, go in")
    mira, otto = world.model.requests[-2:]
    assert "their own replies: Otto.]\n[To have one of them speak next" in mira.text
    assert "their own replies: Mira.]" in otto.text
    assert "Pia" not in mira.text + otto.text

    await world.configure(persona_hand_ons=0)
    await world.say(world.ben, "Pia, follow them")
    assert "their own replies: Mira, Otto.]" in world.model.last.text
    assert "@Name" not in world.model.last.text


async def test_where_every_post_is_answered_the_story_goes_on_with_whoever_spoke_last(world):
    await world.command(world.ada, "persona edit", name="Mira", greetings="Ahoy.")
    await world.configure(reply_mode="always")
    await world.command(world.ben, "persona greet", name="Mira")
    for text, expected in (
        ("*waves*", "Mira"),
        ("Otto, soup please", "Otto"),
        ("*eats*", "Otto"),
        ("@bot what time is it?", "Kith"),
        ("and the date?", "Kith"),
        ("Pia, speak", "Pia"),
    ):
        assert await answered_by(world, text) == [expected], text

    await world.command(world.ada, "access deny", member=world.cleo, persona="Pia")
    assert await answered_by(world, "*listens*", world.cleo) == ["Kith"]
    assert "reply_mode" not in (await world.command(world.ada, "persona default", name="Kith")).text
    await world.say(world.ben, "Otto, more")
    assert await answered_by(world, "*eats on*") == ["Kith"]
    await world.configure(reply_mode="words")
    assert "reply_mode always" in (await world.command(world.ada, "persona default", name="Mira")).text
