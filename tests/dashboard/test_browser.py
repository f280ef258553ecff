"""In a real Chromium, which also holds the pages to their content security policy."""

import asyncio

from tests.support.browser import enter, go, press, send, sign_in
from tests.support.dashboard import WHATSAPP_EXPORT, link_in
from tests.support.graph import free_port
from tests.support.loopback import HANG_TIMEOUT
from tests.support.model import Calls, Gate
from tests.support.process import finish, spawn


async def test_the_owner_signs_in_chats_corrects_a_fact_and_imports_a_file(stage, new_tab, page):
    await sign_in(page, new_tab().address)
    await page.get_by_label("A new group").fill("Trial")
    await press(page, "Create")

    stage.model.will(Calls("remember", {"text": "Chidi keeps bees"}))
    stage.model.will("Noted, <img src=x onerror=alert(1)> and then some words\n", gate := Gate(), "**at last**")
    await page.get_by_label("Chidi").check()
    await send(page, "Remember that I keep bees")
    await page.get_by_text("Noted, <img src=x").wait_for()  # while the model is still writing
    gate.opened.set()
    await page.locator("#transcript strong", has_text="at last").wait_for()
    assert "Chidi: Remember that I keep bees" in stage.model.last.text

    await go(page, "Facts")
    await page.locator(".fact summary").click()
    await page.locator(".fact textarea").fill("Chidi keeps wasps")
    await press(page, "Save")
    await page.get_by_role("status").wait_for()
    await go(page, "Playground")
    await page.get_by_label("Someone else").fill("Dara")
    await send(page, "What does Chidi keep?")
    await page.locator("article .prose", has_text="Okay.").wait_for()
    assert "Chidi keeps wasps" in stage.model.last.text

    await go(page, "Import and export")
    file = {"name": "WhatsApp Chat with Ferry.txt", "mimeType": "text/plain", "buffer": WHATSAPP_EXPORT}
    await page.locator("[type=file]").set_input_files(file)
    await press(page, "Preview")
    await press(page, "Import")
    await page.get_by_role("link", name="Search the memory").click()
    await page.get_by_role("searchbox").fill("ferry")
    await press(page, "Search")
    await page.get_by_text("The ferry leaves from pier nine").wait_for()


async def test_every_section_fits_an_admins_phone(stage, new_tab, page):
    await stage.command(stage.ben, "memory add", text="w" * 300)
    await page.set_viewport_size({"width": 360, "height": 740})
    await enter(page, link_in((await stage.command(stage.ada, "dashboard")).text))
    await page.get_by_role("heading", name="Overview").wait_for()

    sections = await page.locator("nav a").evaluate_all("links => links.map(link => link.href)")
    assert len(sections) >= 10
    for section in sections:
        await page.goto(section)
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, section


async def test_one_command_takes_a_newcomer_to_a_chat(stage, page):
    variables = stage.variables | {"DISCORD_TOKEN": ""}
    process = await spawn(stage.data_dir.parent, "playground", "--no-browser", "--port", free_port(), **variables)
    try:
        async with asyncio.timeout(HANG_TIMEOUT):
            link = link_in((await process.stdout.readuntil(b"Ctrl+C")).decode())
        await enter(page, link)
        stage.model.will("Welcome aboard.")
        await send(page, "Hello")
        await page.locator(".prose", has_text="Welcome aboard.").wait_for()

        await press(page, "Sign out")
        await press(page, "Print a new link in the terminal")
        async with asyncio.timeout(HANG_TIMEOUT):
            await enter(page, link_in((await process.stdout.readuntil(b"Ctrl+C")).decode()))
        await page.locator(".prose", has_text="Welcome aboard.").wait_for()
    finally:
        process.terminate()
        ended = await finish(process)
    assert ended.status == 0, ended.err
