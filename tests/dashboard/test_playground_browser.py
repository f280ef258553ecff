"""The playground in a real Chromium: every tab shows what is true, and nothing that was typed is lost or doubled."""

import io
import re

import pytest
from PIL import Image
from playwright.async_api import expect

from bot.core.clock import HOUR
from tests.actions.support import Share
from tests.support.browser import send, sign_in
from tests.support.loopback import HANG_TIMEOUT
from tests.support.model import Calls, Cut, Gate, Refuses
from tools import OutgoingFile

expect.set_options(timeout=HANG_TIMEOUT * 1000)
TABLE = "| Day | Boats |\n| :-- | --: |\n| Monday | <b>3</b> |\n"


@pytest.fixture
async def chat(new_tab, page):
    """The owner's tab, in the playground."""
    tab = new_tab()
    await sign_in(page, tab.address)
    await page.goto(f"{tab.address}/dashboard/groups/{tab.group}/playground")
    return page


async def beside(page):
    await (other := await page.context.new_page()).goto(page.url)
    return other


async def shows(page, *texts):
    """Wait until the transcript has these entries and no others."""
    await expect(page.locator("article .content")).to_have_text([re.compile(each, re.DOTALL) for each in texts])


async def test_tabs_reloads_and_people_all_see_one_conversation(stage, chat):
    second = await beside(chat)
    await stage.command(stage.ada, "persona create", name="Mira", prompt="A pilot.")
    stage.model.will("Let me think\n", slow := Gate(), f"\n{TABLE}")
    stage.model.will("For Ben.")
    await send(chat, "Mira, how many boats?")
    await shows(second, "how many boats", r"^\s*Let me think\s*$")
    await expect(second.locator(".entry-bot .meta b")).to_have_text("Mira")

    await second.get_by_label("Someone else").fill("Dara")
    await second.get_by_role("radio", name="Ben").check()
    await send(second, "And me?")
    await send(second, "/memory list")
    await chat.reload()
    await shows(chat, "how many boats", "Let me think", "And me.*waiting", "remember|fact")
    slow.opened.set()
    await shows(chat, "how many boats", "Monday", "And me", "For Ben", "remember|fact")
    assert "Ben: And me?" in stage.model.last.text
    await expect(chat.get_by_role("cell", name="<b>3</b>")).to_have_css("text-align", "right")

    reply = chat.locator(".entry-bot").last
    stage.model.will("Another try\n", more := Gate(), "and more\n", Gate())
    await reply.get_by_role("button", name="Redo").dblclick()
    await second.reload()
    await expect(second.locator(".entry-bot").last).to_contain_text("Another try")
    await second.get_by_role("button", name="Stop").hover()
    await second.mouse.down()
    more.opened.set()  # a click counts although words arrive in the middle of it
    await expect(second.locator(".entry-bot").last).to_contain_text("and more")
    await second.get_by_role("button", name="Stop").hover()
    await second.mouse.up()
    await expect(reply).to_contain_text(re.compile("Another try.*was stopped.*2 of 2", re.DOTALL))
    await reply.get_by_role("button", name="Previous version").click()
    await expect(reply).to_contain_text("1 of 2")
    for steps, reason in ((["A fragm", Cut()], "cut off"), ([Refuses(401)], "API key")):
        stage.model.will(*steps)
        await reply.get_by_role("button", name="Redo").click()
        await expect(reply).to_contain_text(re.compile(f"For Ben.*redo failed.*{reason}.*1 of 2", re.DOTALL))

    await send(chat, "/remind add when:in 1h text:feed the cat")
    await expect(chat.locator(".entry-answer").last).to_contain_text("feed the cat")
    stage.clock.advance(HOUR)
    await stage.run_periodic_task("schedules")
    await expect(second.locator(".entry-bot").last).to_contain_text("feed the cat")
    await expect(second.locator("#announcer")).to_contain_text("feed the cat")

    for _ in range(6):  # more than the browser has connections for
        await beside(chat)
    await send(chat, "Still there?")
    await expect(second.locator("article").last).to_contain_text("Okay.")


