"""Telegram Desktop's export by itself. `tests/telegram/test_exports.py` joins it with the live chat."""

import io
import json
import zipfile

import pytest

from bot.core.clock import DAY
from tests.support.discord_objects import File
from tests.transfer.command_line import run
from tests.transfer.exports import checked
from tests.transfer.telegram_exports import (
    BASIC,
    START,
    SUPERGROUP,
    TOKEN,
    account,
    basic,
    bring,
    chat,
    encode,
    entry,
    notice,
)

MISSING = "(File not included. Change data exporting settings to download.)"
HTML = b'<!DOCTYPE html>\n<html>\n <head>\n  <meta charset="utf-8"/>\n<title>Exported Data</title>\n'


@pytest.fixture
def stage(stage):
    stage.more_variables["TELEGRAM_TOKEN"] = TOKEN
    return stage


def texts(world, where="1 = 1"):
    return [text for (text,) in world.query(f"SELECT text FROM messages WHERE {where} ORDER BY sent_at, seq")]


def replies(world):
    sql = """SELECT m.text, p.text FROM messages m LEFT JOIN messages p ON p.platform_id = m.reply_to
             WHERE m.reply_to IS NOT NULL"""
    return dict(world.query(sql))


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


async def test_messages_are_stored_as_they_would_have_been_live(stage):
    link = {"type": "text_link", "text": "the menu", "href": "https://example.org/m"}
    bare = {"type": "text_link", "text": "https://example.org", "href": "https://example.org"}
    answers = [{"text": "Sea", "voters": 2}, {"text": [{"type": "bold", "text": "Hills"}], "voters": 0}]
    point = {"latitude": 41.15, "longitude": -8.61}
    blocks = [{"type": "heading", "text": {"type": "plain", "text": "Plan"}}, {"items": [{"text": link}]}]
    cases = {
        "See the menu (https://example.org/m) now": {"text": ["See ", link, " ", {"type": "bold", "text": "now"}]},
        "https://example.org": {"text": [bare]},
        "a\x1bb \\x1B": {"text": "aESCAPEb \\x1B"},
        "Look\n[attachment] photo.jpg": {"text": "Look", "photo": "photos/photo_1@01-01-2024_10-00-00.jpg"},
        "[attachment] voice.ogg": {"file": "voice_messages/audio_1.ogg", "media_type": "voice_message"},
        "[attachment] lease.pdf": {"file": MISSING, "file_name": "lease.pdf"},
        "[attachment] old.pdf": {"file": "files/old.pdf"},
        "[attachment] file": {"file": MISSING},
        "[sticker] 😀": {"file": "stickers/s.webp", "media_type": "sticker", "sticker_emoji": "😀"},
        "[forward] The Post: news": {"text": "news", "forwarded_from": "The Post"},
        "[forward] Deleted Account: hi": {"text": "hi", "forwarded_from": None},
        "[closed poll] Where? (Sea: 2 / Hills: 0)": {
            "poll": {"question": "Where?", "closed": True, "answers": answers}
        },
        "[poll] Go? (Yes / No)": {"poll": {"question": "Go?", "answers": [{"text": "Yes"}, {"text": "No"}]}},
        "[location] Café\ngeo:41.15000,-8.61000": {"place_name": "Café", "location_information": point},
        "[contact] Dr Sá": {"contact_information": {"first_name": "Dr", "last_name": "Sá", "phone_number": "+351 9"}},
        "Plan\nthe menu (https://example.org/m)": {"rich_message": {"blocks": blocks}},
    }
    hearts = {"type": "emoji", "count": 3, "emoji": "❤", "recent": [{"from": "Rui", "from_id": "user12"}]}
    others = [
        notice(40, "invite_members"),
        {"id": 41, "type": "unsupported"},
        entry(42, "fixed", edited_unixtime=str(START + 50), reactions=[hearts, {"type": "paid", "count": 9}]),
        entry(43, "gone", reply_to_message_id=42) | {"from": None, "from_id": "user14"},
        entry(44, "anonymous", reply_to_message_id=42, reply_to_peer_id="channel5") | {"from_id": "channel700"},
        entry(45, "pick one", "Quiz", inline_bot_buttons=[[{"text": "A"}]], from_id="user15"),
        entry(46, "a gif", "Marta", inline_bot_buttons=[[{"text": "A"}]], via_bot="@gif"),
        notice(47, "set_messages_ttl", period=86400),
        entry(48, "for a day"),
        notice(49, "set_messages_ttl", period=0),
        entry(50, "for good"),
    ]
    document = chat([*(entry(number, **each) for number, each in enumerate(cases.values(), 2)), *others])

    printed = await bring(stage, encode(document).replace(b"ESCAPE", rb"\x1B"))

    assert texts(stage)[: len(cases)] == list(cases)
    assert "who joined: 3" in printed
    assert "such as stories: 1" in printed
    assert stage.query("SELECT id, home_id FROM conversations") == [(SUPERGROUP, SUPERGROUP)]
    assert stage.query("SELECT platform_id, sent_at, edited_at FROM messages WHERE text = 'fixed'") == [
        ("42", (START + 42) * 1000, (START + 50) * 1000)
    ]
    assert replies(stage) == {"gone": "fixed"}
    assert stage.query("SELECT text, expires_at - sent_at FROM messages WHERE expires_at > 0") == [("for a day", DAY)]
    assert set(stage.query("SELECT member_id, choice, weight FROM reactions")) == {
        ("telegram:12", "❤", 1),
        ("", "❤", 2),
    }
    assert set(stage.query("SELECT id, name, kind FROM members WHERE id <> 'telegram:11'")) == {
        ("telegram:14", "Deleted Account", "person"),
        (SUPERGROUP, "Ines", "person"),
        ("telegram:15", "Quiz", "bot"),
        ("telegram:5000000013", "Marta", "person"),
    }


