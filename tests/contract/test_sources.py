"""What a reply shows when the model repeats a reference."""

import re
from zoneinfo import ZoneInfo

import pytest

from bot.core.clock import to_datetime
from tests.contract.drivers import Discord, LinkedDevice, Matrix, Telegram
from tests.contract.test_conversations import everywhere
from tests.contract.test_personas import WithWebhooks
from tests.support.discord_objects import File
from tests.support.homeserver import BEN, OLGA
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate, Refuses
from tests.transfer.exports import encode, export, message

ASK_TO_CITE = "repeat that reference"
QUESTION = "@bot where is the spare key?"
on_discord = pytest.mark.parametrize("kind", [Discord])


def answers(model, *steps, about="gnome"):
    """Have the model write this from now on, with `REF` for the reference of the line that has the word."""

    def respond(request):
        [reference] = re.findall(rf"(\[m\d+\]).*{about}", request.text)[:1] or ["[m1]"]
        return [each.replace("REF", reference) if isinstance(each, str) else each for each in steps]

    model.responder = respond


@pytest.fixture
async def said(on, chat):
    """A message of Cleo's that has left the window."""
    posted = await on.say(chat, "Cleo", "the spare key is under the gnome")
    await on.command(chat, "Olga", "reset")
    return posted


@pytest.fixture
def credit(on, chat, said, kind):
    day = f"{to_datetime(on.world.clock(), ZoneInfo('UTC')):%Y-%m-%d}"
    if issubclass(kind, Discord):
        return f"(Cleo, [{day}](<https://discord.com/channels/{chat.server.id}/{chat.id}/{said.id}>))"
    if kind is Telegram:
        return f"(Cleo, [{day}](https://t.me/c/{-chat.id - 10**12}/{said.number}))"
    if kind is Matrix:
        return f"(Cleo, [{day}](<https://matrix.to/#/{chat.id}/{said['event_id']}>))"
    return f"(Cleo, {day})"


@everywhere
async def test_a_reference_becomes_its_source_and_no_later_prompt_has_either(on, chat, model, credit):
    answers(model, "In the garden REF. I think [m77] so REF.")
    await on.say(chat, "Ben", QUESTION)

    assert on.replies(chat)[-1] == f"In the garden {credit}. I think so."
    assert ASK_TO_CITE in model.last.messages[-1]["content"]

    await on.command(chat, "Olga", "config set", key="recalled_messages", value="0")
    prompt = await on.prompt(chat)
    assert on.replies(chat)[-1] == "In the garden. I think so."
    assert "In the garden. I think so." in prompt
    assert ASK_TO_CITE not in prompt


@pytest.mark.parametrize("kind", [Discord, LinkedDevice])
async def test_each_version_keeps_its_sources_until_they_are_deleted(on, chat, model, said, credit):
    answers(model, "First REF.")
    await on.say(chat, "Ben", QUESTION)
    answers(model, "Second. REF")
    await on.command(chat, "Ben", "retry")
    await on.settle()
    await on.restart()

    async def swipe(direction):
        answer = await on.command(chat, "Ben", f"swipe {direction}")
        await on.settle()
        return (on.replies(chat)[-1] if isinstance(on, Discord) else answer).partition("\n")[0]

    assert await swipe("previous") == f"First {credit}."
    assert await swipe("next") == f"Second. {credit}"
    await on.delete(chat, "Cleo", said)
    assert await swipe("previous") == "First."


@on_discord
async def test_a_stream_shows_no_half_reference_and_no_source_that_is_erased_meanwhile(on, chat, model, said):
    model.will("In the garden [m", gate := Gate(), "1].")
    on.world.discord.say(chat, on.world.ben, QUESTION)
    await eventually(lambda: on.replies(chat))
    assert on.replies(chat) == ["In the garden"]

    on.world.discord.slash(chat, on.world.cleo, "privacy erase", {"confirm": True})
    await eventually(lambda: not on.world.query("SELECT 1 FROM messages WHERE text LIKE '%gnome'"))
    gate.opened.set()
    await on.settle()
    assert on.replies(chat) == ["In the garden."]


@pytest.mark.parametrize("kind", [Matrix])
async def test_a_reply_that_is_delivered_after_a_crash_has_its_sources(on, chat, model, credit):
    answers(model, "REF")
    on.far.fail("send", 502, times=1000)
    on.far.say(chat, BEN, QUESTION)
    await eventually(lambda: on.world.query("SELECT 1 FROM turns WHERE state = 'delivering'"))
    await on.world.kill()
    on.far.mend()
    await on.restart()

    assert (on.replies(chat), len(model.requests)) == ([f"Here it is {credit}"], 1)


