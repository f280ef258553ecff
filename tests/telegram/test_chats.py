"""Groups, topics and private chats: what is enabled, who is an admin, and what a group keeps as a supergroup."""

import pytest

from bot.core.clock import DAY, MINUTE
from repositories.installation.chat_moves import CONVERSATION_TABLES
from tests.support.database import columns
from tests.support.loopback import eventually
from tests.support.model import Gate


async def test_nothing_is_kept_or_answered_until_an_owner_enables_the_chat(on, far, stage, model):
    group, direct = far.group("Theirs", [on.people["Ben"]]), far.private(on.people["Ben"])
    far.set_status(group, on.people["Ben"], "administrator")
    topic = far.open_topic(group, on.people["Ben"], "Secret plans")
    for chat, more in ((group, {}), (group, {"topic": topic}), (direct, {})):
        await on.say(chat, "Ben", "@bot the door code is 4711", **more)
        assert "now belongs" not in await on.answer_to(chat, "Ben", "/group create Mine", **more)

    assert "/group" in await on.answer_to(direct, "Ben", "/start")
    assert model.requests == []
    assert not any(words in stage.stored_bytes() for words in (b"door code", b"Secret plans"))
    assert {each.name for each in await stage.storage.unmapped_chats.unmapped()} == {"Theirs", "Ben"}


async def test_topics_are_enabled_moved_and_unlinked_with_their_chat(on, far, stage, model):
    chat = far.group("Family", on.people.values())
    far.set_status(chat, far.bot, "administrator")
    trips, food = (far.open_topic(chat, on.people["Ben"], name) for name in ("Trips", "Food"))
    assert "now belongs" in await on.answer_to(chat, "Olga", "/group@kithbot create Family", topic=trips)
    plan = await on.say(chat, "Ben", "the ferry to Oslo leaves at nine", topic=trips)
    await on.react(chat, "Cleo", plan, "👍")
    await on.answer_to(chat, "Ben", "/remind add when:in 5 minutes text:pack", topic=trips)

    model.will("At nine [m1].")
    await on.say(chat, "Cleo", "@bot when did Ben say the ferry to Oslo leaves?", topic=food)
    assert ("'Food'" in model.last.text, "replying" in model.last.text) == (True, False)
    assert chat.sent[-1].topic == food
    assert f"/{trips}/{plan.number})" in chat.sent[-1].markdown
    await on.say(chat, "Cleo", "@bot and?", topic=trips)
    assert "👍 ×1" in model.last.text

    await on.answer_to(chat, "Olga", "/group create Other")
    await on.say(chat, "Cleo", "@bot when did Ben say the ferry to Oslo leaves?", topic=trips)
    assert "at nine" not in model.last.text.lower()

    await on.answer_to(chat, "Olga", "/group unlink", topic=food)
    before = len(model.requests), len(chat.sent)
    stage.clock.advance(6 * MINUTE)
    await on.restart()
    for topic in (None, trips, food):
        await on.say(chat, "Cleo", "@bot hello", topic=topic)
    assert (len(model.requests), len(chat.sent)) == before


async def test_a_chain_of_replies_is_no_topic_and_a_renamed_topic_keeps_its_new_name(on, far, chat, stage, model):
    first = await on.say(chat, "Ben", "lunch?")
    await on.say(chat, "Cleo", "@bot yes?", reply_to=first)
    topic = far.open_topic(chat, on.people["Ben"], "Trips")
    far.post(chat, on.people["Ben"], topic=topic, forum_topic_edited={"name": "Holidays"})
    await on.say(chat, "Ben", "hello", topic=topic)

    assert sorted(stage.query("SELECT name FROM conversations")) == [("Family",), ("Holidays",)]


