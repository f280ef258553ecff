"""Personas under their own names and faces on Discord."""

import io

import pytest
from PIL import Image

from bot.platforms.discord import avatars, webhook_sender
from tests.personas.troupe import answered_by, picture, posts, swipe
from tests.support.discord_objects import FORUM, MANAGE_WEBHOOKS, PUBLIC_THREAD, TEXT, File
from tests.support.discord_webhooks import MOST_WEBHOOKS
from tests.support.loopback import eventually
from tests.support.model import Finishes, Gate


async def test_all_share_one_webhook_whose_token_is_sealed_and_each_wears_its_own_avatar(world):
    await world.command(world.ada, "persona edit", name="Mira", avatar=File("m.jpg", picture("black")))
    await world.command(world.ada, "persona edit", name="Pia", avatar_url="https://pictures.example/pia.png")

    await world.say(world.ben, "Mira, Otto, Pia?")
    await world.start()
    await world.say(world.ben, "Mira?")

    mira, otto, pia, again = (message.avatar for message in world.general.replies)
    assert Image.open(io.BytesIO(mira)).getpixel((0, 0)) == (0, 0, 0, 255)
    assert (otto, pia, again) == (avatars.PLAIN_AVATAR, "https://pictures.example/pia.png", mira)
    [webhook] = world.discord.api.webhooks.all.values()
    assert world.query("SELECT id FROM discord_webhooks") == [(webhook.id,)]
    assert webhook.token.encode() not in world.stored_bytes()
    assert world.discord.api.calls.count("create_emoji") == 1


async def test_an_avatar_is_uploaded_once_makes_room_for_itself_and_never_costs_a_reply(world, monkeypatch):
    monkeypatch.setattr(avatars, "MOST_EMOJI", 2)
    api, deck = world.discord.api, world.discord.channel(world.server, "deck")
    api.webhooks.emoji["1"] = ("the_operators_own", b"")
    for name, colour in (("Mira", "black"), ("Otto", "white"), ("Pia", "red")):
        await world.command(world.ada, "persona edit", name=name, avatar=File("a.jpg", picture(colour)))
    world.discord.say(deck, world.ben, "Mira?")
    await world.say(world.ben, "Mira, Otto?")
    api.fail("create_emoji", 400, 50035)
    await world.say(world.ben, "Pia?")

    mira, otto, pia = (message.avatar for message in world.general.replies)
    assert [Image.open(io.BytesIO(each)).getpixel((0, 0))[0] for each in (mira, otto)] == [0, 255]
    assert (deck.replies[0].avatar, pia, api.calls.count("create_emoji")) == (mira, avatars.PLAIN_AVATAR, 3)
    assert list(api.webhooks.emoji) == ["1"]


@pytest.mark.parametrize("kind", [TEXT, FORUM])
async def test_row_9_a_thread_uses_its_parents_webhook_to_post_edit_and_delete(world, kind):
    parent = world.discord.channel(world.server, "tales", kind)
    thread = world.discord.channel(world.server, "a tale", PUBLIC_THREAD, parent)
    world.model.will("word " * 600)
    await world.say(world.ben, "Mira?", thread)
    assert [name for name, _ in posts(thread)] == ["Mira", "Mira"]
    await world.start()

    await swipe(world, thread.replies[-1], "↻")
    assert posts(thread) == [("Mira", "Okay.")]
    await swipe(world, thread.replies[-1], "◀")

    assert " ".join(thread.shown).split() == ["word"] * 600
    assert parent.messages == []
    assert [each.channel for each in world.discord.api.webhooks.all.values()] == [parent]


async def test_a_reply_that_shrinks_to_fewer_messages_has_not_failed(world):
    world.model.will("word " * 600)
    await world.say(world.ben, "Mira?")
    for label in ("↻", "◀", "▶"):
        await swipe(world, world.general.replies[-1], label)
    world.model.will("".join(f"Musing {number}. " for number in range(300)), gate := Gate(), "</think>Aye.")
    world.discord.say(world.general, world.ben, "Otto and Pia?")
    await eventually(lambda: len(world.general.replies) == 3)
    gate.opened.set()
    await world.settle()

    assert posts(world.general) == [("Mira", "Okay."), ("Otto", "Aye."), ("Pia", "Okay.")]
    assert "broke off" not in world.model.last.text
    assert world.query("SELECT DISTINCT state FROM turns") == [("done",)]


async def test_row_10_a_name_that_will_not_do_is_refused_at_once(world):
    for name in ("Discord Pal", "CLYDE", "everyone", "kith", "mira", "a: b", "@x", "…", "x" * 65):
        created = await world.command(world.ada, "persona create", name=name, prompt="Hm.")
        renamed = await world.command(world.ada, "persona edit", name="Pia", new_name=name)

        assert created.text == renamed.text
    assert world.query("SELECT name FROM personas ORDER BY name") == [("Mira",), ("Otto",), ("Pia",)]


