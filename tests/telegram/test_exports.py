"""An export and the live chat make one timeline, whichever comes first."""

import pytest

from bot.core.clock import MINUTE
from init.backups.restore import restore
from tests.support.database import only_on_sqlite
from tests.transfer.command_line import run
from tests.transfer.telegram_exports import bring, encode

KINDS = ["group", "supergroup"]


def exported(chat, offset=7000, earlier=None):
    """The chat as a member's Telegram Desktop writes it. Outside supergroups their numbers are `offset` further on."""
    kind = {"group": "private_group", "supergroup": "private_supergroup", "private": "bot_chat"}[chat.type]
    number = chat.members[-1].id if chat.type == "private" else -chat.id % 10**12
    messages = [_entry(each.json, offset - 10**9) for each in (earlier.messages if earlier else ())]
    messages += [_entry(each.json, 0 if chat.type == "supergroup" else offset) for each in chat.messages]
    return {"name": chat.name, "type": kind, "id": number, "messages": messages}


def _entry(message, offset):
    entry = {"id": message["message_id"] + offset, "date_unixtime": str(message["date"])}
    if topic := message.get("forum_topic_created"):
        return entry | {"type": "service", "action": "topic_created", "title": topic["name"]}
    if not message.keys() & {"text", "photo"}:
        return entry | {"type": "service"}
    entry |= {"type": "message", "from": message["from"]["first_name"], "from_id": f"user{message['from']['id']}"}
    entry |= {"text": message.get("text") or message.get("caption", ""), "photo": "a.jpg" * ("photo" in message)}
    if parent := message.get("reply_to_message"):
        entry["reply_to_message_id"] = parent["message_id"] + offset
    return entry


def timeline(world):
    sql = "SELECT name, text FROM messages JOIN members ON id = author_id ORDER BY sent_at, seq"
    return [f"{name}: {text}" for name, text in world.query(sql)]


def unheard(far, chat, user, text, **more):
    message = far.say(chat, user, text, **more)
    far.updates.pop()
    return message


async def enable(on, chat, line="group create Family"):
    on.world.clock.advance(MINUTE)
    on.far.set_status(chat, on.far.bot, "administrator")
    assert "now belongs" in await on.command(chat, "Olga", line)


@pytest.mark.parametrize("chat_type", [*KINDS, "upgraded"])
async def test_an_export_adds_only_what_the_bot_did_not_hear_and_may_keep(on, far, stage, model, chat_type):
    chat, ben = far.group("Family", on.people.values(), chat_type.replace("upgraded", "group")), on.people["Ben"]
    await on.say(chat, "Ben", "the spare key is under the blue pot")
    await on.say(chat, "Cleo", "from before her opt-out")
    regretted = await on.say(chat, "Ben", "forgotten before any import")
    await enable(on, chat)
    model.will("Hello Ben.", "It is 4711.")
    question = await on.say(chat, "Ben", "@bot hello")
    slip = await on.say(chat, "Ben", "@bot my code is 4711")
    for each in (slip, regretted):
        await on.answer_to(chat, "Ben", "/forget", reply_to=each)
    await on.command(chat, "Cleo", "privacy optout")
    await on.say(chat, "Cleo", "off the record")
    await on.edit(chat, "Ben", await on.say(chat, "Ben", "see you at eihgt"), "see you at eight")
    unheard(far, chat, ben, "first of one second", reply_to=question)
    stage.clock.advance(-1000)
    await on.say(chat, "Ben", "second of one second")
    earlier, chat = (chat, far.upgrade(chat)) if chat_type == "upgraded" else (None, chat)
    await on.settle()
    before = timeline(stage)

    assert "Added 2 of" in await bring(stage, exported(chat, 7000, earlier))
    assert "Added 0 of" in await bring(stage, exported(earlier or chat, 300))

    assert timeline(stage) == ["Ben: the spare key is under the blue pot", *before, "Ben: first of one second"]
    assert stage.query("SELECT id FROM conversations") == [(f"telegram:{chat.id}",)]
    assert stage.query(
        "SELECT q.text FROM messages m JOIN messages q ON q.platform_id = m.reply_to WHERE m.rule = 'imported'"
    ) == [("@Kith hello",)]
    await on.say(chat, "Ben", "@bot where is the spare key?")
    assert "under the blue pot" in model.last.text

    await on.command(chat, "Ben", "privacy erase", confirm=True)
    assert "Added 0 of" in await bring(stage, exported(chat, 7000, earlier))


