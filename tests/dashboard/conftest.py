import contextlib
import shutil

import aiohttp
import pytest

from tests.support.api import OWNER_TOKEN, ApiClient
from tests.support.dashboard import Tab, link_in


@pytest.fixture
async def new_tab(stage):
    """Starts the bot, and makes tabs that share no cookies. Their group is that of the server Harbour."""
    async with contextlib.AsyncExitStack() as opened:
        api = ApiClient.of_the_owner(stage, await opened.enter_async_context(aiohttp.ClientSession()))
        await stage.start()
        await stage.say(stage.ben, "We settled on the lighthouse for the picnic")

        def make():
            http = aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))
            opened.push_async_callback(http.close)
            return Tab(http, api.address, api.group)

        yield make


@pytest.fixture
async def owner(new_tab):
    await (tab := new_tab()).request("POST", "/dashboard/sign-in", data={"token": OWNER_TOKEN}, allow_redirects=False)
    return tab


@pytest.fixture
async def admin(stage, new_tab):
    """Ada's."""
    link = link_in((await stage.command(stage.ada, "dashboard")).text)
    await (tab := new_tab()).request("POST", link, allow_redirects=False)
    return tab


@pytest.fixture
async def browser():
    """A real Chromium window. A test fails if any of its pages throws, or breaks the content security policy."""
    from playwright.async_api import async_playwright

    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on the PATH"
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=chromium)
        window, complaints = await launched.new_context(), []

        def note(message):
            # Chromium also logs each request that fails, and some tests make one fail.
            if message.type == "error" and not message.text.startswith("Failed to load resource"):
                complaints.append(message.text)

        window.on("console", note)
        window.on("weberror", lambda thrown: complaints.append(thrown.error))
        yield window
        await launched.close()
    assert complaints == []


@pytest.fixture
async def page(browser):
    """One tab. `browser.new_page()` opens another, with the same cookies."""
    return await browser.new_page()