async def test_commands_and_the_answers_to_them_stay_out(stage):
    typed = ["/model key openai secret", "/model_key@kith_bot secret", "@kith_bot /model key secret", "／privacy view"]
    typed += ["`/model key secret`", "\u200e/ model secret", [{"type": "bot_command", "text": "/model"}, " secret"]]
    said = [*((text, "Ines") for text in typed), ("a secret link", "Kith"), ("sk-secret-0123456789abcdef", "Ines")]
    said += [("/etc/hosts and/or /help", "Ines"), ("Yes,", "Kith"), ("that one.", "Kith")]
    entries = [entry(number, text, by) for number, (text, by) in enumerate(said, 1)]
    entries += [entry(60, "a secret that was asked for in the group", "Kith"), entry(61, "thanks")]
    entries += [entry(62, "a late secret", "Kith", reply_to_message_id=1)]

    await bring(stage, chat(entries, "bot_chat", 99, "Kith"))

    assert texts(stage) == ["/etc/hosts and/or /help", "Yes,", "that one.", "thanks"]
    assert texts(stage, "author_id = 'self'") == ["Yes,", "that one."]
    assert stage.query("SELECT id, is_direct FROM conversations") == [("telegram:11", 1)]


async def test_topics_have_conversations_with_the_readers_of_their_chat(world):
    def message(number, text, to=None):
        return entry(number, text, reply_to_message_id=to)

    first = [notice(2, "topic_created", title="Trips"), message(3, "Porto?", 2), message(4, "Yes", 3), message(5, "hi")]
    first += [message(6, "/poll", 2), message(7, "By train", 6), message(8, "At nine", 2), message(9, "Late", 8)]
    await bring(world, chat(first), "--restricted", group="Harbour")
    # It begins after the topic did, and a reply to what it lacks says nothing of its topic.
    later = [first[-1], message(10, "Booked", 2), notice(11, "topic_created", title="Gifts"), message(12, "Socks", 11)]
    assert "Added 2 of 3" in await bring(world, chat(later), group="Harbour")

    assert texts(world, f"conversation_id = '{SUPERGROUP}'") == ["hi"]
    assert texts(world, f"conversation_id = '{SUPERGROUP}:2'") == [
        "Porto?",
        "Yes",
        "By train",
        "At nine",
        "Late",
        "Booked",
    ]
    assert replies(world) == {"Yes": "Porto?", "By train": None, "Late": "At nine"}
    assert world.query(
        "SELECT name, home_id, parent_id, follows_id FROM conversations WHERE id LIKE 'tel%:%:%' ORDER BY 1"
    ) == [(name, SUPERGROUP, SUPERGROUP, SUPERGROUP) for name in ("Gifts", "Trips")]
    assert "Socks" not in str(await world.prompt(text="what about socks?"))


