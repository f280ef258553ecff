"""A plugin's filters and posts, on every platform."""

import pytest

from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Matrix, Telegram
from tests.plugins.test_hooks import moderator

pytestmark = pytest.mark.parametrize("kind", [Discord, LinkedDevice, CloudApi, Matrix, Telegram])


async def test_filters_hold_both_ways_and_a_long_post_arrives_whole_and_once(on, chat, model):
    plugin, filtered, watched = moderator()

    @plugin.filter_reply
    async def soften(event):
        return event.text.replace("darn", "dear")

    @plugin.on_message
    async def recite(event):
        if event.text == "recite":
            await plugin.chat(event).post("**verse** " * 700)

    await on.world.start(plugins=[plugin])
    await on.settle()
    model.will("Oh darn", " me.")
    for text in ("@bot zanzibar", "@bot 4111", "recite"):
        await on.say(chat, "Ben", text)
        await on.settle()
    await on.world.start(plugins=[plugin])
    await on.settle()

    warning, reply, *verses = on.posts(chat)
    assert (warning, reply, " ".join(verses).count("verse")) == ("Not that word, Ben.", "Oh dear me.", 700)
    assert (len(filtered), len(watched), len(model.requests)) == (3, 2, 1)
    assert ("####" in model.last.text, "4111" in model.last.text, "zanzibar" in model.last.text) == (True, False, False)