@pytest.mark.parametrize("obstacle", ["name", "cap", "permission"])
async def test_row_10_on_a_refusal_the_bot_posts_with_a_prefix_and_can_still_swipe(world, obstacle):
    name = "Nowhere" if obstacle == "name" else "Otto"
    await world.command(world.ada, "persona edit", name="Otto", new_name=name)
    for _ in range(MOST_WEBHOOKS if obstacle == "cap" else 0):
        world.discord.api.webhooks.add(world.general)
    if obstacle == "permission":
        world.server.bot_may &= ~MANAGE_WEBHOOKS
        world.discord.join(world.server)
    world.model.will("x" * 2000)
    await world.say(world.ben, f"{name}?")
    assert [text.partition(" ")[0] for text in world.general.shown] == [f"**{name}:**"] * 2
    assert world.discord.api.calls.count("create_webhook") <= 1
    await world.start()

    await swipe(world, world.general.replies[-1], "↻")

    assert posts(world.general) == [("kithbot", f"**{name}:** Okay.")]
    assert await answered_by(world, "oh?", reply_to=world.general.replies[0]) == [name]


@pytest.mark.parametrize("fate", ["deleted", "moved"])
async def test_a_webhook_that_an_admin_has_taken_is_replaced(world, fate):
    webhooks, other = world.discord.api.webhooks, world.discord.channel(world.server, "other")
    for _ in range(2):
        await world.say(world.ben, "Mira?")
    [old] = webhooks.all.values()
    webhooks.all.clear() if fate == "deleted" else webhooks.move(old, other)

    await world.say(world.ben, "Otto?")

    assert (posts(world.general)[-1], other.messages) == (("Otto", "Okay."), [])
    assert await answered_by(world, "oh?", reply_to=world.general.replies[0]) == ["Mira"]


@pytest.mark.parametrize("takes_effect", [True, False])
async def test_a_server_error_neither_doubles_nor_loses_a_post(world, monkeypatch, takes_effect):
    monkeypatch.setattr(webhook_sender, "UNCONFIRMED_WAIT_SECONDS", 0)
    await world.say(world.ben, "Mira?")
    world.discord.api.fail("execute_webhook", 502, takes_effect=takes_effect)

    await world.say(world.ben, "Mira, Otto?")

    assert posts(world.general) == [("Mira", "Okay."), ("Mira", "Okay."), ("Otto", "Okay.")]
    assert world.query("SELECT DISTINCT state FROM turns") == [("done",)]


@pytest.mark.parametrize("came_to", ["the record", "the send", "the note of the send"])
async def test_recovery_finishes_in_the_post_that_was_begun_or_makes_the_one_that_was_not(world, came_to):
    world.model.will("Rum.")
    world.model.will("Well, ", "I say ", gate := Gate())
    world.discord.say(world.general, world.ben, "Mira, Otto, Pia?")
    await gate.reached.wait()
    await eventually(lambda: len(world.query("SELECT 1 FROM reply_parts")) == 2)
    await world.kill()
    if came_to != "the record":
        await world.execute(f"DELETE FROM reply_parts WHERE platform_id = '{world.general.replies[-1].id}'")
    if came_to == "the note of the send":
        world.general.messages.pop()
    world.model.will("Soup.")

    await world.start()

    assert posts(world.general) == [("Mira", "Rum."), ("Otto", "Soup."), ("Pia", "Okay.")]


async def test_a_post_that_a_moderator_deletes_leaves_the_timeline(world):
    world.model.will("A rude word.")
    await world.say(world.ben, "Mira?")

    world.discord.delete(world.general.replies[0])

    assert "rude" not in await world.prompt()


async def test_our_post_is_not_taken_for_a_proxys_copy_of_what_an_opted_out_member_said(world):
    await world.command(world.cleo, "privacy optout")
    await world.say(world.cleo, "Okay.")
    await world.say(world.ben, "Mira?")

    assert await answered_by(world, "oh?", reply_to=world.general.replies[0]) == ["Mira"]
    assert "Mira: Okay." in await world.prompt()


async def test_emoji_and_stickers_follow_discords_events(world):
    server = world.server
    server.stickers["77"] = "wave"
    emoji = [{"id": "55", "name": "arr", "available": True}, {"id": "56", "name": "lost", "available": False}]
    world.discord.emit("GUILD_EMOJIS_UPDATE", {"guild_id": server.id, "emojis": emoji})
    world.discord.emit("GUILD_STICKERS_UPDATE", {"guild_id": server.id, "stickers": [server.sticker_json("77")]})
    world.model.will("Yo :arr: `:arr:` :lost:")

    await world.say(world.ben, "Mira?")

    assert world.general.shown == ["Yo <:arr:55> `:arr:` :lost:"]
    assert (":arr:" in world.model.last.system, ":lost:" in world.model.last.system) == (True, False)
    assert "wave" in str(world.model.last.tools)
    world.discord.emit("GUILD_EMOJIS_UPDATE", {"guild_id": server.id, "emojis": []})
    await world.say(world.ben, "Mira?")
    assert ":arr:" not in world.model.last.system


async def test_a_personas_reply_is_continued_and_edited_in_its_own_message(world):
    world.model.will("The sea was ca", Finishes("length"))
    await world.say(world.ben, "Mira?")
    [reply] = world.general.replies
    world.model.will("Mira: The sea was calm.")
    await swipe(world, reply, "Continue")
    assert posts(world.general) == [("Mira", "The sea was calm.")]

    await world.submit(await world.menu(world.ada, reply, "Edit reply"), text="It was rough.")
    await world.settle()
    assert posts(world.general) == [("Mira", "It was rough.\n\n✏️ *Edited by Ada*")]