def as_seen_by(offset, lines):
    """One account's numbers for a basic group's messages: (text, author, second, position of what it replies to)."""
    return [
        entry(offset + position, text, by, at, reply_to_message_id=None if to is None else offset + to)
        for position, (text, by, at, to) in enumerate(lines)
    ]


TALK = [("ok", "Ines", 1, None), ("ok", "Ines", 1, None), ("ok", "Rui", 1, None), ("Lunch?", "Rui", 5, None)]
TALK += [("Soup", "Marta", 9, 3), ("At one", "Rui", 20, 4)]


@pytest.mark.parametrize("supergroup_first", [False, True])
async def test_each_members_export_and_the_supergroups_hold_the_same_messages(stage, supergroup_first):
    edited = [(text.replace("Soup", "Fish soup"), *rest) for text, *rest in TALK]
    upgraded = [*as_seen_by(-999_990_000, TALK), notice(1, "migrate_from_group", at=30), entry(2, "New home", at=31)]
    documents = [basic(as_seen_by(100, TALK[:5])), basic(as_seen_by(9000, edited)), chat(upgraded)]
    for document in reversed(documents) if supergroup_first else documents:
        await bring(stage, document)

    assert texts(stage) == [*(text for text, *_ in TALK), "New home"]
    assert replies(stage) == {"Soup": "Lunch?", "At one": "Soup"}
    assert len(stage.query("SELECT 1 FROM conversations")) == (1 if supergroup_first else 2)


async def test_of_a_whole_account_only_the_groups_own_chats_are_taken(stage):
    def private(kind, number, name):
        return chat([entry(1, "gossip"), entry(2, "gossip", "Rui")], kind, number, name)

    others = [
        private("personal_chat", 12, "Family"),
        private("saved_messages", 11, None),
        private("bot_chat", 99, "Kith"),
    ]
    others += [private("private_supergroup", 701, "Work")]
    ours, namesake = basic([entry(1, "Lunch?")]), private("private_group", 501, "Family")

    assert "whole Telegram account" in await bring(stage, account(*others, ours, namesake))
    assert "do not belong to this group: 4" in await bring(stage, account(*others, left=[ours]))
    ours["messages"].append(entry(2, "Soup"))
    assert "Added 1 of 2" in await bring(stage, account(namesake, *others, ours))
    assert "whole Telegram account" in await bring(stage, account(*others, namesake))
    assert b"gossip" not in stage.stored_bytes()
    assert stage.query("SELECT id FROM conversations UNION ALL SELECT id FROM members") == [(BASIC,), ("telegram:11",)]

    # By itself a private chat is taken, but never for the one that the other person has with the bot.
    [only] = json.loads(await bring(stage, others[0], "--json"))["conversations"]
    assert (only["id"], only["reach"]) == ("telegram-export:11+12", "restricted")