@pytest.mark.parametrize("chat_type", KINDS)
async def test_the_live_chat_goes_on_from_an_import(on, far, stage, model, chat_type):
    chat, ben = far.group("Family", on.people.values(), chat_type), on.people["Ben"]
    old, regretted = [await on.say(chat, "Ben", text) for text in ("the ferry leaves at nine", "my code is 4711")]
    assert "/group select Family" in await bring(stage, exported(chat))
    await on.restart()
    await enable(on, chat, "group select Family")
    await stage.kill()
    waiting = far.say(chat, ben, "said while the bot was dwon")
    far.send_file(chat, ben, "photo", b"picture", "and this")
    await bring(stage, exported(chat, 300))
    await on.restart()

    await on.edit(chat, "Ben", waiting, "said while the bot was down")
    await on.answer_to(chat, "Ben", "/forget", reply_to=regretted)
    model.will("At nine.")
    await on.say(chat, "Cleo", "@bot is that so?", reply_to=old)
    assert "Added 0 of" in await bring(stage, exported(chat, 900))

    assert timeline(stage) == [
        "Ben: the ferry leaves at nine",
        "Ben: said while the bot was down",
        "Ben: and this\n[attachment] photo.jpg",
        "Cleo: @Kith is that so?",
        "Kith: At nine.",
    ]
    assert "Replying to Ben: the ferry" in model.last.text


async def test_an_admin_imports_a_forum_in_the_chat_and_a_linked_ones_topics_stay_its_own(on, far, stage, model):
    home, ben = await on.open("Family"), on.people["Ben"]
    forum = far.group("Parents", on.people.values())
    gifts = far.open_topic(forum, ben, "Gifts")
    await on.say(forum, "Ben", "the present is a red bicycle", topic=gifts)
    await enable(on, forum, "group select Family")

    far.send_file(
        forum, on.people["Olga"], "document", encode(exported(forum)), "/import confirm:true", file_name="r.json"
    )
    await on.settle()
    assert "Added 1 of" in far.private(on.people["Olga"]).shown[-1]

    await on.say(home, "Cleo", "@bot what is the present?")
    assert "bicycle" not in model.last.text
    await on.say(forum, "Ben", "@bot which colour?", topic=gifts)
    assert "Ben: the present is a red bicycle" in model.last.text


async def test_a_private_chat_with_the_bot_is_joined(on, far, stage, model):
    chat = far.private(on.people["Olga"])
    await on.say(chat, "Olga", "from before")
    await enable(on, chat, "group create Mine")
    await on.say(chat, "Olga", "hello")
    before = timeline(stage)

    await bring(stage, exported(chat), group="Mine")

    assert timeline(stage) == ["Olga: from before", *before]
    assert stage.query("SELECT id FROM conversations") == [(f"telegram:{chat.id}",)]


@pytest.mark.parametrize("way", ["unheard", pytest.param("restored", marks=only_on_sqlite), "exported", "imported"])
async def test_a_forgotten_message_stays_out_of_a_later_export(on, far, stage, tmp_path, way):
    """A basic group's export has other numbers, so it takes the message's time to keep it out."""
    chat, saved = far.group("Family", on.people.values(), "group"), tmp_path / "saved.zip"
    await enable(on, chat)
    await on.say(chat, "Ben", "hello")
    if way == "restored":
        await run(stage, "backup", saved)
    stage.clock.advance(MINUTE)
    slip = unheard(far, chat, on.people["Ben"], "4711") if way == "unheard" else await on.say(chat, "Ben", "4711")
    if way == "imported":  # as when an admin has brought the group's archive
        await stage.execute("UPDATE messages SET rule = 'imported'")

    assert "I have forgotten" in await on.answer_to(chat, "Ben", "/forget", reply_to=slip)
    if way == "restored":
        await stage.kill()
        await restore(saved, stage.data_dir, stage.clock())
    elif way == "exported":
        await run(stage, "export", saved, "--group", "Family")
        await stage.execute("DELETE FROM tombstones")
        await run(stage, "import", saved, "--group", "Family")

    assert "Added 0 of" in await bring(stage, exported(chat))
    assert timeline(stage) == ["Ben: hello"]


@pytest.mark.parametrize("brought", ["an archive", "a topic", "a member's file"])
async def test_an_import_does_not_take_the_numbers_of_messages_to_come(on, far, stage, tmp_path, brought):
    chat, other = (far.group(name, on.people.values()) for name in ("Family", "Cousins"))
    await enable(on, chat)
    await on.say(chat, "Cleo", "hello")
    topic = far.open_topic(other, on.people["Ben"], "Gifts") if brought == "a topic" else None
    for _ in range(20):
        unheard(far, other, on.people["Ben"], "elsewhere", topic=topic)
    if brought == "an archive":
        await bring(stage, exported(other), group="Cousins")
        await run(stage, "export", saved := tmp_path / "saved.zip", "--group", "Cousins")
        await run(stage, "import", saved, "--group", "Family", "--map", f"Cousins=telegram:{chat.id}")
    elif brought == "a topic":
        await bring(stage, exported(other), "--map", f"Gifts=telegram:{chat.id}")
    else:
        file = encode(exported(other) | {"id": exported(chat)["id"]})
        far.send_file(chat, on.people["Ben"], "document", file, "/import confirm:true", file_name="r.json")
        await on.settle()
        assert "numbered after the last one" in far.private(on.people["Ben"]).shown[-1]

    await on.say(chat, "Cleo", "still heard")

    texts = [text for (text,) in stage.query(f"SELECT text FROM messages WHERE conversation_id = 'telegram:{chat.id}'")]
    assert "still heard" in texts
    assert brought == "a member's file" or texts.count("elsewhere") == 20