@on_discord
async def test_a_tools_result_can_be_cited_and_what_a_tool_saves_has_no_reference(on, chat, model):
    rules = b"The spare key is in the garden.\n\n" + b"Wipe your feet.\n\n" * 2000
    await on.command(chat, "Olga", "docs add", file=File("rules.txt", rules))
    model.will("Let me look [doc1].", Calls("search_memory", {"query": "spare key"}))
    model.will(Calls("remember", {"text": "The key is in the garden [doc1]."}))
    model.will("In the garden [doc1].")
    await on.say(chat, "Ben", "@bot I am locked out")

    assert on.replies(chat)[-1].startswith("Let me look.\n\nIn the garden (rules.txt).")
    assert [each.text.count(ASK_TO_CITE) for each in model.requests] == [0, 1, 1]
    assert "The key is in the garden. (Ben" in await on.command(chat, "Ben", "memory list")


@on_discord
async def test_a_line_that_was_cut_from_a_prompt_that_was_too_long_cannot_be_cited(on, chat, model):
    elsewhere = on.world.discord.channel(chat.server, "elsewhere")
    for number in range(6):
        await on.say(elsewhere, "Cleo", f"spare key {number} " + f"word{number} " * 60)
    model.will(Refuses(400, "This model's maximum context length is exceeded"))

    def cite_what_is_gone(request):
        first, second = (set(re.findall(r"\[m\d+\]", each.text)) for each in model.requests)
        return [f"Lost {min(first - second)}."]

    model.responder = cite_what_is_gone
    await on.say(chat, "Ben", QUESTION)

    assert on.replies(chat) == ["Lost."]


@on_discord
async def test_a_name_stays_text_and_a_message_without_an_address_gets_who_and_when(on, chat, model):
    far = on.world.discord
    thread = far.thread(far.channel(chat.server, "house"), "keys", on.world.ben)
    posted = await on.world.say(far.user("[x](http://a.b) **<@1>** jo_b"), "the spare key is under the gnome", thread)
    answers(model, "There REF.")
    await on.say(chat, "Ben", QUESTION)
    await on.world.execute(f"UPDATE messages SET platform_id = 'wa-1' WHERE platform_id = '{posted.id}'")
    await on.say(far.channel(chat.server, "other"), "Ben", QUESTION)

    [linked], [unlinked] = on.replies(chat), on.replies(chat.server.channels[-1])
    assert re.fullmatch(rf"There \(x \(http //a.b\) @1 jo_b, \[[\d-]+\]\(<\S+/{thread.id}/{posted.id}>\)\)\.", linked)
    assert re.fullmatch(r"There \(x \(http //a.b\) @1 jo_b, [\d-]+\)\.", unlinked)


@on_discord
async def test_a_document_is_cited_by_name_and_sources_survive_an_export(on, chat, model, credit):
    await on.command(chat, "Olga", "docs add", file=File("house_rules.txt", b"The spare key must never be copied."))
    answers(model, "In the garden REF. Do not copy it [doc1].")
    await on.say(chat, "Ben", QUESTION)
    assert on.replies(chat) == [first := f"In the garden {credit}. Do not copy it (house_rules.txt)."]

    await on.command(chat, "Olga", "export")
    [archive] = on.private_files("Olga")
    await on.command(chat, "Olga", "group purge", confirm=True)
    await on.send_with_command(chat, "Olga", "import", File("family.zip", archive), confirm=True)
    model.will("Second.")
    await on.command(chat, "Ben", "retry")
    await on.settle()
    assert on.replies(chat)[-1] == "Second."
    await on.command(chat, "Ben", "swipe previous")
    await on.settle()
    assert on.replies(chat)[-1] == first


@pytest.mark.parametrize("kind", [WithWebhooks])
async def test_a_persona_is_not_asked_to_cite_but_may(on, chat, model, credit):
    await on.command(chat, "Olga", "persona create", name="Luna", prompt="A witch.")
    answers(model, "In the garden REF.")
    await on.say(chat, "Ben", "Luna, where is the spare key?")

    assert ASK_TO_CITE not in model.last.text
    assert on.replies(chat) == [f"Luna: In the garden {credit}."]


@on_discord
async def test_a_message_from_an_export_of_the_channel_is_linked(on, chat, model):
    old = export([message(77, "the spare key is under the gnome")], str(chat.server.id), id=str(chat.id))
    await on.send_with_command(chat, "Olga", "import", File("general.json", encode(old)), confirm=True)
    answers(model, "There REF.")
    await on.say(elsewhere := on.world.discord.channel(chat.server, "elsewhere"), "Ben", QUESTION)

    link = f"https://discord.com/channels/{chat.server.id}/{chat.id}/77"
    assert on.replies(elsewhere) == [f"There (Ines, [2021-03-04](<{link}>))."]


@pytest.mark.parametrize("kind", [Matrix])
async def test_a_message_of_a_direct_chat_is_linked_in_its_room(on, model):
    direct = await on.enter(None, creator=OLGA, members=[])
    await on.command(direct, "Olga", "group create Mine")
    event = await on.say(direct, "Olga", "the spare key is under the gnome")
    await on.command(direct, "Olga", "reset")
    answers(model, "There REF.")
    await on.say(direct, "Olga", "where is the spare key?")

    assert (
        f'<a href="https://matrix.to/#/{direct.id}/{event["event_id"]}">'
        in direct.sent[-1]["content"]["formatted_body"]
    )
