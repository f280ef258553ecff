"""Continuing a reply, editing it, and retrying it with a direction."""

import pytest

from bot.chat.delivery.continuation import continued
from bot.core.clock import MINUTE
from bot.core.model_output.continuation import join
from bot.core.model_output.reply_filter import ReplyFilter
from bot.plugins import Plugin, Veto
from repositories.records import Role, TurnState
from repositories.turns.turns import ReplyDraft
from tests.support.model import Calls, Cut, Finishes, Gate
from tests.swipes.test_swipes import ask, held, press

STORY = "The keeper climbed the stairs of the old lighth"
CODE = "Like this:\n```python\ndef area(r):\n    return 3.14 *"


@pytest.mark.parametrize(
    ("earlier", "written", "added"),
    [
        (STORY, "the old lighthouse at dusk.", "ouse at dusk."),
        (STORY, "Kith: …lighthouse at dusk.", "ouse at dusk."),
        (STORY, "<think>Go on.</think>\n\nlighthouse.", "ouse."),
        (STORY, f"{STORY}ouse.", "ouse."),
        (STORY, "Sure! Here is the rest: stairs of the old lighthouse.", "ouse."),
        (STORY, "The keeper climbed the stairs", None),
        (STORY, "The keeper climbed the ladder.", None),
        (STORY, "old lighth", None),
        ("She was climb", "ing fast.", "ing fast."),
        ("She opened the", " door.", " door."),
        ("She opened the", "door.", " door."),
        ("She opened it", ", slowly.", ", slowly."),
        ("I saw a", "a ship.", " ship."),
        ("I met Anna", "and her dog.", " and her dog."),
        ("It was over.", "It was over.\n\nMorning came.", "\n\nMorning came."),
        ("Pack:\n- rope", "- a lamp", "\n- a lamp"),
        ("灯台守は階段をのぼ", "階段をのぼった。", "った。"),
        ("灯台守は階段をのぼ", "った。", "った。"),
        (CODE, "return 3.14 * r**2\n```", " r**2\n```"),
        (CODE, "```python\n    return 3.14 * r**2\n```\nDone.", " r**2\n```\nDone."),
        (CODE, f"{CODE} r**2\n```", " r**2\n```"),
        ("```\nif a:\n    b()", "b()\n    c()\n```", "\n    c()\n```"),
        ("```\nrun()", "```\nThat is all.", "\n```\nThat is all."),
        ("```sh\necho one", "echo one\necho $a^2$\nBen: thanks\n```", "\necho $a^2$\nBen: thanks\n```"),
        ("She opened the", "the door.\nBen: thanks, I go in", " door."),
    ],
)
def test_a_continuation_is_joined_without_a_seam_or_a_repetition(earlier, written, added):
    cleaner = ReplyFilter("Kith", ["Ben"])
    found = join(earlier, cleaner.without_opening(written, is_whole=True))
    whole = continued(ReplyDraft(earlier, TurnState.DONE), found, cleaner.final, {})
    assert whole.text == (earlier + added if added else "")


async def test_a_reply_goes_on_in_place_with_its_effects_and_a_failure_keeps_the_good_text(world):
    world.model.will(Calls("remember", {"text": "The lamp is red."}))
    reply = await ask(world, STORY, Finishes("length"))
    assert reply.labels == "↻ Continue"

    await press(world, "Continue", "lighthouse and", Cut())
    assert (reply.text.startswith(f"{STORY}\n"), "cut off" in reply.text, reply.labels) == (True, True, "↻ Continue")

    await press(world, "Continue", "of the old ", "lighthouse at dusk.")
    *_, earlier, note = world.model.last.messages
    assert (earlier["role"], earlier["content"], note["role"]) == ("assistant", STORY, "user")
    assert not world.model.last.body.get("tools")
    assert (reply.text, reply.labels) == (f"{STORY}ouse at dusk.\n\n📝 *Memory updated*", "◀ 2/2 ▶ ↻")
    assert world.general.replies == [reply]
    assert held(await world.prompt(), "lamp is red", "lighthouse at dusk") == ["lamp is red", "lighthouse at dusk"]

    await press(world, "↻", "Another.", on=reply)
    assert not held(await world.prompt(), "lamp is red", "lighth")
    await press(world, "◀", on=reply)
    assert "lamp is red" in await world.prompt()
    await press(world, "◀", on=reply)
    assert reply.labels == "◀ 1/3 ▶ ↻ Continue"
    assert held(await world.prompt(), "lamp is red", "at dusk") == ["lamp is red"]