async def test_an_admin_imports_a_zip_in_another_platforms_chat_and_numbers_never_clash(world):
    forum = chat([entry(2, "hi"), notice(3, "topic_created", title="Trips"), entry(4, "Porto?", reply_to_message_id=3)])
    data = zipped({"Holiday/files/result.json": "{}" + " " * 100_000, "Holiday/result.json": encode(forum)})
    for added in (2, 0):
        answer = await world.command(world.ada, "import", file=File("Holiday.zip", data), confirm=True)
        assert f"Added {added} of 2" in answer.text
    assert set(world.query("SELECT id, follows_id FROM conversations WHERE id LIKE 'telegram%'")) == {
        ("telegram-export:-1000000000700", None),
        ("telegram-export:-1000000000700:3", "telegram-export:-1000000000700"),
    }

    await bring(world, chat([entry(2, "other"), entry(4, "chat", reply_to_message_id=2)], number=701), group="Clan")
    for added in (2, 0):
        printed = await bring(world, forum, "--map", f"{SUPERGROUP}=telegram:-1000000000701", group="Clan")
        assert f"Added {added} of 2" in printed
    assert texts(world, "conversation_id = 'telegram:-1000000000701'") == ["other", "hi", "chat", "Porto?"]


async def test_a_folder_is_read_without_its_media(stage, tmp_path):
    files = {"A/result.json": encode(basic([entry(1, "hi")])), "A/files/notes.txt": b"x", "A/files/a.zip": b"PK"}
    files |= {"A/stickers/a.json": b"{}", "B/messages.html": HTML, "B/files/notes.txt": b"x"}
    for name, content in files.items():
        (path := tmp_path / "exports" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    report = json.loads(await run(stage, "import", tmp_path / "exports", "--group", "Family", "--json"))

    assert (report["format"], report["added"], len(report["files"])) == ("telegram-desktop", 1, 1)
    assert ["Machine-readable JSON" in each["error"] for each in report["failed"]] == [True]


async def test_a_bad_file_is_refused_with_its_cause_and_changes_nothing(stage):
    sound = encode(basic([entry(1, "hi"), entry(2, "there")]))
    cases = [
        (sound[:-30], "cut off at line"),
        (encode(account(basic([entry(1, "hi")])))[:-20], "cut off at line"),
        (HTML, "HTML export"),
        (zipped({"ChatExport/messages.html": HTML}), "HTML export"),
        (zipped({"a/result.json": sound, "b/result.json": sound}), "more than one"),
        (zipped({"result.json": sound})[:-40], "cut off"),
        (account(), "holds no chat"),
        (basic([entry(1, "hi"), entry(2, date_unixtime="9" * 30)]), "messages[1].date_unixtime cannot be"),
        (basic([entry(1, "hi", date=None, date_unixtime=None)]), "messages[0].date is missing"),
        (basic([entry(1, "hi", from_id="someone")]), "messages[0].from_id cannot be"),
        (basic([7]), "messages[0] cannot be 7"),
        (basic([]) | {"id": None}, "id is missing"),
    ]
    for document, cause in cases:
        assert cause in await bring(stage, document)
    assert stage.query("SELECT 1 FROM groups") == []


async def test_an_old_export_has_the_ids_and_times_of_a_new_one(stage):
    old = {"id": 5, "type": "message", "date": "2023-11-14T22:13:25", "edited": "1970-01-01T00:00:00", "text": "hi"}
    old |= {"from": "Ines", "from_id": (1 << 32) + 11}

    assert "only local times" in await bring(stage, basic([old]) | {"id": (2 << 32) + 500})
    assert "Added 0 of 1" in await bring(stage, basic([entry(5, "hi")]))


def test_real_exports_are_read(shared_data):
    counts = {}
    for path in (shared_data / "telegram" / "exports").glob("*.json"):
        with checked(path.read_bytes()) as file:
            counts[path.stem] = file.counts["messages"]
            assert file.format == "telegram-desktop"
    assert counts == {"bot": 1, "private_group": 1, "public_supergroup": 1, "saved": 20, "users_test": 8}
