"""The first day of relatives who have never written to the bot, and who know each other by @username."""

from bot.core.clock import MINUTE
from tests.support.loopback import eventually
from tests.support.telegram_api import CUT


async def test_what_tells_nothing_new_is_answered_in_the_group(on, far, chat):
    for each in on.people.values():
        far.private(each).members.remove(far.bot)
    expected = [
        ("Ben", "/start@kithbot hello", "/remind add when:"),
        ("Ben", "/help@kithbot", "\n/memory /notes"),
        ("Ben", "/help remind", "/remind cancel <id>"),
        ("Olga", "/config set timezone lisbon", "Europe/Lisbon"),
        ("Ben", "/memory add I am allergic to peanuts", "I'll remember"),
        ("Ben", "/notes add shopping milk", "milk"),
        ("Ben", "/privacy optout", "Family"),
        ("Cleo", "/notes@kithbot", "/notes tick"),
    ]
    for who, line, words in expected:
        assert words in await on.answer_to(chat, who, line)
    assert max(map(len, chat.shown[:3])) < 1200

    await on.answer_to(chat, "Cleo", "/notes add chores bins")
    far.press(chat.sent[-2], on.people["Cleo"], "/notes view")
    await on.settle()
    assert ("bins" in chat.shown[-1], list(chat.sent[-3].buttons)) == (True, ["/notes view"])


async def test_a_private_answer_waits_a_while_for_its_member_to_press_start_and_is_never_doubled(on, far, chat, stage):
    await on.command(chat, "Olga", "memory add", text="The door code is 4711")
    direct = {name: far.private(each) for name, each in on.people.items()}
    for name in ("Ben", "Cleo"):
        direct[name].members.remove(far.bot)
    await on.command(chat, "Cleo", "memory list")
    stage.clock.advance(16 * MINUTE)
    await on.command(chat, "Ben", "memory list")
    far.api.faults["sendMessage"].append(CUT)
    await on.command(chat, "Olga", "memory list")

    for name in ("Cleo", "Olga", "Ben", "Ben"):
        await on.say(direct[name], name, "/start answers")
    assert [str(direct[name].shown).count("4711") for name in ("Ben", "Cleo", "Olga")] == [1, 0, 1]
    assert "4711" not in str(chat.shown)


async def test_a_chat_that_is_not_enabled_says_what_each_person_can_do_about_it(on, far):
    group = far.group("Family", on.people.values())
    owners, others = [await on.answer_to(far.private(on.people[name]), name, "/start") for name in ("Olga", "Ben")]

    assert "`/group create Family` **there**" in owners
    assert ("/group link" in others, "/group create" in others) == (True, False)
    assert "`/group create Family` here" in await on.answer_to(group, "Olga", "/start@kithbot hello")
    assert "Whoever runs me" in await on.answer_to(group, "Ben", "/help")
    assert len(group.shown) == 2


async def test_a_username_means_whoever_has_it_now_until_they_are_erased(on, far, chat, stage, model):
    ben, cleo = on.people["Ben"], on.people["Cleo"]
    ben.username = "Sunny_K"
    await on.say(chat, "Ben", "hello")
    assert "Ben" in next(each for each in (await on.prompt(chat, "where is @sunny_k?")).split("\n") if "called" in each)

    ben.username, ben.name, cleo.username = "benny", "Sunny K", "sunny_k"
    for name in ("Cleo", "Ben"):
        await on.say(chat, name, "hello again")
    await on.restart()
    await on.answer_to(chat, "Olga", "/remind add in 5 minutes bins who:@Sunny_K")
    stage.clock.advance(6 * MINUTE)
    await on.restart()
    await eventually(lambda: "⏰" in chat.shown[-1])
    assert chat.sent[-1].pinged == [f"tg://user?id={cleo.id}"]

    await on.command(chat, "Cleo", "privacy view")
    assert "your username" in on.private_texts("Cleo")[-1]
    await on.command(chat, "Cleo", "privacy erase", confirm="true")
    await on.command(chat, "Cleo", "privacy optout")
    await on.say(chat, "Cleo", "still here")
    assert stage.query("SELECT name FROM former_names WHERE name LIKE '%sunny%'") == []


async def test_someone_without_a_username_is_mentioned_under_their_own_name(on, far, chat):
    mention = {"type": "text_mention", "offset": 4, "length": 3, "user": on.people["Olga"].json}
    far.post(chat, on.people["Ben"], text="ask Mum about it", entities=[mention])

    assert "Ben: ask @Olga about it" in await on.prompt(chat)
