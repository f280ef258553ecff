"""Personas in a web chat."""

from tests.personas.troupe import PROMPTS, own_lines, speaker


def shown(events):
    return list({each["id"]: each["text"] for each in events if each["type"] == "message"}.values())


async def test_a_round_a_retry_and_a_greeting_each_come_under_the_personas_name(owner, stage):
    for name, prompt in PROMPTS.items():
        await stage.command(stage.ada, "persona create", name=name, prompt=prompt, greetings="Hello, {{user}}.")
    for words in ("Soup. Pia?", "Rum.", "Squawk.", "Crackers."):
        stage.model.will(words)

    events = await owner.say("Ines", "Otto and Mira, dinner?")

    assert (shown(events), events[-1]["state"]) == (
        ["**Otto:** Soup. Pia?", "**Mira:** Rum.", "**Pia:** Squawk."],
        "done",
    )
    assert shown(await owner.say("Ines", "/retry")) == ["**Pia:** Crackers.\n\n*Version 2 of 2*"]
    assert shown(await owner.say("Ines", "/persona greet Mira")) == ["**Mira:** Hello, Ines."]
    await owner.say("Ines", "and now?")
    assert (speaker(stage.model.last), own_lines(stage.model.last)) == ("Mira", ["Rum.", "Hello, Ines."])
    await owner.say("Ines", "@Kith what time is it?")
    assert speaker(stage.model.last) == "Kith"
    await owner.say("Ines", "/persona spotlight Otto")
    await owner.say("Ines", "and now?")
    assert speaker(stage.model.last) == "Otto"
