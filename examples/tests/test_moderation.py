from pathlib import Path

PLUGIN = Path(__file__).parent.parent / "moderation.py"


async def test_a_banned_word_is_neither_answered_nor_remembered_even_if_it_is_edited_in(kith):
    await kith.start(PLUGIN)
    await kith.configure(moderation=True, banned_words="heck, darn*")

    await kith.ben.say("@Kith what the HECK")
    await kith.ben.say("darned cat")
    await kith.cleo.edit(await kith.cleo.say("nice day"), "heck of a day")
    assert kith.model.prompts == []
    assert kith.general.bot_texts == [
        "Ben, please mind your language. That is strike 1.",
        "Cleo, please mind your language. That is strike 1.",
    ]

    await kith.ben.ask("fancy a game of checkers?")
    assert not any(text in kith.model.last_prompt.text for text in ("HECK", "darned", "heck of"))
    assert (await kith.ada.command("/strikes")).text == "Ben: 2\nCleo: 1"
    assert (await kith.ben.command("/strikes")).is_error


async def test_a_reply_is_masked_before_anyone_sees_it_but_only_where_moderation_is_on(kith):
    await kith.start(PLUGIN)
    pub = kith.conversation("pub")
    await kith.configure(kith.general, moderation=True)
    await kith.ben.ask("heck, is no word banned yet?")
    await kith.configure(banned_words="heck")
    kith.model.will("Oh heck, no.", "Oh heck, no.")

    assert (await kith.ben.ask("is it raining?")).states == ["Oh ████, no."]
    assert (await kith.ben.ask("is it raining?", pub)).text == "Oh heck, no."