async def test_nothing_typed_is_lost_or_doubled_through_a_reload_a_dropped_answer_a_restart_or_a_sign_out(stage, chat):
    box = chat.get_by_label("Message", exact=True)
    await chat.get_by_label("Chidi").check()
    await box.fill("A draft")
    await chat.reload()
    await expect(box).to_have_value("A draft")

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    await chat.route("**/playground/say*", lose_the_answer, times=1)
    await chat.get_by_role("button", name="Send").dblclick()
    await shows(chat, "A draft", "Okay")
    assert "Chidi: A draft" in stage.model.last.text

    await stage.kill()
    await send(chat, "While it is down")
    await expect(chat.get_by_text("Reconnecting")).to_be_visible()
    await stage.start()
    await shows(chat, "A draft", "Okay", "While it is down", "Okay")

    stage.clock.advance(13 * HOUR)
    await send(chat, "While signed out")
    await box.fill("Half a thought")
    await chat.locator("#connection").get_by_role("link", name="Sign in").click()
    await sign_in(chat, chat.url)
    await shows(chat, "A draft", "Okay", "While it is down", "Okay", "While signed out", "Okay")
    await expect(box).to_have_value("Half a thought")
    assert (len(stage.model.requests), "Chidi: While signed out" in stage.model.last.text) == (3, True)

    await send(chat, mistyped := "/persona craete name:Mira prompt:A pilot with a long story")
    await expect(box).to_have_value(mistyped)

    await box.fill("/privacy opto")
    await expect(chat.get_by_role("option")).to_have_count(1)
    for key in ("Tab", "Enter"):
        await chat.keyboard.press(key)
    await send(chat, "Not to be kept")
    await expect(chat.get_by_role("alert")).to_contain_text("Chidi has opted out")
    await expect(box).to_have_value("Not to be kept")


async def test_a_long_chat_loads_as_one_scrolls_and_fits_a_phone_either_way_up(stage, chat, owner):
    Image.new("RGB", (900, 300), "teal").save(picture := io.BytesIO(), "PNG")
    await stage.start(tools=[Share(OutgoingFile("sea.png", "image/png", picture.getvalue()))])
    name, csrf = "the-quite-long-name-of-our-harbour-table", await owner.csrf()

    async def say(text, **more):
        said = {"csrf": csrf, "speaker": "Ana", "text": text, **more}
        await owner.request("POST", "playground/say", params={"chat": name}, data=said, allow_redirects=False)

    for number in range(70):
        await say(f"Line {number}.")
    stage.model.will(Calls("share"))
    await say("Draw the sea", to_bot="on")
    await chat.set_viewport_size({"width": 360, "height": 740})
    await chat.locator("#chats summary").click()
    await chat.get_by_label("A new chat's name").fill(name)
    await chat.keyboard.press("Enter")
    await expect(chat.get_by_alt_text("sea.png")).to_have_js_property("naturalWidth", 900)
    await expect(chat.locator("article")).to_have_count(50)

    oldest = chat.get_by_text("Line 23.")
    place = await oldest.evaluate("line => (scroller.scrollTop = -1e6, line.getBoundingClientRect().top)")
    await expect(chat.locator("article")).to_have_count(73)
    await say("A newer line")
    await expect(chat.locator("article")).to_have_count(74)
    assert (await oldest.bounding_box())["y"] == pytest.approx(place, abs=2)
    await chat.get_by_role("button", name="Jump to the latest").click()
    await expect(chat.get_by_text("A newer line")).to_be_in_viewport()

    for width, height in ((360, 740), (740, 360), (900, 400)):
        await chat.set_viewport_size({"width": width, "height": height})
        for part in ("#chats summary b", "#composer textarea", "#composer .primary"):
            await expect(chat.locator(part)).to_be_in_viewport(ratio=1)
        size = await chat.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert size == [width, height]