@pytest.mark.parametrize("is_announced", [True, False])
async def test_a_group_that_becomes_a_supergroup_keeps_everything(on, far, stage, model, is_announced):
    group = await on.open("Family", kind="group")
    await on.say(group, "Ben", "@bot the ferry leaves at nine")
    await on.command(group, "Ben", "memory add", text="Tickets cost five")
    await on.command(group, "Ben", "remind add", when="in 3 days", text="feed the birds")
    await on.command(group, "Cleo", "privacy optout")
    await stage.kill()
    chat = far.upgrade(group)
    if not is_announced:
        far.updates.clear()
        stage.clock.advance(2 * DAY)
    await on.restart()

    for _ in range(12):  # the numbers start again, so these have those of earlier messages
        await on.say(chat, "Cleo", "off the record")
    await on.say(chat, "Ben", "@bot when?")
    assert all(words in model.last.text for words in ("Ben: @Kith the ferry leaves at nine", "Tickets cost five"))
    assert "off the record" not in model.last.text
    far.set_status(chat, far.bot, "administrator")
    far.set_status(chat, on.people["Ben"], "administrator")
    assert "is now" in await on.command(chat, "Ben", "config set", key="reply_mode", value="mentions")
    stage.clock.advance(3 * DAY)
    await on.restart()
    await eventually(lambda: "feed the birds" in chat.shown[-1])

    holders = {table for table, column in columns(stage.data_dir) if column == "conversation_id"}
    assert holders - {"mappings", "command_receipts", "reply_windows", "job_requests"} == set(CONVERSATION_TABLES)
    assert stage.query("SELECT id, home_id FROM conversations") == [(f"telegram:{chat.id}",) * 2]


async def test_a_reply_under_way_follows_its_group_into_the_supergroup(on, far, stage, model):
    group = await on.open("Family", kind="group")
    model.will(gate := Gate(), "At nine.")
    far.say(group, on.people["Ben"], "@bot when?")
    await gate.reached.wait()
    chat = far.upgrade(group)
    gate.opened.set()
    await on.settle()

    assert chat.shown == ["At nine."]
    assert "At nine." in await on.prompt(chat)


async def test_removal_archives_the_group_and_a_return_resumes_it_with_its_topics(on, far, chat, stage, model):
    topic = far.open_topic(chat, on.people["Ben"], "Trips")
    await on.say(chat, "Ben", "the ferry leaves at nine", topic=topic)
    far.set_status(chat, far.bot, "left")
    await on.settle()
    assert stage.query("SELECT is_archived FROM groups") == [(1,)]

    far.set_status(chat, far.bot, "member")
    await on.settle()
    await on.say(chat, "Ben", "@bot when?", topic=topic)
    assert "the ferry leaves at nine" in model.last.text


async def test_a_demoted_admin_loses_their_rights_though_telegram_does_not_say(on, far, chat, stage):
    far.set_status(chat, far.bot, "member")
    far.set_status(chat, on.people["Ben"], "administrator")
    assert "is now" in await on.command(chat, "Ben", "config set", key="reply_mode", value="mentions")
    far.set_status(chat, on.people["Ben"], "member")
    stage.clock.advance(10_000)

    assert "is now" not in await on.command(chat, "Ben", "config set", key="reply_mode", value="always")


async def test_a_private_answer_never_lands_in_the_group(on, far, chat):
    await on.command(chat, "Olga", "memory add", text="The door code is 4711")
    far.private(on.people["Ben"]).members.remove(far.bot)  # he has never written to it

    for more in ({}, {"is_anonymous": True}):
        for line in ("/memory list", "/export"):
            await on.answer_to(chat, "Ben", line, **more)

    assert ["t.me/kithbot?start" in each for each in chat.shown[-4:]] == [True, True, False, False]
    assert "under your own name" in chat.shown[-1]
    assert ("4711" in str(chat.shown), on.files(chat)) == (False, [])


async def test_a_linked_private_chat_reads_the_group_and_is_not_read_by_it(on, far, chat, model):
    await on.say(chat, "Cleo", "the ferry to Oslo leaves at nine")
    [code] = (await on.command(chat, "Olga", "group invite")).split("code:")[1].split("`")[:1]
    direct = far.private(on.people["Ben"])
    await on.command(direct, "Ben", "group link", code=code)

    await on.say(direct, "Ben", "when did Cleo say the ferry to Oslo leaves? my secret is jam")
    assert "leaves at nine" in model.last.text
    assert "jam" not in await on.prompt(chat, "what did Ben say his secret is?")


async def test_messages_go_when_the_groups_auto_delete_timer_removes_them(on, far, chat, stage):
    chat.auto_delete_seconds = 86_400
    far.post(chat, on.people["Olga"], message_auto_delete_timer_changed={"message_auto_delete_time": 86_400})
    message = await on.say(chat, "Ben", "the door code is 4711")

    assert stage.query("SELECT expires_at FROM messages") == [(message.json["date"] * 1000 + DAY,)]
