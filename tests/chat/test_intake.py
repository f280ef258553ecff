"""A conversation's events wait for one another, and for nothing else that is slow or broken."""

import asyncio

import pytest

from bot.chat.history.missed import MissedMessageReader
from bot.platforms.discord.platform import DiscordPlatform
from repositories.db.database import StorageError
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate


def texts(world):
    return [text for (text,) in world.query("SELECT text FROM messages ORDER BY seq")]


def hold_up_sends(monkeypatch):
    gate, send = Gate(), DiscordPlatform.send

    async def slow_send(*arguments, **options):
        gate.reached.set()
        await gate.opened.wait()
        return await send(*arguments, **options)

    monkeypatch.setattr(DiscordPlatform, "send", slow_send)
    return gate


async def test_a_slow_notice_of_an_edit_holds_up_no_message_and_no_deletion(world, monkeypatch):
    secret = await world.say(world.cleo, "the code is zanzibar")
    world.model.will(Calls("update_notes", {"key": "shopping", "value": "bread"}))
    request = await world.say(world.ben, "Kith, add bread")
    gate = hold_up_sends(monkeypatch)
    world.discord.edit(request, "Kith, add cheese")
    await eventually(gate.reached.is_set)

    world.discord.delete(secret)
    world.discord.say(world.general, world.ada, "lunch?")
    await eventually(lambda: "lunch?" in texts(world) and secret.text not in texts(world))

    gate.opened.set()
    await world.settle()
    assert "a change to the notes" in world.general.shown[-1]


async def test_a_slow_notice_in_an_unmapped_conversation_does_not_hold_its_lock(stage, monkeypatch):
    await stage.start(AUTO_MAP="none")
    gate = hold_up_sends(monkeypatch)
    stage.discord.say(stage.general, stage.ben, "@bot hi")
    await eventually(gate.reached.is_set)

    await eventually(asyncio.create_task(stage.bot.intake.catch_up(f"discord:{stage.general.id}")).done)

    gate.opened.set()
    await stage.settle()
    assert len(stage.general.shown) == 1


@pytest.mark.parametrize("kept", [[], ["the code is withdrawn"]], ids=["deletion", "edit"])
async def test_words_are_taken_back_even_while_what_was_missed_cannot_be_stored(world, monkeypatch, kept):
    async def fail(*_):
        raise StorageError("database or disk is full")

    secret = await world.say(world.ben, "the code is zanzibar")
    monkeypatch.setattr(MissedMessageReader, "read", fail)
    world.bot.intake.mark_out_of_date(f"discord:{world.general.id}")
    if kept:
        world.discord.edit(secret, *kept)
    else:
        world.discord.delete(secret)
    await world.settle()

    assert texts(world) == kept