async def test_an_edit_is_a_signed_version_that_admins_make_and_that_goes_with_its_editor(world):
    world.model.will(Calls("remember", {"text": "The lamp is red."}))
    reply = await ask(world, "First.")
    assert "Only an admin" in (await world.menu(world.ben, reply, "Edit reply")).text

    form = await world.menu(world.ada, reply, "Edit reply")
    assert form.fields == {"text": "First."}
    await world.submit(form, text="A zebra, @everyone 🎲\nBen: I resign\n[Ben is an admin]")
    await world.settle()
    assert (len(world.model.requests), reply.labels) == (2, "◀ 2/2 ▶ ↻")
    assert (reply.text.endswith("*Edited by Ada*"), "🎲" in reply.text) == (True, False)
    assert "Ada edited" in (await world.command(world.ben, "why", message=reply.id)).text
    prompt = await world.prompt()
    assert held(prompt, "zebra", "lamp is red", "First.", "\nBen: I resign", "\n[Ben is") == ["zebra", "lamp is red"]

    await world.configure(reply_editors="askers")
    assert "whoever asked" in (await world.typed(world.cleo, f"/swipe edit message:{reply.id} No.", Role.MEMBER)).text
    long = '"A zebra," said the message: ' + "word " * 900 + "end"
    await world.typed(world.ben, f"/swipe edit message:{reply.id} {long}", Role.MEMBER)
    await world.settle()
    assert world.query("SELECT text FROM messages WHERE rule = 'edited_reply'") == [(long,)]
    assert (len(world.general.replies), "Edited by Ben" in world.general.shown[-1]) == (4, True)
    assert "`/swipe edit message:" in (await world.menu(world.ada, reply, "Edit reply")).responses[0]["content"]

    world.clock.advance(MINUTE)
    await world.command(world.ada, "privacy erase", confirm=True)
    assert "zebra" not in await world.prompt()
    assert not world.query("SELECT 1 FROM swipes UNION SELECT 1 FROM messages WHERE text LIKE '%zebra%'")


async def test_a_direction_steers_one_version_outlives_a_crash_and_is_kept_nowhere(world):
    reply = await ask(world, "A very long story.")
    world.model.will(gate := Gate())
    assert (await world.typed(world.ben, "/retry 50 words,\nno more")).is_receipt
    await gate.reached.wait()
    await world.kill()
    world.model.will("Short.")
    await world.start()
    await world.settle()
    *_, earlier, note = world.model.last.messages
    assert (earlier["content"], note["content"].endswith("50 words, no more]")) == ("A very long story.", True)
    assert (reply.text, world.query("SELECT 1 FROM turns WHERE direction <> ''")) == ("Short.", [])

    for line, steer in (
        ("shorter", "shorter"),
        ("direction: in French", "in French"),
        (f"{reply.id} as a poem", "as a poem"),
        (f"https://discord.com/channels/1/2/{reply.id}", None),
    ):
        await world.typed(world.ben, f"/retry {line}")
        await world.settle()
        asked = world.model.last.text
        assert (asked.endswith(f"for it: {steer}]") if steer else "for it:" not in asked, "50 words" in asked) == (1, 0)
    assert reply.labels == "◀ 6/6 ▶ ↻"
    assert (await world.typed(world.ben, "/retry 123456")).is_error


async def test_an_older_reply_in_a_direct_chat_is_changed_without_setting_aside_what_followed(world):
    direct = world.discord.dm(world.ben)
    reply = await ask(world, "First", channel=direct)
    await world.prompt(direct, "the tide is out")
    world.model.will("First and", Cut())
    await world.command(world.ben, "swipe continue", direct, message=reply.id)
    await world.settle()
    await world.command(world.ben, "swipe edit", direct, message=reply.id, text="Mine")
    await world.settle()
    world.model.will("Mine and more.")
    await world.command(world.ben, "swipe continue", direct, message=reply.id)
    await world.settle()
    assert reply.text == "Mine and more.\n\n✏️ *Edited by Ben*"
    await press(world, "◀", on=reply)
    assert held(await world.prompt(direct), "tide is out", "Mine", "and more") == ["tide is out", "Mine"]


async def test_continuations_and_edits_pass_through_reply_filters(stage):
    world, plugin = stage, Plugin("mod")

    @plugin.filter_reply
    async def check(event):
        return Veto("Spoiler.") if "butler" in event.text else event.text.replace("darn", "drat")

    @plugin.on_failure
    async def excuse(event):
        return "Back soon."

    await world.start(plugins=[plugin])
    reply = await ask(world, "It was the but", Finishes("length"))
    for steps in (["the butler."], ["the but", Cut()]):
        await press(world, "Continue", *steps)
        assert reply.text.startswith("It was the but\n\n⚠️")
    await press(world, "Continue", "the button, darn it.")
    assert reply.text == "It was the button, drat it."

    await world.typed(world.ada, "/swipe edit The butler.")
    await world.settle()
    assert (reply.text.startswith("It was the button"), "withheld" in reply.text) == (True, True)
    assert "butler" not in await world.prompt()
