from zoneinfo import ZoneInfo

from bot.core.clock import DAY, MINUTE, to_datetime
from tests.transfer.command_line import run


async def test_an_export_of_a_chat_that_the_bot_is_in_adds_only_what_it_did_not_hear(family, tmp_path):
    clock, heard = family.world.clock, ["dinner at eight?", "ok", "bring wine", "ok"]
    for text in heard:
        clock.advance(2 * MINUTE)
        await family.say(family.ben, text)
    said = family.world.query("SELECT sent_at, text FROM messages WHERE rule <> 'own_message' ORDER BY seq")
    earlier = ((said[0][0] - DAY) // MINUTE * MINUTE, "before the bot came")
    lines = (
        f"{to_datetime(at, ZoneInfo('Asia/Tokyo')):%d/%m/%Y, %H:%M} - Ben: {text}\n" for at, text in [earlier, *said]
    )
    (file := tmp_path / "WhatsApp Chat with Us.txt").write_text("".join(lines))

    for _ in range(2):
        await run(family.world, "import", file, "--group", "Family", "--date-order", "dmy")

    assert family.world.query("SELECT sent_at, text FROM messages ORDER BY sent_at") == [earlier, *said]
    assert len(family.world.query("SELECT id FROM conversations")) == 1


async def test_an_export_does_not_bring_back_a_forgotten_message_or_its_answer(family, tmp_path):
    world, said = family.world, []
    world.model.will("Noted: **4711**.")
    for text in ("dinner at eight?", "ok", "bring wine", "@bot the door code is 4711"):
        world.clock.advance(3 * MINUTE)
        message = await family.say(family.ben, text)
        said.append((world.clock(), "Ben", text))
    said.append((world.clock() + MINUTE, "Kith", "Noted: *4711*."))
    await family.say(family.ben, "/forget", reply_to=message)
    said.append((world.clock() + 5 * MINUTE, "Ben", "while the bot was away"))
    lines = (f"{to_datetime(at, ZoneInfo('Asia/Tokyo')):%d/%m/%Y, %H:%M} - {who}: {text}\n" for at, who, text in said)
    (file := tmp_path / "WhatsApp Chat with Us.txt").write_text("".join(lines))

    await run(world, "import", file, "--group", "Family", "--date-order", "dmy")

    stored = [text for (text,) in world.query("SELECT text FROM messages ORDER BY sent_at")]
    assert stored == ["dinner at eight?", "ok", "bring wine", "while the bot was away"]
