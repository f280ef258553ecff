"""In a real Chromium: nothing that was typed is lost, nothing is done twice, and nothing is destroyed unasked."""

import asyncio

import pytest

from bot.core.clock import HOUR
from bot.memory.documents.limits import LARGEST_FILE
from tests.contract.conftest import start  # noqa: F401
from tests.contract.drivers import LinkedDevice
from tests.contract.test_dashboard_links import make_ben_admin
from tests.story.conftest import Tale
from tests.support.api import OWNER_TOKEN
from tests.support.browser import enter, go, press, sign_in
from tests.support.dashboard import link_in
from tests.support.graph import free_port


async def open_page(tab, page, path):
    await page.goto(f"{tab.address}/dashboard/groups/{tab.group}/{path}")


async def test_typing_survives_another_rows_save_a_refusal_an_outage_and_another_tab(stage, new_tab, browser, page):
    await stage.command(stage.ada, "persona create", name="Morag", prompt="A keeper.")
    await sign_in(page, (tab := new_tab()).address)
    await open_page(tab, page, "settings")
    rows = {"instructions": "Be brief.", "fact_limit": "plenty", "trigger_words": "skipper"}
    for key, value in rows.items():
        await page.locator(f"#setting-{key}-value").fill(value)
    await press(page, "Save", "#setting-fact_limit")
    await page.get_by_role("alert").get_by_text("a whole number").wait_for()
    await press(page, "Save", "#setting-trigger_words")
    await page.get_by_role("status").wait_for()
    assert {key: await page.locator(f"#setting-{key}-value").input_value() for key in rows} == rows
    assert await page.get_by_text("Not saved yet.").count() == 2

    await stage.kill()
    await press(page, "Save", "#setting-instructions")
    await page.get_by_text("Kith cannot be reached").wait_for()
    await stage.start()
    await press(page, "Save", "#setting-instructions")
    assert "Be brief." in await stage.prompt()

    other = await browser.new_page()
    for each in (page, other):
        await open_page(tab, each, "personas?persona=Morag")
    await other.get_by_label("Prompt").fill("A pilot.")
    await other.get_by_label("Trigger words").fill("lamp, oil")
    await press(other, "Save")
    await page.get_by_label("Prompt").fill("A cook.")
    await page.reload()  # the draft still knows what it was changed from
    await press(page, "Save")
    await page.locator(".conflict", has_text="A pilot.").wait_for()
    await page.reload()  # their version is out of sight again, so it is not saved over
    await press(page, "Save")
    await page.locator(".conflict", has_text="A pilot.").wait_for()
    await press(page, "Save")
    [persona] = await stage.storage.group(tab.group).personas.all()
    assert (persona.prompt, persona.trigger_words) == ("A cook.", ("lamp", "oil"))

    await go(page, "Playground")
    await page.get_by_label("Message", exact=True).fill("/model key openai small sk-harbour")
    assert "sk-harbour" not in await page.evaluate("JSON.stringify([localStorage, sessionStorage])")


async def test_a_double_click_a_destroying_button_a_large_file_and_a_page_that_refreshes(stage, new_tab, page):
    await stage.command(stage.ben, "memory add", text="The boat is called Puffin")
    await enter(page, link_in((await stage.command(stage.ada, "dashboard")).text))
    await page.go_back()
    await page.get_by_role("heading", name="Overview").wait_for()

    await go(page, "Lore")
    await page.get_by_text("Add an entry", exact=True).click()
    await page.get_by_label("Keys").fill("kraken")
    await page.locator("[name=text]").fill("It sleeps.")
    await page.get_by_role("button", name="Save").dblclick()
    await page.get_by_role("status").wait_for()
    assert (await page.locator(".entry").count(), await page.locator("#new [name=text]").input_value()) == (1, "")

    await go(page, "Facts")
    await page.locator(".fact summary").click()
    await press(page, "Forget")  # a question that nobody listens for is declined
    assert "Puffin" in await stage.prompt()
    page.on("dialog", lambda question: asyncio.ensure_future(question.accept()))
    await press(page, "Forget")
    assert "Puffin" not in await stage.prompt()

    await go(page, "Documents")
    await page.locator("[type=file]").evaluate(
        """(input, size) => {
            const chosen = new DataTransfer();
            chosen.items.add(new File([new Uint8Array(size)], "atlas.txt"));
            input.files = chosen.files;
        }""",
        LARGEST_FILE * 2,
    )
    await press(page, "Upload")
    await page.locator("form").get_by_text("That is too large").wait_for()

    await Tale(stage).tell("@bot we sail to ORKNEY")
    await go(page, "Scenes")
    await press(page, "End this scene")
    await page.get_by_text("The recap is being written").wait_for()
    await page.locator("#scene-1 summary").click()
    await (name := page.locator("#scene-1 [name=name]")).fill("Voya")
    await stage.run_periodic_task("recaps")
    await page.locator("#scene-1 > .said", has_text="ORKNEY").wait_for()
    await page.keyboard.type("ge")
    assert (await name.input_value(), await page.locator("[data-refreshes]").count()) == ("Voyage", 0)


@pytest.mark.parametrize("platform", ["discord", "whatsapp"])
async def test_an_admin_comes_back_to_their_text_through_a_new_link_and_nobody_else_does(
    stage,
    start,  # noqa: F811
    browser,
    page,
    platform,
):
    stage.more_variables |= {"HTTP_PORT": str(port := free_port()), "API_TOKEN": OWNER_TOKEN}
    if platform == "whatsapp":
        [on] = await start(LinkedDevice)
        await make_ben_admin(on, chat := await on.open("Family"), True)
    else:
        await stage.start()

    async def new_link():
        if platform == "whatsapp":
            return link_in(await on.command(chat, "Ben", "dashboard"))
        return link_in((await stage.command(stage.ada, "dashboard")).text)

    async def begin_a_fact(tab, text):
        await tab.get_by_text("Add a fact", exact=True).click()
        await tab.locator("#new textarea").fill(text)

    await enter(page, await new_link())
    await go(page, "Facts")
    facts = page.url
    await begin_a_fact(page, "Tea is at five")
    stage.clock.advance(12 * HOUR)
    await press(page, "Remember")
    await page.get_by_text("Not saved: your sign-in has ended").wait_for()

    await enter(second := await browser.new_page(), await new_link())
    await press(second, "Remember")
    await second.locator(".fact", has_text="Tea is at five").wait_for()
    await page.wait_for_function("() => localStorage.length === 1")  # who is signed in, and no draft
    await page.reload()  # leaving the first tab does not bring back what the second has saved
    assert await page.locator("#new textarea").input_value() == ""

    await begin_a_fact(page, "A private thought")
    await sign_in(owners := await browser.new_page(), f"http://127.0.0.1:{port}/dashboard/sign-in")
    await page.wait_for_url("**/sign-in")
    await owners.goto(facts)
    assert await owners.locator("#new textarea").input_value() == ""
    await begin_a_fact(owners, "The owner's thought")
    await press(owners, "Sign out")
    assert await owners.evaluate("localStorage.length") == 0
