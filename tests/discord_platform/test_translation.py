import pytest

from bot.core.clock import DAY
from repositories.audience.predicate import AccessLevel
from tests.support.discord_objects import FORUM, LONG_AGO, PRIVATE_THREAD, PUBLIC_THREAD, TEXT


async def test_markup_is_made_readable(world):
    hidden = world.discord.channel(world.server, "mods-only", is_hidden=True)
    text = (
        f"<@{world.cleo.id}> <a:wave:12> in <#{world.general.id}> <#{hidden.id}> <t:1700000000:R> </config set:5> <@9>"
    )

    assert (await world.prompt(text=text)).endswith(
        "Ben: @Kith @Cleo :wave: in #general #unknown 2023-11-14 22:13 UTC /config set @unknown"
    )


async def test_forwards_embeds_files_and_stickers_become_text(world):
    snapshot = {"type": 0, "content": "Kith said so", "embeds": [], "attachments": [], "timestamp": LONG_AGO}
    await world.say(
        world.cleo,
        "",
        message_reference={"type": 1, "channel_id": "1", "message_id": "2"},
        message_snapshots=[{"message": snapshot | {"edited_timestamp": None}}],
        embeds=[{"title": "Tides", "description": "High at six", "fields": [{"name": "Port", "value": "Faro"}]}],
        attachments=[{"id": "3", "filename": "map.png", "size": 1, "url": "", "proxy_url": ""}],
        sticker_items=[{"id": "4", "name": "gull", "format_type": 1}],
    )
    assert world.model.requests == []

    assert (
        "Cleo: [forward] Kith said so\n  [embed] Tides\n  High at six\n  Port: Faro\n"
        "  [attachment] map.png\n  [sticker] gull"
    ) in await world.prompt()


async def test_a_link_preview_that_comes_later_is_seen(world):
    message = await world.say(world.cleo, "https://example.com")
    message.extra["embeds"] = [{"title": "An example"}]
    world.discord.announce(message, "MESSAGE_UPDATE")

    assert "[embed] An example" in await world.prompt()


async def test_discords_notices_and_answers_to_commands_are_not_part_of_the_conversation(world):
    await world.command(world.ben, "reset")
    await world.say(world.cleo, "Kith thread", type=18)
    await world.start()

    prompt = await world.prompt()
    assert "afresh" not in prompt
    assert "Kith thread" not in prompt


@pytest.mark.parametrize(
    ("parent_kind", "kind"), [(TEXT, PUBLIC_THREAD), (TEXT, PRIVATE_THREAD), (FORUM, PUBLIC_THREAD)]
)
async def test_a_thread_or_forum_post_is_a_conversation_of_its_own(world, parent_kind, kind):
    parent = world.discord.channel(world.server, "parent", parent_kind)
    thread = world.discord.channel(world.server, "topic", kind, parent)
    await world.say(world.cleo, "in the thread", thread)

    assert "in the thread" in await world.prompt(thread)
    assert (thread.shown, parent.shown) == (["Okay."], [])
    assert "'topic'" in world.model.last.system


async def test_without_the_history_permission_it_answers_without_replying(world):
    world.discord.api.fail("send", 400, 160002)
    await world.prompt()

    [reply] = world.general.replies
    assert reply.reply_to is None


async def test_a_renamed_server_is_called_by_its_new_name(world):
    await world.prompt()
    world.server.name = "Marina"
    world.discord.emit("GUILD_UPDATE", world.server.json())

    assert "'Marina'" in await world.prompt()
    assert "Group: Marina" in (await world.command(world.ben, "status")).text


async def test_who_can_read_a_conversation_follows_discord(world):
    async def is_open(channel):
        return "is open" in (await world.command(world.ada, "status", channel)).text

    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    under_hidden = world.discord.channel(world.server, "a", PUBLIC_THREAD, hidden)
    public = world.discord.channel(world.server, "b", PUBLIC_THREAD, world.general)
    private = world.discord.channel(world.server, "c", PRIVATE_THREAD, world.general)
    channels = [world.general, public, hidden, under_hidden, private]
    assert [await is_open(channel) for channel in channels] == [True, True, False, False, False]

    world.discord.set_hidden(world.general, True)
    await world.settle()
    assert world.query(f"SELECT id FROM conversations WHERE access = {AccessLevel.PUBLIC:d}") == []


async def test_a_thread_sees_the_message_it_was_started_from_for_as_long_as_that_exists(world):
    original = await world.say(world.cleo, "Kith, alpha")
    world.clock.advance(DAY)
    thread = world.discord.channel(world.server, "topic", PUBLIC_THREAD, world.general)
    thread.id = original.id
    world.discord.channels[thread.id] = thread
    world.discord.emit("THREAD_CREATE", thread.json())
    reference = world.general.where | {"message_id": original.id}
    await world.say(world.ben, "", thread, type=21, message_reference=reference, referenced_message=original.json())
    assert thread.shown == []
    assert "Cleo: Kith, alpha" in await world.prompt(thread)

    world.discord.delete(original)
    assert "alpha" not in await world.prompt(thread)
