"""Polling, and what the model sees of each kind of message."""

from functools import partial

import pytest

from bot.core.clock import MINUTE
from repositories.db.database import StorageError
from repositories.messages.timeline import TimelineRepository
from tests.actions.support import PNG
from tests.support.discord_objects import File
from tests.support.telegram_api import Refused


async def test_an_update_is_confirmed_only_once_it_is_stored(on, far, chat, monkeypatch):
    append, waiting = TimelineRepository.append, []

    async def fail_once(self, message):
        if not waiting:
            waiting.append(len(far.updates))
            raise StorageError("the disk is full")
        return await append(self, message)

    monkeypatch.setattr(TimelineRepository, "append", fail_once)
    for text in ("@bot one", "two"):
        far.say(chat, on.people["Ben" if "one" in text else "Olga"], text)
    await on.settle()

    assert (waiting, on.replies(chat)) == ([2], ["Okay."])
    assert "Olga: two" in await on.prompt(chat)


@pytest.mark.parametrize("status", [409, 429, 502])
async def test_polling_outlasts_an_outage_and_an_update_that_cannot_be_read(on, far, chat, status):
    pause = {"retry_after": 1} if status == 429 else {}
    far.api.faults["getUpdates"].append(Refused(status, "Trouble", **pause))
    far.emit("message", {"message_id": 1, "chat": {"id": "?"}})
    await on.settle()
    await on.say(chat, "Ben", "@bot hello")

    assert on.replies(chat) == ["Okay."]
    far.api.violations[:] = [each for each in far.api.violations if not each.startswith("getUpdates's result")]


@pytest.mark.parametrize("fault", [Refused(429, "Too Many Requests", retry_after=600), Refused(500, "Server Error")])
async def test_a_chat_that_cannot_be_looked_up_holds_up_nobody_and_has_no_admins_meanwhile(on, far, chat, stage, fault):
    far.set_status(chat, on.people["Ben"], "administrator")
    assert "is now" in await on.command(chat, "Ben", "config set", key="reply_mode", value="mentions")
    far.api.faults["getChatAdministrators"] += [fault] * 100
    stage.clock.advance(MINUTE)

    assert "Only an admin" in await on.command(chat, "Ben", "config set", key="reply_mode", value="always")
    await on.say(chat, "Ben", "@bot hello")
    assert (on.replies(chat), len(far.api.faults["getChatAdministrators"]) >= 98) == (["Okay."], True)

    far.api.faults.clear()
    stage.clock.advance(11 * MINUTE)
    assert "is now" in await on.command(chat, "Ben", "config set", key="reply_mode", value="always")


async def test_an_album_gets_one_reply_that_sees_it_all_however_it_arrives(on, far, chat, model, monkeypatch):
    ben, direct = on.people["Ben"], far.private(on.people["Olga"])
    await on.command(direct, "Olga", "group create", name="Mine")
    late = [partial(far.send_file, chat, ben, "photo", PNG, album="a")] * 5

    async def meanwhile(_):
        if late:
            late.pop()()

    monkeypatch.setattr("bot.platforms.telegram.updates.sleep", meanwhile)
    far.send_file(chat, ben, "photo", PNG, "@bot which is best?", album="a")
    await on.settle()
    for _ in range(6):  # in a private chat each would be a question
        far.send_file(direct, on.people["Olga"], "photo", PNG, album="b")
    await on.settle()

    prompts = [each.text for each in model.requests if each.tools]
    assert [each.count("[attachment] photo.jpg") for each in prompts] == [6, 6]
    assert "which is best?" in prompts[0].partition("[attachment]")[0]
    assert prompts[0].count("You have not seen") == 1
    assert (on.replies(chat), on.replies(direct)) == (["Okay."], ["Okay."])


async def test_each_kind_of_message_reads_as_text_and_notices_do_not(on, far, chat, model):
    ben, link = on.people["Ben"], {"type": "text_link", "offset": 7, "length": 4, "url": "https://example.org/a"}
    far.post(chat, ben, text="🎉 see here now", entities=[link])
    far.post(
        chat,
        ben,
        location=(place := {"latitude": 59.9, "longitude": 10.7}),
        venue={"location": place, "title": "Pier", "address": "Oslo"},
    )
    far.post(chat, ben, contact={"phone_number": "+4712345678", "first_name": "Dov"})
    far.post(chat, ben, dice={"emoji": "🎲", "value": 4})
    far.post(chat, ben, new_chat_members=[far.user("Newcomer").json])
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Mallory"}
    far.say(chat, on.people["Olga"], "/group unlink @bot Kith", forward_origin=origin)
    far.say(chat, ben, "true?", external_reply={"origin": origin}, quote={"text": "No school", "position": 0})
    far.say(chat, ben, "/retry@otherbot")
    far.say(chat, ben, "house rules", is_anonymous=True)
    await on.settle()
    assert model.requests == []

    prompt = await on.prompt(chat)
    for line in ("🎉 see here (https://example.org/a) now", "Pier", "geo:59.90000,10.70000", "[contact] Dov", "🎲 4"):
        assert line in prompt
    for line in ("[forward] Mallory: /group unlink", "/retry@otherbot", "Family: house rules", "Cleo: @Kith hello"):
        assert line in prompt
    assert "Ben: true?\n  [forward] Mallory: No school" in prompt
    assert not any(each in prompt for each in ("Newcomer", "4712345678"))


async def test_an_edit_that_changes_nothing_keeps_what_was_saved_and_runs_no_command_again(on, far, chat, stage):
    said, command = [await on.say(chat, "Ben", text) for text in ("@bot hi", "/memory add text:Tea at five")]
    for message in (said, command, chat.sent[0]):
        far.edit(message)
    await on.settle()

    assert stage.query("SELECT MAX(revision), COUNT(*) FROM messages") == [(0, 2)]
    assert stage.query("SELECT text FROM facts") == [("Tea at five",)]


async def test_a_file_that_telegram_will_not_give_to_bots_is_refused_with_the_cause(on, far, chat):
    about = {"file_name": "result.json", "file_size": 21 << 20}
    far.send_file(chat, on.people["Olga"], "document", b"{}", "/import", **about)
    await on.settle()
    assert "20 MB" in on.private_texts("Olga")[-1]

    await on.send_with_command(chat, "Olga", "docs add", File("rules.txt", b"No shoes on the carpet."))
    assert "rules.txt" in await on.command(chat, "Olga", "docs list")


async def test_the_menu_suits_the_role_and_the_language_and_is_set_only_when_it_changes(on, far):
    members, admins = (far.api.menus[scope, None] for scope in ("all_group_chats", "all_chat_administrators"))
    assert {"help", "forget", "remind"} <= members.keys() < admins.keys()
    assert far.api.menus["all_group_chats", "ja"]["help"] != members["help"]

    far.api.menus.clear()
    await on.restart()
    assert far.api.menus == {}
